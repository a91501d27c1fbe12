"""Implements placeholder augmentation, which teaches a model to copy placeholder tokens."""

import collections
import itertools
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from t2t_keras.data.corpus import Pair
from t2t_keras.text import words
from t2t_keras.text.masking.placeholders import PLACEHOLDER_STYLES

# The dictionary is learnt from this many pairs, with at most this many distinct words a side.
DICTIONARY_PAIRS, _LONGEST = 20_000, 40
_LEAST_DICE = 0.3
# A translation needs this share of the best one's Dice coefficient. That admits the other
# characters of a Chinese word.
_SHARE_OF_BEST = 0.6
_COUNTS = (1, 1, 1, 2, 2, 3, 4)  # A pair's number of placeholder tokens is drawn from these.
# A tag such as >>fra<<, <2fr> or __fr__ selects the target language, and is not a word.
_LANGUAGE_TAGS = re.compile(r"(?:\s*(?:>>[^<>\s]+<<|<2[\w-]+>|__[\w-]+__))*")
_Run: TypeAlias = list[int]


class PlaceholderAugmenter:
    """Replaces a word and its translation by one placeholder token, in a `share` of the pairs."""

    def __init__(self, sample: Sequence[Pair], share: float, seed: int) -> None:
        self._share, self._seed = share, seed
        self._counts, self._partners = _dictionary(sample[:DICTIONARY_PAIRS] if share else ())

    def __call__(self, pair: Pair) -> Pair:
        if not self._share:
            return pair
        draw = random.Random(f"{self._seed} {pair}")
        if draw.random() >= self._share:
            return pair
        tags, text = _split_tags(pair[0])
        source, target = words.split_words(text), words.split_words(pair[1])
        # The rarest are likeliest to be the names and nouns that placeholders stand for.
        links = sorted(self._links(source, target))[: draw.choice(_COUNTS)]
        style, first = draw.choice(PLACEHOLDER_STYLES), draw.choice((1, draw.randint(2, 9)))
        for number, runs in enumerate(sorted(link[1:] for link in links), start=first):
            for units, run in zip((source, target), runs, strict=True):
                placeholder = " " * units[run[0]].startswith(" ") + style.token(number)
                units[run[0] : run[-1] + 1] = [placeholder, *[""] * len(run[1:])]
        return tags + "".join(source), "".join(target)

    def _links(self, source: list[str], target: list[str]) -> Iterator[tuple[int, _Run, _Run]]:
        """Yields each uniquely aligned word's frequency and its source and target positions."""
        keys, target_keys = (list(map(words.key, each)) for each in (source, target))
        taken: set[int] = set()
        for place, key in enumerate(keys):
            partners = self._partners.get(key, {key})  # Names and numbers align to themselves.
            run = [n for n, other in enumerate(target_keys) if other in partners]
            is_single = keys.count(key) == 1 and run and run[-1] - run[0] < len(run)
            if key.isalnum() and is_single and taken.isdisjoint(run):
                taken.update(run)
                yield self._counts[key], [place], run


def _split_tags(source: str) -> tuple[str, str]:
    """Splits `source` into its leading language tags and its text."""
    end = found.end() if (found := _LANGUAGE_TAGS.match(source)) else 0
    return source[:end], source[end:]


def _dictionary(pairs: Iterable[Pair]) -> tuple[collections.Counter[str], dict[str, set[str]]]:
    """Returns source word counts, and each word's likely translations by Dice coefficient."""
    sources, targets = collections.Counter[str](), collections.Counter[str]()
    together = collections.Counter[Pair]()
    for pair in pairs:
        source, target = (
            dict.fromkeys(filter(str.isalnum, map(words.key, words.split_words(side))))
            for side in (_split_tags(pair[0])[1], pair[1])
        )
        if max(len(source), len(target)) <= _LONGEST:
            sources.update(iter(source))
            targets.update(iter(target))
            together.update(itertools.product(source, target))
    scored = sorted(
        (dice, one, other)
        for (one, other), count in together.items()
        if count > 1 and (dice := 2 * count / (sources[one] + targets[other])) >= _LEAST_DICE
    )
    best, partners = {one: dice for dice, one, _ in scored}, collections.defaultdict(set)
    for dice, one, other in scored:
        if dice >= _SHARE_OF_BEST * best[one]:
            partners[one].add(other)
    return sources, partners
