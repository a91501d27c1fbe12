"""Learns which words of a corpus translate each other, by the Dice coefficient."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from t2t_keras.data.corpus import Pair
from t2t_keras.text import words

_LONGEST = 40  # A pair with more distinct words on a side is not learnt from.
_LEAST_DICE, _SURE_DICE = 0.3, 0.6
# A translation needs this share of the best one's Dice coefficient. That admits the other
# characters of a Chinese word.
_SHARE_OF_BEST = 0.6


class Link(NamedTuple):
    """Links a source word to the run of target words that translates it, by their positions."""

    frequency: int  # The number of pairs that have the source word.
    source: list[int]
    target: list[int]


class Dictionary:
    """Holds each source word's likely translations in `pairs`."""

    def __init__(self, pairs: Iterable[Pair]) -> None:
        sources, targets = collections.Counter[str](), collections.Counter[str]()
        together = collections.Counter[Pair]()
        for pair in pairs:
            source, target = (
                dict.fromkeys(filter(str.isalnum, map(words.key, words.split_words(side))))
                for side in pair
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
        best = {one: dice for dice, one, _ in scored}
        self._sure = {(one, other) for dice, one, other in scored if dice >= _SURE_DICE}
        self._counts, self._partners = sources, dict[str, set[str]]()
        for dice, one, other in scored:
            if dice >= _SHARE_OF_BEST * best[one]:
                self._partners.setdefault(one, set()).add(other)

    def translations(self, key: str) -> set[str]:
        """Returns the keys of a word's translations. Names and numbers translate to themselves."""
        return self._partners.get(key, {key})

    def is_sure(self, word: str, translation: str) -> bool:
        """Returns whether two words seldom occur without each other."""
        return (words.key(word), words.key(translation)) in self._sure

    def links(self, source: Sequence[str], target: Sequence[str]) -> Iterator[Link]:
        """Yields a link for each source word that aligns in only one way, in the source's order."""
        keys, target_keys = (list(map(words.key, each)) for each in (source, target))
        taken: set[int] = set()
        for place, key in enumerate(keys):
            partners = self.translations(key)
            run = [n for n, other in enumerate(target_keys) if other in partners]
            is_single = keys.count(key) == 1 and run and run[-1] - run[0] < len(run)
            if key.isalnum() and is_single and taken.isdisjoint(run):
                taken.update(run)
                yield Link(self._counts[key], [place], run)
