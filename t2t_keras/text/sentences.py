"""Rules for plain text: normalising it, splitting it into sentences, and joining them again.

The patterns mean the same to `regex` and to RE2, so the exported graph runs these very rules.
"""

import unicodedata
from collections.abc import Iterable

import regex

WHITE_SPACE = r"[\t-\r\x1c-\x1f\x85\p{Z}]+"  # What `str.split` splits on.
LETTER_OR_DIGIT = r"[\p{L}\p{N}]"

_CLOSERS = "[\"')\\]»«”“’」』）]{0,3}"
_OPENERS = "[\"'(\\[«»„“‘¿¡]{0,3}"
_ABBREVIATIONS = (
    "Mr|Mrs|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Gov|Sen|Rep|Rev|Lt|Col|Sgt|Capt|Hon|Pres|Messrs|Fig|"
    "Inc|Ltd|Co|Corp|Bros|Dept|Univ|Ave|vs|cf|approx|incl|"
    "Hr|Fr|Nr|Str|Mio|Mrd|Abs|Abb|Dipl|Ing|med|bzw|ca|vgl|ggf|evtl|inkl|sog|zzgl|geb|"
    "Mme|Mlle|MM|Sra|Srta|Dra|Ud|Sig|Dott"
)
# Each rule adds or removes line breaks, which normalised text has none of.
SPLITTING_RULES = (
    # A stop, a space, and a letter that is not lower case.
    (rf"([.!?…।؟]{_CLOSERS}) ({_OPENERS}[\p{{Lu}}\p{{Lo}}])", "\\1\n \\2"),
    # But not after an abbreviation, a lone letter (J. Doe, U.S.) or an ordinal (am 3. Mai).
    (rf"((?:^|[ (\"“„.-])(?:{_ABBREVIATIONS}|\p{{Lu}}|\p{{Ll}})\.)\n", "\\1"),
    (r"((?:^| )[0-9]{1,2}\.)\n", "\\1"),
    # Chinese and Japanese stops need no space.
    ("([。！？]+[”’」』）]{0,3}) ?", "\\1\n"),
    ("\n ", "\n"),
)
# Translations are joined by line breaks, which then go or become spaces.
JOINING_RULES = (("([。！？][”’」』）]{0,3})\n", "\\1"), ("\n", " "))


def normalize(text: str) -> str:
    """`text` with composed accents (NFC) and single spaces. Unlike NFKC, it keeps ½ and m²."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def has_letter_or_digit(text: str) -> bool:
    return regex.search(LETTER_OR_DIGIT, text) is not None


def split_sentences(normalized: str) -> list[str]:
    return [line for line in _rewrite(normalized, SPLITTING_RULES).split("\n") if line]


def join_sentences(sentences: Iterable[str]) -> str:
    return _rewrite("\n".join(sentences), JOINING_RULES)


def _rewrite(text: str, rules: Iterable[tuple[str, str]]) -> str:
    for pattern, replacement in rules:
        text = regex.sub(pattern, replacement, text)
    return text
