"""Explains each review flag in a plain sentence that quotes the words concerned."""

import textwrap

from t2t_keras.text import numbers, words
from t2t_keras.text.masking.placeholders import PLACEHOLDER_STYLES
from t2t_keras.text.patterns import rewrite
from t2t_keras.text.sentences import has_letter_or_digit

_MESSAGES = {
    "fallback": "The parts of “{}” were translated separately, so its grammar may be broken.",
    "omission": "The translation may leave out “{}”.",
    "term_missing": "The model would not use the glossary's term for “{}”.",
    "number_changed": "The translation loses or changes “{}”.",
    "cut": "The translation of “{}” reached its length limit, so its end may be missing.",
    "in_pieces": "“{}” is too long for the model, so it was translated in pieces.",
    "repeats": "The translation repeats “{}”.",
    "too_short": "The translation of “{}” is much shorter than expected.",
    "too_long": "The translation of “{}” is much longer than expected.",
    "untranslated": "“{}” was not translated.",
    "uncertain_language": "The language of “{}” could not be detected with confidence.",
}
_LONGEST_QUOTE = 120
_PLACEHOLDER = "|".join(style.pattern for style in PLACEHOLDER_STYLES)


def describe(reason: str, source: str, translation: str, quote: str | None = None) -> str:
    """Returns the message for a flag. `quote` is the part of `source` concerned, if it is known."""
    if reason == "number_changed":
        quote = "”, “".join(dict.fromkeys(numbers.amounts_at_risk(source, translation))) or quote
    elif reason == "repeats":
        quote = _repeated_phrase(translation) or translation
    elif reason == "omission" and quote and quote not in source:
        quote = rewrite(quote, [(_PLACEHOLDER, "…")])
    shown = " ".join((quote or source).split())
    if len(shown) > _LONGEST_QUOTE:
        shown = textwrap.wrap(shown[: 2 * _LONGEST_QUOTE], _LONGEST_QUOTE)[0] + "…"
    return _MESSAGES[reason].format(shown)


def _repeated_phrase(text: str) -> str:
    """Returns the first long word that is doubled in `text`, or else its longest repeated run."""
    units = words.split_words(text)
    keys, seen, best, start = list(map(words.key, units)), set(), range(0), 0
    for n, key in enumerate(keys):
        if n and key == keys[n - 1] and len(key) > 3 and has_letter_or_digit(key):
            return units[n]
        if (trigram := tuple(keys[n : n + 3])) not in seen:
            start = n + 1
        elif n + 3 - start > len(best):
            best = range(start, n + 3)
        seen.add(trigram)
    return "".join(units[best.start : best.stop])
