"""Implements placeholder augmentation, which teaches a model to copy placeholder tokens."""

import random
import re
from collections.abc import Sequence

from t2t_keras.data.corpus import Pair
from t2t_keras.data.dictionary import Dictionary
from t2t_keras.text import words
from t2t_keras.text.masking.placeholders import PLACEHOLDER_STYLES

DICTIONARY_PAIRS = 20_000  # The dictionary is learnt from this many pairs.
_COUNTS = (1, 1, 1, 2, 2, 3, 4)  # A pair's number of placeholder tokens is drawn from these.
# A tag such as >>fra<<, <2fr> or __fr__ selects the target language, and is not a word.
_LANGUAGE_TAGS = re.compile(r"(?:\s*(?:>>[^<>\s]+<<|<2[\w-]+>|__[\w-]+__))*")


class PlaceholderAugmenter:
    """Replaces a word and its translation by one placeholder token, in a `share` of the pairs."""

    def __init__(self, sample: Sequence[Pair], share: float, seed: int) -> None:
        self._share, self._seed = share, seed
        pairs = sample[:DICTIONARY_PAIRS] if share else ()
        self._dictionary = Dictionary((split_tags(x)[1], y) for x, y in pairs)

    def __call__(self, pair: Pair) -> Pair:
        if not self._share:
            return pair
        draw = random.Random(f"{self._seed} {pair}")
        if draw.random() >= self._share:
            return pair
        tags, text = split_tags(pair[0])
        source, target = words.split_words(text), words.split_words(pair[1])
        # The rarest are likeliest to be the names and nouns that placeholders stand for.
        links = sorted(self._dictionary.links(source, target))[: draw.choice(_COUNTS)]
        style, first = draw.choice(PLACEHOLDER_STYLES), draw.choice((1, draw.randint(2, 9)))
        for number, runs in enumerate(sorted(link[1:] for link in links), start=first):
            for units, run in zip((source, target), runs, strict=True):
                placeholder = " " * units[run[0]].startswith(" ") + style.token(number)
                units[run[0] : run[-1] + 1] = [placeholder, *[""] * len(run[1:])]
        return tags + "".join(source), "".join(target)


def split_tags(source: str) -> tuple[str, str]:
    """Splits `source` into its leading language tags and its text."""
    end = found.end() if (found := _LANGUAGE_TAGS.match(source)) else 0
    return source[:end], source[end:]
