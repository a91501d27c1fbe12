"""Derives a word alignment between a source and its translation from cross-attention."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from t2t_keras.text.directions import Direction
from t2t_keras.text.subwords.model import SubwordModel
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.inference.batching import Searcher
from t2t_keras.translation.options import SearchOptions

# (source ids [S], target ids [T]) -> every head's cross-attention [layers · H, T, S]
Attend: TypeAlias = Callable[[Any, Any], Any]

_PROBES, _PROBE_WORDS, _COMMON_WORDS = 48, 6, 2000
# Up to this many of the best views are averaged, if they reach this share of the top score.
_MAX_VIEWS, _MIN_SCORE_RATIO = 5, 0.9


@dataclasses.dataclass(frozen=True)
class Aligner:
    """Aligns words by averaging the cross-attention heads that track the source best.

    Each head gives two views of a target token: the step that predicts the token, and the step that
    reads it as input.
    """

    tokenizer: Tokenizer
    attend: Attend
    searcher: Searcher
    max_length: int

    def __call__(self, source: str, units: Sequence[str], direction: Direction) -> Any:
        """Returns the alignment weights [target units, characters of `source`].

        Each row sums to 1, except for units beyond the model's length limit.
        """
        tokenizer, room = self.tokenizer, self.tokenizer.max_sentence_tokens(self.max_length)
        source_ids, of_source = (each[:room] for each in _tokens(source, tokenizer.source))
        target_ids, of_target = (each[:room] for each in _tokens("".join(units), tokenizer.target))
        own = self._views(source_ids, target_ids, direction)[self.alignment_heads].mean(axis=0)
        starts = [0, *itertools.accumulate(map(len, units))][:-1]
        of_units = np.add.reduceat(of_target, starts, axis=1).T
        return _normalized(of_units @ _normalized(own) @ of_source)

    @functools.cached_property
    def alignment_heads(self) -> Any:
        """Returns the indices of the views that align words best, since most heads do not align.

        No labels are needed: one word of a random source is changed, and the best views are those
        in which the new output tokens attend to that word.
        """
        tokenizer, random = self.tokenizer, np.random.RandomState(0)
        starts = sorted(tokenizer.source.word_starts)
        long = (token for token in starts if len(tokenizer.source.decode([token])) > 3)
        words = list(itertools.islice(long, _COMMON_WORDS)) or starts
        before = random.choice(words, (_PROBES, _PROBE_WORDS))
        after, places = before.copy(), random.randint(_PROBE_WORDS, size=_PROBES)
        after[range(_PROBES), places] = random.choice(words, _PROBES)
        direction = tokenizer.languages.examples[0]
        sources = [tokenizer.source_ids(ids.tolist(), direction) for ids in (*before, *after)]
        found = self.searcher(
            sources, SearchOptions(1, 1, 0.0, min(3 * _PROBE_WORDS, self.max_length - 1))
        )
        special = tokenizer.pad_id, tokenizer.end_id
        outputs = [[token for token in best.ids if token not in special] for [best] in found]
        scores = []
        for n, (old, new) in enumerate(zip(outputs, outputs[_PROBES:], strict=False)):
            shares = _normalized(self._views(after[n].tolist(), new, direction))[:, :, places[n]]
            scores.append(shares @ _normalized(~np.isin(new, old)))
        totals = np.sum(scores, axis=0)
        threshold = max(_MIN_SCORE_RATIO * totals.max(), np.sort(totals)[-_MAX_VIEWS:][0])
        return np.flatnonzero(totals >= threshold)

    def _views(self, source_ids: list[int], target_ids: list[int], direction: Direction) -> Any:
        """Returns the attention [views, T, S] of one sentence pair.

        The source prefix and the end token are left out, since idle heads attend to them.
        """
        source = np.array(self.tokenizer.source_ids(source_ids, direction), np.int32)
        weights = self.attend(source, np.array([*target_ids, self.tokenizer.end_id], np.int32))
        return np.concatenate([weights[:, :-1], weights[:, 1:]])[:, :, -1 - len(source_ids) : -1]


def _normalized(weights: Any) -> Any:
    """Normalises `weights` to sum to 1 along the last axis."""
    return weights / (weights.sum(axis=-1, keepdims=True) + 1e-9)


def _tokens(text: str, subwords: SubwordModel) -> tuple[list[int], Any]:
    """Returns the token ids, and weights [tokens, characters] that map them to characters."""
    words = list(re.finditer(r"\S+", text))
    # Byte-level BPE marks a word's start only if the word comes with its space.
    encoded = subwords.encode([" " * (word.start() > 0) + word[0] for word in words])
    ids = list(itertools.chain(*encoded))
    shares, row = np.zeros((len(ids), len(text)), np.float32), 0
    for word, own in zip(words, encoded, strict=True):
        # Bytes and normalised characters make the pieces' lengths only roughly those of the text.
        ends = np.cumsum([0, *(len(subwords.decode([token]).strip()) for token in own)])
        ends = word.start() + np.round(ends * len(word[0]) / max(1, ends[-1])).astype(int)
        for start, end in itertools.pairwise(ends):
            start = min(start, word.end() - 1)
            shares[row, start : max(end, start + 1)] = 1 / max(1, end - start)
            row += 1
    return ids, shares
