"""Matches the languages that a file declares against the language to translate into."""

from collections.abc import Sequence

from t2t_keras.errors import UserError
from t2t_keras.text.languages import declared_tag, same_language


def columns_into(target_lang: str, names: Sequence[str], usual: Sequence[int]) -> list[int] | None:
    """Returns the source and target columns for `target_lang`, or None if the file lacks it.

    `names` has each column's declared language, or "". The `usual` columns are kept if their
    target is in `target_lang` or declares no language.
    """
    found, (source, target) = same_language(target_lang, names), usual
    if names[target] in found or not (found or declared_tag(names[target])):
        return [source, target]
    if not found:
        return None
    chosen = names.index(found[0])
    return [target if chosen == source else source, chosen]


def wrong_language(path: str, names: Sequence[str], target_lang: str) -> UserError:
    """Returns the error for a file whose languages, `names`, do not include `target_lang`."""
    return UserError(
        f"{path} has {', '.join(dict.fromkeys(filter(None, names))):.200} but no {target_lang}; "
        "check --target_lang, or give a file in that language"
    )
