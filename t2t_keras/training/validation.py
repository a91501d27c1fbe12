"""Scores weights on the validation data, with a float32 copy of the model on one device.

The copy holds weights only during a validation, so it takes no memory from the training steps.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import tensorflow as tf

from t2t_keras.config import Config
from t2t_keras.data.batches import Shard, pad_pairs
from t2t_keras.data.corpus import Pair
from t2t_keras.data.encoding import EncodedCorpus
from t2t_keras.files.arrays import ArrayMapping
from t2t_keras.generation.api import Generator
from t2t_keras.generation.decoding import Functions
from t2t_keras.models.directory import Trained, build_model
from t2t_keras.models.weights import named_weights
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.training.loss import label_smoothed_cross_entropy
from t2t_keras.training.memory import filled
from t2t_keras.training.validation_set import ValidationSet
from t2t_keras.translation.api import Translator
from t2t_keras.translation.engines.keras_model import keras_pipeline
from t2t_keras.translation.inference.decoding import decoding_function

_ROWS = 32
_SAMPLES = 5


class ValidationResult(NamedTuple):
    loss: float  # The cross-entropy per token, without label smoothing.
    scores: dict[str, float]  # `bleu`, which is the mean of any `bleu/en→de`, or `bits_per_byte`.
    samples: list[tuple[str, str, str]]  # Source, translation and reference.
    translations: Sequence[str] = ()


Validator: TypeAlias = Callable[[ArrayMapping], ValidationResult]


def validator_of(config: Config, tokenizer: Tokenizer, valid: Sequence[Pair] | str) -> Validator:
    """Returns a function that scores weights: by BLEU on pairs, or by bits per byte on text."""
    if isinstance(valid, str):
        return _text_validator(config, tokenizer, valid)
    return _PairValidator(config, tokenizer, valid)


def _text_validator(config: Config, tokenizer: Tokenizer, text: str) -> Validator:
    model = build_model(config, tokenizer)
    generator = Generator(Functions(Trained(config, tokenizer, model)).pipeline())

    def validate(weights: ArrayMapping) -> ValidationResult:
        with filled(named_weights(model), weights):
            scores = generator.score(text)
        return ValidationResult(
            math.log(scores.perplexity), {"bits_per_byte": scores.bits_per_byte}, []
        )

    return validate


class _PairValidator:
    def __init__(self, config: Config, tokenizer: Tokenizer, pairs: Sequence[Pair]) -> None:
        self._sources, self._references = zip(*pairs, strict=True)
        self._pairs = ValidationSet(pairs, tokenizer.languages)
        model = build_model(config, tokenizer)
        self._variables = named_weights(model)
        trained = Trained(config, tokenizer, model)
        self._translator = Translator(keras_pipeline(trained, function=decoding_function(trained)))
        encoded = sorted(EncodedCorpus(pairs, tokenizer, config.model.max_length), key=_lengths)
        self._shards = [
            pad_pairs(encoded[start : start + _ROWS], tokenizer)
            for start in range(0, len(encoded), _ROWS)
        ]
        ids, mask = tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None, None], tf.bool)
        self._loss = tf.function(
            lambda shard: label_smoothed_cross_entropy(model, shard, smoothing=0.0),
            input_signature=[Shard(ids, mask, ids, ids, mask)],
            autograph=False,
        )

    def __call__(self, weights: ArrayMapping) -> ValidationResult:
        tokens = sum(int(shard.label_mask.sum()) for shard in self._shards)
        with filled(self._variables, weights):
            loss = sum(float(self._loss(shard)) for shard in self._shards) / max(1, tokens)
            translations = [each.translation for each in self._translator.review(self._sources)]
        samples = list(zip(self._sources, translations, self._references, strict=True))[:_SAMPLES]
        return ValidationResult(loss, self._pairs.scores(translations), samples, translations)


def _lengths(pair: tuple[Sequence[int], Sequence[int]]) -> tuple[int, int]:
    return len(pair[1]), len(pair[0])
