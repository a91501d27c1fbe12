"""Scores weights on the validation pairs, with a float32 copy of the model on one device."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from t2t_keras.arrays import Arrays
from t2t_keras.config import Config
from t2t_keras.data.batches import Shard, pad_pairs
from t2t_keras.data.corpus import Pair
from t2t_keras.data.encoding import EncodedCorpus
from t2t_keras.decoding import local_pipeline
from t2t_keras.directory import Trained, build_model
from t2t_keras.errors import LongSentenceWarning
from t2t_keras.evaluation import score
from t2t_keras.tokenizer import Tokenizer
from t2t_keras.training.loss import summed_losses
from t2t_keras.translator import Translator
from t2t_keras.weights import assign, named_weights

_ROWS = 32
_SAMPLES = 5


class Result(NamedTuple):
    bleu: float
    loss: float  # Per token, without smoothing.
    samples: list[tuple[str, str, str]]  # Source, translation and reference.


class Validator:
    def __init__(self, config: Config, tokenizer: Tokenizer, pairs: Sequence[Pair]) -> None:
        self._sources, self._references = zip(*pairs, strict=True)
        model = build_model(config, tokenizer)
        self._variables = named_weights(model)
        self._translator = Translator(local_pipeline(Trained(config, tokenizer, model)))
        encoded = sorted(EncodedCorpus(pairs, tokenizer, config.model.max_length), key=_lengths)
        self._shards = [
            pad_pairs(encoded[start : start + _ROWS], tokenizer)
            for start in range(0, len(encoded), _ROWS)
        ]
        ids, mask = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None, None], tf.bool)
        self._loss = tf.function(
            lambda shard: summed_losses(model, shard, smoothing=0.0)[1],
            input_signature=[Shard(ids, mask, ids, ids, mask)],
            autograph=False,
        )

    def __call__(self, weights: Arrays) -> Result:
        assign(self._variables, weights, origin="a checkpoint")
        tokens = sum(int(shard.label_mask.sum()) for shard in self._shards)
        loss = sum(float(self._loss(shard)) for shard in self._shards) / max(1, tokens)
        with warnings.catch_warnings(action="ignore", category=LongSentenceWarning):
            translations = self._translator.translate(self._sources)
        samples = list(zip(self._sources, translations, self._references, strict=True))[:_SAMPLES]
        return Result(score(translations, self._references).bleu, loss, samples)


def _lengths(pair: tuple[Sequence[int], Sequence[int]]) -> tuple[int, int]:
    return len(pair[1]), len(pair[0])
