"""Splits a text into words and punctuation marks, called units, to compare it with another text."""

import functools
import unicodedata

import regex

from t2t_keras.text.patterns import IN_WORD, SPACES

# A unit is a word, or any other character, with the white space before it. The pattern does not
# backtrack, so the faster `regex` module can run it.
UNIT = f"[{SPACES}]*(?:{IN_WORD}+|[^{SPACES}])"
IGNORED = rf"[{SPACES}\p{{Cf}}]+"

_UNIT, _IGNORED = regex.compile(UNIT), regex.compile(IGNORED)


def split_words(text: str) -> list[str]:
    """Splits `text` into units, which add up to `text` without its trailing white space."""
    return _UNIT.findall(text.rstrip())


def cased_key(unit: str) -> str:
    """Returns a unit's case-sensitive key, which ignores spacing and Unicode composition."""
    if unit.isascii():
        return unit.lstrip()
    return unicodedata.normalize("NFC", _IGNORED.sub("", unit))


@functools.lru_cache(4096)
def key(unit: str) -> str:
    """Returns a unit's comparison key, which ignores case, spacing and Unicode composition."""
    return cased_key(unit).lower()


def phrase_key(text: str) -> str:
    """Returns the comparison key of a phrase: the key of each unit, each after a space."""
    return "".join(f" {key(unit)}" for unit in split_words(text))
