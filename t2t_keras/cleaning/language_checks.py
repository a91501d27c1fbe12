"""Finds a wrong language code or swapped sides, which would make every pair look like noise."""

from collections.abc import Sequence

import langcodes

from t2t_keras.cleaning.language_id import LanguageFilter, relatives
from t2t_keras.text.directions import Direction
from t2t_keras.text.languages import code_of

_MIN_SHARE = 0.1
_MIN_EVIDENT_SHARE = 0.3  # A few short lines leave the shares spread over many languages.


def language_fault(sides: Sequence[LanguageFilter], direction: Direction) -> str | None:
    """Returns the cause and the remedy if a side is hardly ever in its declared language."""
    wrong = [index for index, side in enumerate(sides) if _is_wrong(side)]
    if not wrong:
        return None
    found = [side.commonest for side in sides]
    # A language that the classifier lacks can be neither confirmed nor ruled out.
    if all(found[x] in relatives(sides[1 - x].label) for x in (0, 1) if sides[1 - x].label):
        return (
            f"the sides look swapped, since the sources are in {_named(found[0])} and the targets "
            f"in {_named(found[1])}; swap the files or columns, or --source_lang and --target_lang"
        )
    side = ("source", "target")[wrong[0]]
    return (
        f"most {side}s are in {_named(found[wrong[0]])}, not {_named(direction[wrong[0]])}; "
        f"check --{side}_lang, and that the right file or column is the {side}"
    )


def _is_wrong(side: LanguageFilter) -> bool:
    is_rare = side.label is not None and side.share_of(side.label) < _MIN_SHARE
    return is_rare and side.share_of(side.commonest) > _MIN_EVIDENT_SHARE


def _named(code: str) -> str:
    return f"{langcodes.get(code_of(code)).display_name()} ({code})"
