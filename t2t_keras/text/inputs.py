"""Validates the texts and the lists that callers pass in."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import TypeAlias, TypeVar

from t2t_keras.errors import UserError

MAX_LINE_BYTES = 1_000_000
MAX_COMBINING_MARKS = 500  # In one run. Unicode's normalisation sorts a run in quadratic time.
TOO_MANY_MARKS = f"has over {MAX_COMBINING_MARKS} combining marks in a row; remove some"
# An export checks itself on these texts. They are made up, so that no line of the user's corpus
# ships.
SAMPLES = ("A dog runs.", "Two people are talking in the street.", "½ café 😀")
_Item = TypeVar("_Item")
Paths: TypeAlias = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def listed(items: Iterable[_Item], what: str) -> list[_Item]:
    """Returns `items` as a list, or raises a UserError that calls the items `what`.

    A dict or a DataFrame is refused, since iterating over one would give the names of its columns.
    """
    if not _can_iterate(items) or isinstance(items, Mapping) or hasattr(items, "columns"):
        raise UserError(
            f"expected a list of {what}, not {type(items).__name__}; "
            'from a table, pass table["en"], or zip(table["en"], table["de"]) for pairs'
        )
    return list(items)


def listed_paths(paths: Paths) -> list[str]:
    """Returns one path, or several, as a list of strings."""
    given = [paths] if isinstance(paths, str | os.PathLike) else listed(paths, "paths")
    return [os.fspath(path) for path in given]


def _can_iterate(items: object) -> bool:
    return isinstance(items, Iterable) or hasattr(items, "__getitem__")


def check_texts(texts: Iterable[str], most_bytes: int | None = MAX_LINE_BYTES) -> list[str]:
    """Returns `texts` as a list, or raises a UserError for a non-string, invalid or long text."""
    if isinstance(texts, str | bytes):
        raise UserError("expected a list of texts, not one text; write translate([text])")
    texts = listed(texts, "texts")
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise UserError(f"text {number} is {text!r:.80}; give strings")
        try:
            size = len(text.encode())
        except UnicodeEncodeError:
            raise UserError(f"text {number} holds a lone surrogate; decode it again") from None
        if most_bytes and size > most_bytes:
            raise UserError(f"text {number} is over {most_bytes:,} bytes; send it in parts")
        if most_bytes and has_too_many_marks(text):
            raise UserError(f"text {number}, which begins {text[:20]!a}, {TOO_MANY_MARKS}")
    return texts


def has_too_many_marks(text: str) -> bool:
    """Returns whether a run of combining marks, across invisible characters, is too long."""
    if len(text) <= MAX_COMBINING_MARKS or text.isascii():
        return False
    runs = (run for run in re.findall(r"[^\w !-~]+", text) if len(run) > MAX_COMBINING_MARKS)
    counts = (sum(map(_is_reordered, run)) for run in runs)
    return any(count > MAX_COMBINING_MARKS for count in counts)


def _is_reordered(char: str) -> bool:
    return unicodedata.combining(unicodedata.normalize("NFD", char)[0]) > 0
