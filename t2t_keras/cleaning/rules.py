"""Defines the reasons for rejecting a pair, and the rules that need only the pair's own text."""

import enum
import re
import statistics
import unicodedata
from collections.abc import Sequence

import ftfy
import regex

from t2t_keras.data.corpus import Pair
from t2t_keras.text.numbers import changed_numbers
from t2t_keras.text.patterns import CJK, UNSPACED


class Reason(enum.IntEnum):
    """Says why a pair is rejected. Files and reports give the name in lower case."""

    KEPT = 0
    EMPTY = enum.auto()
    MOJIBAKE = enum.auto()
    COPY = enum.auto()
    BOILERPLATE = enum.auto()
    LANGUAGE = enum.auto()
    LENGTH = enum.auto()
    NUMBERS = enum.auto()
    MISMATCH = enum.auto()
    TEST_OVERLAP = enum.auto()
    DUPLICATE = enum.auto()
    NEAR_DUPLICATE = enum.auto()


_MAX_LENGTH_RATIO = 3
_LENGTH_SMOOTHING = 12  # Characters added to both sides, since short texts vary the most.
_MIN_COPIED_SHARE, _MIN_COPIED_WORDS = 0.8, 4

_WIDE = regex.compile(rf"[{CJK}\p{{Hangul}}]+")
_NOT_WORD = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_ASCII_NOT_WORD = bytes(code for code in range(128) if not chr(code).isalnum())
_LETTER = regex.compile(r"\p{L}")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_DIGITS = re.compile(r"\d+")
_DECADE = re.compile(r"\b(?:1\d|20)(?=\d0['’]?s\b|\d0er)")
_CODE = re.compile(
    r"</?[A-Za-z][^<>]{0,500}>|(?:https?://|www\.)[!-~]+|[\w.+-]{1,64}@[\w-]+\.[\w.-]+|\{[^{}]{0,99}\}",
    re.ASCII,
)
_MENU_SEPARATOR = re.compile(r" [|»›>·•] ")
_NOTICE = re.compile(
    r"(?i)^(?:copyright )?©|(?:©|copyright(?: \(c\))?) ?(?:19|20)\d\d|^lorem ipsum"
)
_MAX_MENU_ITEM = 25  # The mean number of characters.
_LOST_CHARACTER = re.compile("[\ufffd\x80-\x84\x86-\x9f]")
# UTF-8 that was read in a one-byte encoding has such a sequence. Most text skips ftfy's search.
_MAY_BE_MOJIBAKE = re.compile("[Â-ô√РС][\x80-\xbfŒœŠšŸŽžƒˆ˜Ђ-Џђ-џ–-›€™]|Ã ")


def broken_rule(source: str, target: str, length_ratio: float, allows_copies: bool) -> Reason:
    """Returns the first rule that a pair breaks, given its corpus's usual `length_ratio`."""
    if not (source.strip() and target.strip()):
        return Reason.EMPTY
    if is_mojibake(source) or is_mojibake(target):
        return Reason.MOJIBAKE
    if is_boilerplate(source) or is_boilerplate(target):
        return Reason.BOILERPLATE
    if not allows_copies and is_copy(source, target):
        return Reason.COPY
    if length_mismatch(source, target, length_ratio) > _MAX_LENGTH_RATIO:
        return Reason.LENGTH
    if numbers_disagree(source, target):
        return Reason.NUMBERS
    return Reason.KEPT


def is_mojibake(text: str) -> bool:
    """Returns whether `text` was once decoded in the wrong encoding, as in `GrÃ¼ÃŸe`."""
    if text.isascii():
        return False
    if _LOST_CHARACTER.search(text):
        return True
    return bool(_MAY_BE_MOJIBAKE.search(text)) and ftfy.fix_encoding(text) != text


def is_boilerplate(text: str) -> bool:
    """Returns whether `text` is a menu or a copyright notice, or has no words outside its code."""
    if not _LETTER.search(without_code(text)):
        return True
    items = len(_MENU_SEPARATOR.findall(text)) + 1
    if items > 2 and len(text) < items * _MAX_MENU_ITEM and not {"«", "‹", "<"} & set(text):
        return True
    lower = text.lower()
    return ("©" in lower or "copyright" in lower or "lorem" in lower) and bool(_NOTICE.search(text))


def without_code(text: str) -> str:
    """Returns `text` without its tags, addresses and placeholders in braces."""
    # Looking for these first is ten times as fast as the pattern, and most text has none.
    may_have_code = "<" in text or "@" in text or "{" in text or "://" in text or "www." in text
    return _CODE.sub(" ", text) if may_have_code else text


def is_copy(source: str, target: str) -> bool:
    """Returns whether the target repeats the source, or nearly all of its words but the names."""
    if fuzzy_key(source) == fuzzy_key(target):
        return True
    words = without_code(target).split()
    shared = set(words).intersection(without_code(source).split())
    if len(shared) < _MIN_COPIED_WORDS:
        return False
    copied = [word in shared for word in words if _is_ordinary(word)]
    return sum(copied) >= max(_MIN_COPIED_WORDS, _MIN_COPIED_SHARE * len(copied))


def is_copied_sentence(source: str, target: str) -> bool:
    """Returns whether both sides are the same text, which is too long to be a name or a label."""
    if fuzzy_key(source) != fuzzy_key(target):
        return False
    words = [word for word in without_code(source).split() if word.strip(".,!?").isalpha()]
    is_sentence = len(words) >= 3 and any(map(_is_ordinary, words))
    return is_sentence or len(words) >= 8 or len(_UNSPACED.findall(source)) >= 8


def _is_ordinary(word: str) -> bool:
    return word[0].isalpha() and not word[0].isupper()


def fuzzy_key(text: str) -> bytes:
    """Returns the letters and digits of `text`, without case, spacing or punctuation."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    key = folded.encode().translate(None, _ASCII_NOT_WORD)  # This is far faster than the pattern.
    return key if key.isascii() or key.decode().isalnum() else _NOT_WORD.sub("", folded).encode()


def text_length(text: str) -> int:
    """Returns a length in characters, in which a Chinese, Japanese or Korean one counts as three.

    Words cannot be counted in Chinese or Thai, and a Latin name would outweigh the text around it.
    """
    if text.isascii():
        return len(text)
    return len(text) + 2 * sum(map(len, _WIDE.findall(text)))


def usual_length_ratio(pairs: Sequence[Pair]) -> float:
    """Returns the median ratio of a target's length to its source's."""
    ratios = [text_length(target) / text_length(source) for source, target in pairs]
    return statistics.median(ratios) if len(ratios) >= 10 else 1.0


def length_mismatch(source: str, target: str, length_ratio: float) -> float:
    """Returns how many times longer one side is than the other side predicts."""
    one = text_length(source.strip()) + _LENGTH_SMOOTHING
    other = text_length(target.strip()) / length_ratio + _LENGTH_SMOOTHING
    return max(one / other, other / one)


def numbers_disagree(source: str, target: str) -> bool:
    """Returns whether each side has a number that the other lacks.

    A number on one side alone proves nothing, since the other side may write it in words.
    """
    if not (ones := set(_DIGITS.findall(source))):
        return False
    others = set(_DIGITS.findall(target))
    if ones <= others or others <= ones:
        return False
    source, target = (_DECADE.sub("", text) for text in (source, target))  # 1990s may be 90er.
    lost = changed_numbers(source, target), changed_numbers(target, source)
    return all(any(map(str.isdigit, numbers)) for numbers in lost)
