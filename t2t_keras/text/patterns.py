"""Defines the marker characters and character classes, and runs regular expressions in Python.

The patterns use RE2, as TensorFlow does. RE2 has no look-around and no back-references, so a match
takes time linear in the text.
"""

import functools
import re
from collections.abc import Iterable
from typing import Any, TypeAlias

import re2

Rewrites: TypeAlias = Iterable[tuple[str, str]]  # Patterns and their replacements, in order.

# Markers replace the masked parts of a text. Unicode reserves these code points for such use.
SPAN = "\ufdd0"  # A span that is copied to the output unchanged.
TAG = "\ufdd1"  # An inline tag.
BLOCK = "\ufdd2"  # A tag that no sentence runs across.
TERM = "\ufdd3"  # A term of the glossary.
CUT = "\ufdd4"  # The place between two sentences.
MARKERS = SPAN + TAG + BLOCK + TERM + CUT

SPACES = r"\t-\r\x1c-\x1f\x85\p{Z}"  # In a character class, these match as `str.split` does.
CJK = r"\p{Han}\p{Hiragana}\p{Katakana}"  # Korean is left out, since it has spaces.
SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"  # These space phrases, and not words.
UNSPACED = CJK + SOUTHEAST_ASIAN
# A letter of a script that has spaces between its words, a digit, or a mark on either.
IN_WORD = rf"(?:[^\P{{L}}{UNSPACED}]|[\p{{Nd}}\p{{M}}\p{{Cf}}])"
CASED = r"[\p{Lu}\p{Ll}\p{Lt}]"
# Bidirectional embeddings, overrides and isolates. Each opening mark has a closing one.
CLOSING_MARKS = dict.fromkeys("\u202a\u202b\u202d\u202e", "\u202c")
CLOSING_MARKS |= dict.fromkeys("\u2066\u2067\u2068", "\u2069")
DIRECTION_MARK = r"[\x{202A}-\x{202E}\x{2066}-\x{2069}]"


@functools.cache
def compiled(pattern: str) -> Any:
    return re2.compile(pattern)


def contains(text: str, pattern: str) -> bool:
    return _detector(pattern)(text.encode()) is not None


@functools.cache
def _detector(pattern: str) -> Any:
    """Returns the search of a set of one pattern, which is faster since it finds no positions."""
    patterns = re2.Set.SearchSet()
    patterns.Add(pattern)
    patterns.Compile()
    return patterns.Match


def rewrite(text: str, rules: Rewrites) -> str:
    for pattern, replacement in rules:
        if contains(text, pattern):  # Most patterns do not match, and searching is much faster.
            text = compiled(pattern).sub(functools.partial(_expanded, replacement), text)
    return text


def _expanded(replacement: str, match: Any) -> str:
    """Expands the group references in `replacement`. RE2's `expand` garbles non-ASCII text."""
    return re.sub(r"\\(\d)", lambda group: match[int(group[1])] or "", replacement)


def split_by_pattern(text: str, pattern: str) -> list[str]:
    """Splits `text` into parts that alternate between unmatched text and a match.

    The matches are at the odd indices, and the parts add up to `text`.
    """
    if not contains(text, pattern):
        return [text]
    ends = [0, *(end for match in compiled(pattern).finditer(text) for end in match.span())]
    return [text[start:end] for start, end in zip(ends, [*ends[1:], None], strict=True)]
