"""Identifies the language of a text with py3langid, a naive Bayes classifier of byte n-grams."""

import collections
import functools
import threading
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import regex

from t2t_keras.text.languages import best_match, standard_tag
from t2t_keras.text.masking.literals import mask_literals
from t2t_keras.text.masking.markup import mask_markup
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.patterns import MARKERS

# The prior odds for a language that the caller expects. They settle a word or two, and the
# evidence of a sentence outweighs them.
_PRIOR_ODDS = 10
# The odds for a language whose script the text lacks. The classifier ignores a rare character.
_ABSENT_SCRIPT_ODDS = 0.01
_MIN_CONFIDENCE = 0.01
# The classifier's probabilities flatten for a very long text, so it reads evenly spread excerpts.
_EXCERPTS, _EXCERPT_CHARS = 20, 100
_NO_LANGUAGE = "zxx"  # The classifier's label for identifiers and random letters.
# The classifier has one label for both scripts of these languages.
_LATIN_AND_CYRILLIC = {"sr": ("sr-Latn", "sr"), "uz": ("uz", "uz-Cyrl")}
# Unicode has no property for these scripts of ISO 15924, only for their parts.
_MIXED_SCRIPTS = {
    **{"Hans": ["Han"], "Hant": ["Han"]},
    **{"Jpan": ["Han", "Hiragana", "Katakana"], "Kore": ["Hangul"]},
}
# For these labels, CLDR's likely script is missing or is not the one that the classifier learnt.
_LEARNT_SCRIPTS = {"crh": "Latn", "grc": "Grek", "hbo": "Hebr", "uzs": "Arab"}

_LETTER, _HAN = regex.compile(r"\p{L}"), regex.compile(r"\p{Han}")
_LATIN, _CYRILLIC = regex.compile(r"\p{Latin}"), regex.compile(r"\p{Cyrillic}")
_STYLED = regex.compile("[\uff21-\uff3a\uff41-\uff5a\U0001d400-\U0001d7ff]+")
_MARKER = regex.compile(f"[{MARKERS}]")
# Every tag, address and placeholder has one of these. Most sentences skip the slower masking.
_MAY_HAVE_CODE = regex.compile(r"[<&%{$@#/\\_`\[]|[.:]\w")
_LOADING = threading.Lock()


class Detected(NamedTuple):
    """Holds a language, and the probability from 0 to 1 that a text is in it."""

    language: str
    confidence: float


def detect(text: str, among: Sequence[str] = ()) -> list[Detected]:
    """Returns the likely languages of `text`, best first, or none if it has no words.

    Args:
        text: The text. Its tags, addresses, placeholders and code are ignored.
        among: The languages to expect, by any names that `best_match` knows. They settle a short
            text, and are returned under these names. A text that is plainly in another language
            gets that language's BCP 47 code.
    """
    if not _LETTER.search(words := _excerpts(_words(text))):
        return []
    with _LOADING:
        classifier = _classifier()
    # The spaces give the first and last words their boundaries, which a short text needs.
    ranked = classifier.rank(f" {words.lower() if words.istitle() else words} ")
    if ranked[0][0] == _NO_LANGUAGE and ranked[0][1] > 0.5:
        return []
    names, negligible = tuple(among), ranked[0][1] * _MIN_CONFIDENCE / _PRIOR_ODDS
    weights = collections.defaultdict[str, float](float)
    for label, probability in ranked:
        if probability < negligible:
            break
        if label != _NO_LANGUAGE:
            name, odds, letter = _candidate(_codes(label, words), names)
            weights[name] += probability * (odds if letter.search(words) else _ABSENT_SCRIPT_ODDS)
    total = sum(weights.values())
    best, *others = sorted(weights, key=weights.__getitem__, reverse=True)
    likely = (name for name in others if weights[name] >= _MIN_CONFIDENCE * total)
    return [Detected(name, weights[name] / total) for name in (best, *likely)]


def undetectable(names: Sequence[str]) -> list[str]:
    """Returns the `names` of the languages that `detect` cannot recognise."""
    with _LOADING:
        labels = _classifier().labels
    scripts = (code for codes in _LATIN_AND_CYRILLIC.values() for code in codes)
    codes = [*labels, *scripts, "zh-Hant"]
    return [name for name in names if best_match(name, codes) is None]


@functools.cache
def _classifier() -> Any:
    from py3langid import langid

    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)


def _words(text: str) -> str:
    """Returns `text` without its tags, addresses, placeholders and code."""
    if _MAY_HAVE_CODE.search(text):
        text = _MARKER.sub(" ", mask_literals(mask_markup(MaskedText.of(text), "html")).text)
    # Letters that are full-width or styled, as in social media, count as the plain ones.
    return " ".join(_STYLED.sub(lambda x: unicodedata.normalize("NFKC", x[0]), text).split())


def _excerpts(words: str) -> str:
    if len(words) <= _EXCERPTS * _EXCERPT_CHARS:
        return words
    starts = range(0, len(words), len(words) // _EXCERPTS)
    return " ".join(words[start : start + _EXCERPT_CHARS] for start in starts)


def _codes(label: str, words: str) -> tuple[str, ...]:
    """Returns the code for a label in the script of `words`, or both if the script is unclear."""
    if label == "zh":
        # GB 2312 has the Simplified characters, and Big5 has the Traditional ones.
        han, codes = "".join(_HAN.findall(words)), ("zh-Hans", "zh-Hant")
        counts = [len(han.encode(encoding, "ignore")) for encoding in ("gb2312", "big5")]
    elif label in _LATIN_AND_CYRILLIC:
        codes = _LATIN_AND_CYRILLIC[label]
        counts = [len(script.findall(words)) for script in (_LATIN, _CYRILLIC)]
    else:
        return (label,)
    return tuple(code for code, count in zip(codes, counts, strict=True) if count == max(counts))


@functools.lru_cache(16384)
def _candidate(codes: tuple[str, ...], among: tuple[str, ...]) -> tuple[str, int, Any]:
    """Returns the name for one of `codes`, its prior odds, and a pattern for its letters."""
    import langcodes

    found = next(filter(None, (best_match(code, among) for code in codes)), None)
    script = _LEARNT_SCRIPTS.get(codes[0]) or langcodes.get(codes[0]).maximize().script or "Latn"
    letters = "".join(rf"\p{{{each}}}" for each in _MIXED_SCRIPTS.get(script, [script]))
    odds = _PRIOR_ODDS if found else 1
    return found or standard_tag(codes[0]), odds, regex.compile(f"[{letters}]")
