"""Matches the languages that a file declares against those that a corpus was given."""

from collections.abc import Sequence

from t2t_keras.config import Corpus
from t2t_keras.errors import UserError
from t2t_keras.text.languages import declared_tag, same_language


def columns_for(
    path: str, corpus: Corpus, names: Sequence[str], usual: Sequence[int]
) -> list[int] | None:
    """Returns the source and target columns for the corpus's languages, or None for another target.

    `names` has each column's declared language, or "". A `usual` column is kept if it has the
    language that is wanted, or declares none.
    """
    source, target = usual
    if corpus.target_lang:
        if (chosen := _column_of(corpus.target_lang, names, target)) is None:
            return None
        source, target = target if chosen == source else source, chosen
    if corpus.source_lang:
        if (chosen := _column_of(corpus.source_lang, names, source)) is None:
            raise wrong_language(path, names, corpus.source_lang)
        source, target = chosen, source if chosen == target else target
    return [source, target]


def wrong_language(path: str, names: Sequence[str], wanted: str) -> UserError:
    """Returns the error for a file whose languages, `names`, do not include `wanted`."""
    return UserError(
        f"{path} has {', '.join(dict.fromkeys(filter(None, names))):.200} but no {wanted}; "
        "check --target_lang and --source_lang, or give a file in that language"
    )


def _column_of(code: str, names: Sequence[str], usual: int) -> int | None:
    found = same_language(code, names)
    if names[usual] in found or not (found or declared_tag(names[usual])):
        return usual
    return names.index(found[0]) if found else None
