"""Defines a language model's SavedModel signatures, which mirror `generation.pipeline` in ops."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.backends.signatures import TEXT, Methods, Run
from t2t_keras.config.schema import MAX_LENGTH, MAX_SEED, MAX_TEMPERATURE
from t2t_keras.generation.api import GenerationOptions
from t2t_keras.generation.decoding import Functions
from t2t_keras.generation.pipeline import DRAW_STEPS, Sampling, integer_draws
from t2t_keras.models.directory import Trained
from t2t_keras.text.graph.byte_pairs import graph_subword_model
from t2t_keras.text.graph.row_errors import first_error, range_error, text_errors
from t2t_keras.text.inputs import SAMPLES

_OPTIONS = [
    tf.TensorSpec([None], tf.int32, name="max_tokens"),
    tf.TensorSpec([None], tf.float32, name="temperature"),
    tf.TensorSpec([None], tf.int32, name="top_k"),
    tf.TensorSpec([None], tf.float32, name="top_p"),
    tf.TensorSpec([None], tf.int32, name="seed"),
]
_GREEDY = {**dict(GenerationOptions()), "max_tokens": -1}


class Signatures:
    """Generates or scores a batch one row at a time, each with its own length and options."""

    def __init__(self, trained: Trained, max_bytes: int) -> None:
        self._trained, self._max_bytes = trained, max_bytes
        self._target = graph_subword_model(trained.tokenizer.target, trained.tokenizer.vocab_size)
        self.resources = [self._target]
        self._functions = Functions(trained)

    def methods(self) -> Methods:
        return {
            "serving_default": (self._generate, [TEXT]),
            "generate_with_options": (self._generate_with_options, [TEXT, *_OPTIONS]),
            "score": (self._score, [TEXT]),
        }

    def warmup_requests(self) -> dict[str, Mapping[str, Any]]:
        text = {"text": np.array([SAMPLES[0].encode()], object)}
        brief = {**_GREEDY, "max_tokens": 2}
        options = {s.name: np.array([brief[s.name]], s.dtype.as_numpy_dtype) for s in _OPTIONS}
        return {"serving_default": text, "generate_with_options": text | options, "score": text}

    def difference(self, run: Run, texts: list[str], tolerance: float) -> str | None:
        """Describes the first text that the export and the model score differently, if any.

        Generated text is not compared: rounding may swap two tokens that nearly tie, which changes
        all later ones.
        """
        run("serving_default", self.warmup_requests()["serving_default"])
        found, pipeline = run("score", {"text": texts})["log_prob"], self._functions.pipeline()
        for text, got in zip(texts, found, strict=True):
            if not math.isclose(got, expected := pipeline.score(text)[0], rel_tol=tolerance):
                return f"for {text!r} the export scores {got:.3f} but the model {expected:.3f}"
        return None

    def _generate(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        options = (tf.fill(tf.shape(text), _GREEDY[spec.name]) for spec in _OPTIONS)
        return self._generate_with_options(text, *options)

    def _generate_with_options(
        self,
        text: tf.Tensor,
        max_tokens: tf.Tensor,
        temperature: tf.Tensor,
        top_k: tf.Tensor,
        top_p: tf.Tensor,
        seed: tf.Tensor,
    ) -> dict[str, tf.Tensor]:
        """Continues each prompt. A `max_tokens` of -1 selects the export's default."""
        own = self._trained.config.decoding.max_tokens
        max_tokens = tf.where(tf.equal(max_tokens, -1), own, max_tokens)
        error = first_error(
            [
                *text_errors(text, self._max_bytes),
                range_error("max_tokens", max_tokens, 1, MAX_LENGTH),
                range_error("temperature", temperature, 0, MAX_TEMPERATURE),
                (top_k < 0, "top_k should be 0 or more"),
                (~((top_p > 0) & (top_p <= 1)), "top_p should be above 0 and at most 1"),
                range_error("seed", seed, 0, MAX_SEED),
            ]
        )
        good = tf.equal(error, "")
        prompts = self._target.encode(tf.where(good, text, ""))
        counts = tf.cast(tf.where(good, max_tokens, 0), tf.int64)

        def continuation(row: tf.Tensor) -> tf.Tensor:
            draws = integer_draws(tf.cast(seed[row], tf.int64), tf.range(counts[row]))
            draws = tf.cast(draws, tf.float32) / DRAW_STEPS
            sampling = Sampling(draws, temperature[row], top_k[row], top_p[row])
            ids = self._functions.extend(prompts[row], sampling)
            return self._target.decode(tf.RaggedTensor.from_row_starts(ids, [0], validate=False))[0]

        return {"continuation": _each_row(continuation, text, tf.string), "error": error}

    def _score(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        error = first_error(text_errors(text, self._max_bytes))
        ids = self._target.encode(tf.where(tf.equal(error, ""), text, ""))

        def log_prob(row: tf.Tensor) -> tf.Tensor:
            return tf.reduce_sum(self._functions.log_probs(ids[row]))

        tokens = tf.cast(ids.row_lengths(), tf.int32)
        return {"log_prob": _each_row(log_prob, text, tf.float32), "tokens": tokens, "error": error}


def _each_row(function: Any, rows: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    result = tf.TensorSpec([], dtype)
    return tf.map_fn(
        function, tf.range(tf.size(rows)), fn_output_signature=result, parallel_iterations=1
    )
