"""Computes review flags, which suggest that a person should check a translation.

The flags are heuristics on the text, since a model's score is only a weak sign of errors.
"""

import functools
import itertools
from collections.abc import Iterator

from t2t_keras.text import numbers, words
from t2t_keras.text.patterns import SOUTHEAST_ASIAN, SPACES, contains

REASONS = (
    "fallback",
    "omission",
    "term_missing",
    "number_changed",
    "cut",
    "in_pieces",
    "repeats",
    "too_short",
    "too_long",
    "untranslated",
    "uncertain_language",
)

WORD = r"\p{L}{2}"

# A translation repeats itself if it has this many more repeated trigrams than its source, or one
# more doubled word of at least this many bytes.
REPEATED_TRIPLES, DOUBLED_BYTES = 4, 5
# In Thai, Lao, Khmer and Burmese a unit is one letter, so a trigram is less than a word. It counts
# only after this many repeated ones in a row, which make a phrase.
LETTER_UNIT, LETTERS_IN_PHRASE = f"^[{SPACES}]*[{SOUTHEAST_ASIAN}]", 12
# A length in tokens is flagged outside factor · expected + margin. Each pair is (factor, margin).
SHORT, LONG = (0.625, -2), (2.0, 8)


def text_flags(source: str, translation: str) -> Iterator[str]:
    """Yields `number_changed` for a changed number or currency, and `repeats` for new repeats."""
    if numbers.changed_numbers(source, translation):
        yield "number_changed"
    if has_repeats(source, translation):
        yield "repeats"


def has_repeats(source: str, translation: str) -> bool:
    triples, doubles = _repeats(translation)
    if triples < REPEATED_TRIPLES and not doubles:  # Most sentences spare the source's count.
        return False
    allowed_triples, allowed_doubles = _repeats(source)
    return triples - allowed_triples >= REPEATED_TRIPLES or doubles > allowed_doubles


def length_flags(expected: float, length: int) -> Iterator[str]:
    """Yields `too_short` or `too_long` if `length` is far from the `expected` number of tokens."""
    if length < expected * SHORT[0] + SHORT[1]:
        yield "too_short"
    if length > expected * LONG[0] + LONG[1]:
        yield "too_long"


@functools.lru_cache(4096)  # Each sentence is checked twice: for a retry, and for the review.
def _repeats(text: str) -> tuple[int, int]:
    """Counts the repeated trigrams and the doubled long words in `text`."""
    units = words.split_words(text)
    keys = list(map(words.key, units))
    seen, in_a_row, triples = set[tuple[str, ...]](), 0, 0
    for unit, triple in zip(units[2:], zip(keys, keys[1:], keys[2:], strict=False), strict=True):
        in_a_row = in_a_row + 1 if triple in seen else 0
        triples += in_a_row > LETTERS_IN_PHRASE or (
            in_a_row > 0 and not contains(unit, LETTER_UNIT)
        )
        seen.add(triple)
    doubles = [one for one, other in itertools.pairwise(keys) if one == other]
    return triples, sum(len(x.encode()) >= DOUBLED_BYTES for x in doubles)
