"""Rewrites a sentence as people really type it: in another case, with typos, or without a stop.

Each function takes text in which markers replace the tags and placeholders, and keeps the markers.
"""

import random
import unicodedata
from collections.abc import Callable, Iterable

import regex

from t2t_keras.data.corpus import Pair
from t2t_keras.text import case_mapping
from t2t_keras.text.punctuation import CLOSERS, FULL_STOPS, STOPS

# A word beside a digit is part of a code or a unit, as in A4 and 5km.
_WORD = regex.compile(r"(?<![\p{L}\p{M}\p{N}])[\p{L}\p{M}]++(?:['’]\p{Ll}++)?(?!\p{N})")
# A Han character or a Hangul syllable says so much that a model would have to invent a lost one.
_SPELT = regex.compile(r"(?:[^\P{L}\p{Han}\p{Hangul}]\p{M}*+){3,}+")
_LETTER = regex.compile(r"\p{L}\p{M}*")
_TYPO_COUNTS = (1, 1, 2, 2, 3, 4)
_LONGEST_MINOR_WORD = 3  # Headlines leave words such as "of" and "the" in lower case.
_TYPED_STOP = r"፡፡|(?<=\p{Ethiopic})::|(?<=\p{Armenian}):"  # Keyboards lack these scripts' stops.
# The dot of an ellipsis, or of an abbreviation such as U.S., is not matched.
_FULL_STOP = regex.compile(rf"(?<![.\s]|\.\s?\p{{L}}) ?(?:[.。｡．{FULL_STOPS}]|{_TYPED_STOP})$")
ENDS_IN_STOP = regex.compile(rf"(?:[{STOPS}]|{_TYPED_STOP})[{CLOSERS}]*$")


def title_case(text: str, draw: random.Random, is_turkic: bool) -> str:
    """Capitalises every word of `text`, or as a headline does only the longer ones."""
    minor = draw.choice((0, 0, _LONGEST_MINOR_WORD))

    def capitalised(found: regex.Match[str]) -> str:
        first, rest = found[0][0], found[0][1:]
        if len(found[0]) <= minor or rest != rest.lower():  # Such as iPhone.
            return found[0]
        return (first.replace(*case_mapping.TURKIC_UPPER) if is_turkic else first).title() + rest

    return _WORD.sub(capitalised, text)


def upper_case(text: str, target: str, draw: random.Random, is_turkic: bool) -> str:
    """Puts one or two words of `text` in capitals, as for emphasis."""
    found = _translated(_WORD, text, target)
    chosen = draw.sample(found, min(len(found), draw.randint(1, 2)))
    return _rewritten(text, chosen, lambda word: case_mapping.upper(word, is_turkic))


def with_typos(text: str, target: str, draw: random.Random) -> str:
    """Drops, doubles, inserts, replaces or swaps a letter in each of a few words of `text`."""
    found = _translated(_SPELT, text, target)
    alphabet = _LETTER.findall("".join(each[0] for each in found))

    def mistyped(word: str) -> str:
        letters = _LETTER.findall(word)
        place = draw.randrange(len(letters))
        own, stray = letters[place], draw.choice(alphabet)
        stray = stray if _kind(stray) == _kind(own) else own
        if place + 1 < len(letters) and draw.random() < 0.25:
            letters[place : place + 2] = letters[place + 1], own
        else:
            letters[place] = draw.choice(("", "", stray, stray, own + own, own + stray))
        return "".join(letters)

    most = min(draw.choice(_TYPO_COUNTS), -(-len(found) // 2))
    # A longer word takes more keys, and so is likelier to be mistyped.
    chosen = draw.sample(found, most, counts=[len(each[0]) for each in found]) if found else []
    return _rewritten(text, set(chosen), mistyped)


def without_final_stop(pair: Pair) -> Pair:
    """Removes the full stop from the end of both sides, unless either would still end in a stop."""
    source, target = (_FULL_STOP.sub("", side) for side in pair)
    is_bare = source and target and not any(map(ENDS_IN_STOP.search, (source, target)))
    return (source, target) if is_bare and source != pair[0] else pair


def _translated(pattern: regex.Pattern[str], text: str, target: str) -> list[regex.Match[str]]:
    """Returns the words that `target` does not copy. A model must not learn to respell a name."""
    return [found for found in pattern.finditer(text) if found[0] not in target]


def _rewritten(text: str, words: Iterable[regex.Match[str]], change: Callable[[str], str]) -> str:
    for found in sorted(words, key=lambda each: -each.start()):
        text = text[: found.start()] + change(found[0]) + text[found.end() :]
    return text


def _kind(letter: str) -> tuple[str, bool]:
    """Returns a letter's script, which begins its Unicode name, and whether it is a capital."""
    return unicodedata.name(letter[0], "").partition(" ")[0], letter.isupper()
