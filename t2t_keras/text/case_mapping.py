"""Lowercases and uppercases text as its language does, where Unicode's default mapping is wrong."""

import functools
import unicodedata

from t2t_keras.text.patterns import contains, rewrite, split_by_pattern

# Turkish and Azerbaijani pair i with İ, and ı with I. Any language may quote a name such as İzmir
# or Diyarbakır, so only an İ inside a word or an ı in an uncapitalised word shows a Turkic text.
LOOKS_TURKIC = r"\p{L}İ|(?:^|\P{L})\p{Ll}*ı"
TURKIC_LOWER, TURKIC_UPPER = ("I", "ı"), ("i", "İ")

FINAL_SIGMA = r"(\p{L}\p{M}*)Σ([^\p{L}\p{M}]|$)", "\\1ς\\2"
# Left to the default mapping, İ would keep its dot as a combining mark that no vocabulary has.
SMALL_LETTERS = {"Σ": "σ", "İ": "i"}

# Greek capitals have no accents. A diaeresis then parts the vowels that an accent kept apart, and
# only the word "ή" keeps its accent.
GREEK_RULES = (
    ("([άέόύΆΈΌΎ])ι", "\\1ϊ"),
    ("([άέήόΆΈΉΌ])υ", "\\1ϋ"),
    (r"[ήΉ](\p{L})", "η\\1"),
    (r"(\p{L})[ήΉ]", "\\1η"),
)
_GREEK_ACCENTS = dict.fromkeys(map(ord, "\u0300\u0301\u0304\u0306\u0313\u0314\u0342"))
# Georgian is written in one case. Unicode would uppercase it to a style for titles.
UNICAMERAL = r"\p{Georgian}+"


@functools.cache
def capitals() -> dict[str, str]:
    """Returns the letters whose capital is not Unicode's default, each with that capital."""
    greek = filter(str.isalpha, map(chr, (*range(0x386, 0x3CF), *range(0x1F00, 0x2000))))
    found = {x: _without_accents(x) for x in greek if x not in "ήΉ"}
    return {x: plain for x, plain in found.items() if plain != x.upper()} | {"և": "ԵՎ"}


def _without_accents(letter: str) -> str:
    bare = unicodedata.normalize("NFD", letter).translate(_GREEK_ACCENTS)
    return unicodedata.normalize("NFC", bare.upper())


def lower(text: str, is_turkic: bool = False) -> str:
    """Lowercases `text`, one character for each character."""
    text = text.replace(*TURKIC_LOWER) if is_turkic or contains(text, LOOKS_TURKIC) else text
    return rewrite(text, [FINAL_SIGMA]).translate(str.maketrans(SMALL_LETTERS)).lower()


def upper(text: str, is_turkic: bool = False) -> str:
    text = text.replace(*TURKIC_UPPER) if is_turkic or contains(text, LOOKS_TURKIC) else text
    text = rewrite(text, GREEK_RULES).translate(str.maketrans(capitals()))
    return "".join(
        x if n % 2 else x.upper() for n, x in enumerate(split_by_pattern(text, UNICAMERAL))
    )
