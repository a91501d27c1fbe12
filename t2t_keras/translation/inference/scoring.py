"""Scores sentence pairs by forced decoding: the log-probability of a target given its source."""

import functools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import tensorflow as tf

from t2t_keras.data.corpus import Pair
from t2t_keras.errors import LongSentenceWarning
from t2t_keras.models.directory import Trained
from t2t_keras.models.scoring import score_targets
from t2t_keras.text.directions import Direction
from t2t_keras.text.sentences import normalize
from t2t_keras.translation.inference.batching import pad_batch, run_batches
from t2t_keras.translation.inference.decoding import SOURCE_IDS, mask_through_end
from t2t_keras.translation.results import PairScore

_BATCH_TOKENS = 1024  # This is small because each token has a row of V probabilities.
_Ids = tuple[list[int], list[int]]


class Scorer:
    """Scores sentence pairs with the Keras model, in batches of similar length."""

    def __init__(self, trained: Trained, workers: int) -> None:
        self._trained, self._tokenizer, self._workers = trained, trained.tokenizer, workers
        self._limit = trained.config.model.max_length

    @functools.cached_property
    def _log_probs(self) -> Any:
        def log_probs(source_ids: tf.Tensor, target_ids: tf.Tensor) -> tf.Tensor:
            source = source_ids, mask_through_end(source_ids, self._tokenizer.end_id)
            return score_targets(self._trained, target_ids, source).log_probs

        specs = SOURCE_IDS, tf.TensorSpec([None, None], tf.int32)
        return tf.function(log_probs, specs, autograph=False).get_concrete_function()

    def __call__(self, pairs: Sequence[Pair], asked: Direction) -> list[PairScore]:
        """Scores each pair, encoded as in training. A blank or overlong pair scores -∞."""
        if not pairs:
            return []
        tokenizer = self._tokenizer
        sources, targets = (list(map(normalize, side)) for side in zip(*pairs, strict=True))
        ended = [[*ids, tokenizer.end_id] for ids in tokenizer.target.encode(targets)]
        encoded = list(zip(tokenizer.encode_sources(sources, asked), ended, strict=True))
        usable = {}
        for n, ids in enumerate(encoded):
            if max(map(len, tokenizer.with_forced_token(*ids))) > self._limit:
                message = (
                    f"a pair is over {self._limit} tokens and scores -inf: {sources[n][:40]!r}"
                )
                warnings.warn(message, LongSentenceWarning, stacklevel=1)
            elif sources[n] and targets[n]:
                usable[n] = ids
        found = dict(zip(usable, self._scored(list(usable.values())), strict=True))
        return [found.get(n, PairScore(-math.inf, (), ())) for n in range(len(pairs))]

    def _scored(self, encoded: list[_Ids]) -> list[PairScore]:
        subwords, pad_id = self._tokenizer.target, self._tokenizer.pad_id
        log_probs = self._log_probs

        def run(batch: list[int]) -> list[PairScore]:
            sources, targets = zip(*(encoded[row] for row in batch), strict=True)
            found = log_probs(*(tf.constant(pad_batch(x, pad_id)) for x in (sources, targets)))
            scores = []
            for ids, row in zip(targets, found.numpy().tolist(), strict=True):
                pieces = subwords.processor.id_to_piece([subwords.piece_of_id[x] for x in ids[:-1]])
                scores.append(
                    PairScore(sum(row[: len(ids)]), (*pieces, "</s>"), (*row[: len(ids)],))
                )
            return scores

        batches = list(_batches([max(map(len, ids)) for ids in encoded]))
        return run_batches(run, batches, self._workers)


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    waiting = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    while waiting:
        rows = max(1, _BATCH_TOKENS // lengths[waiting[0]])
        yield waiting[:rows]
        del waiting[:rows]
