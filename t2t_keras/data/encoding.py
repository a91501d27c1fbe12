"""Tokenises a corpus for training, and counts what it leaves out."""

import collections
import itertools
from collections.abc import Callable, Collection, Iterator

from t2t_keras.data.corpus import Pair, Pairs, direction_of, read_pairs
from t2t_keras.data.store import EncodedPair
from t2t_keras.text.sentences import normalize
from t2t_keras.text.tokenizer import Tokenizer

MILESTONE = 100
_PAIRS_AT_ONCE = 8192
_HEAD = 10_000


class EncodedCorpus:
    """Yields the token ids of a corpus's usable pairs, with their end tokens.

    Iterating fills in the statistics. `valid` holds normalised validation pairs. A pair that has
    one of the `held_out` sentences is left out, and so is one for which `harm` gives a reason.
    """

    def __init__(
        self,
        corpus: Pairs,
        tokenizer: Tokenizer,
        max_length: int,
        valid: Collection[Pair] = (),
        held_out: Collection[str] = (),
        augment: Callable[[Pair], Pair] = lambda pair: pair,
        harm: Callable[[Pair], str | None] = lambda pair: None,
    ) -> None:
        self.corpus, self._tokenizer, self._max_length = corpus, tokenizer, max_length
        self._valid, self._augment = frozenset(valid), augment
        self._excluded, self._harm = frozenset(held_out), harm
        self.read = 0
        self.unspellable = 0  # Targets with an unknown token, which only imported models have.
        self.dropped: collections.Counter[str] = collections.Counter()
        self.milestones: list[int] = []  # The number read as each hundredth pair is passed on.
        self.head: list[Pair] = []  # The first pairs that are not blank, before augmentation.
        self.leaked: set[Pair] = set()  # Validation pairs that are trained on too.

    @property
    def kept(self) -> int:
        return self.read - self.dropped.total()

    def __iter__(self) -> Iterator[EncodedPair]:
        tokenizer, pairs = self._tokenizer, self._texts()
        while chunk := list(itertools.islice(pairs, _PAIRS_AT_ONCE)):
            sources = tokenizer.encode_sources([x for x, _ in chunk], direction_of(self.corpus))
            targets = tokenizer.target.encode([target for _, target in chunk])
            for source, target in zip(sources, targets, strict=True):
                source, target = tokenizer.with_forced_token(source, [*target, tokenizer.end_id])
                if max(len(source), len(target)) <= self._max_length:
                    self.unspellable += tokenizer.target.unknown_id in target
                    yield source, target
                else:
                    self.dropped[f"over model.max_length={self._max_length} tokens"] += 1

    def _texts(self) -> Iterator[Pair]:
        passed = itertools.count()
        for source, target in read_pairs(self.corpus):
            self.read += 1
            pair = normalize(source), normalize(target)
            if any(pair) and len(self.head) < _HEAD:
                self.head.append(pair)
            if not all(pair):
                self.dropped["with an empty side"] += 1
            elif reason := self._harm(pair):
                self.dropped[reason] += 1
            elif not self._excluded.isdisjoint(pair):
                self.dropped["held out"] += 1
            else:
                if pair in self._valid:
                    self.leaked.add(pair)
                if next(passed) % MILESTONE == 0:
                    self.milestones.append(self.read)
                yield self._augment(pair)
