"""Samples and scores token ids with a language model, for Python and for both export formats."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import tensorflow as tf

from t2t_keras.generation.pipeline import Pipeline, Sampling, window_stride
from t2t_keras.models.directory import Trained
from t2t_keras.models.scoring import score_targets
from t2t_keras.search.loops import growing_loop
from t2t_keras.search.sampling import sample

OutputLayer: TypeAlias = Callable[[tf.Tensor], tf.Tensor]  # Features [1, T, D] to logits [1, T, V].
IDS = tf.TensorSpec([None], tf.int32, name="ids")
SAMPLING = Sampling(
    draws=tf.TensorSpec([None], tf.float32, name="draws"),
    temperature=tf.TensorSpec([], tf.float32, name="temperature"),
    top_k=tf.TensorSpec([], tf.int32, name="top_k"),
    top_p=tf.TensorSpec([], tf.float32, name="top_p"),
)


def extend(trained: Trained, logits: OutputLayer, ids: tf.Tensor, sampling: Sampling) -> tf.Tensor:
    """Returns the tokens that follow `ids` [S], one for each of `sampling.draws`.

    The context window holds the start token and the latest tokens. While all tokens fit, each new
    one costs one step with the KV cache. After that the window slides, so every token changes
    position and the whole window is read again.
    """
    config, tokenizer, model = trained
    start = np.array([tokenizer.start_id] * tokenizer.starts_prompts, np.int32)
    if not tokenizer.starts_prompts:
        ids = tf.concat([tf.fill([tf.maximum(0, 1 - tf.size(ids))], tokenizer.start_id), ids], 0)
    room, given = config.model.max_length - len(start), tf.size(ids)
    total, fused = given + tf.size(sampling.draws), model.decoder.fused_projections()

    def with_next(ids: tf.Tensor, features: tf.Tensor) -> tf.Tensor:
        draw, options = tf.gather(sampling.draws, tf.size(ids) - given), sampling[1:]
        return tf.concat([ids, sample(logits(features), tokenizer.banned_ids, draw, *options)], 0)

    def step(ids: tf.Tensor, past: Any) -> Any:
        newest = tf.reshape(tf.gather(ids, tf.size(ids) - 1), [1, 1])
        features, past = model.decode_step(newest, tf.size(ids) + (len(start) - 1), past, fused)
        return with_next(ids, features), past

    def prefill_then_step(ids: tf.Tensor) -> Any:
        context = ids[tf.maximum(0, tf.size(ids) - room) :]
        features, past = model.prefill(tf.expand_dims(tf.concat([start, context], 0), 0))
        return growing_loop(
            lambda ids, _: tf.size(ids) < tf.minimum(total, room + 1),
            step,
            (with_next(ids, features), past),
            open_axes=(0, 2),
        )[:1]

    return growing_loop(lambda ids: tf.size(ids) < total, prefill_then_step, (ids,))[0][given:]


def log_probs(trained: Trained, logits: OutputLayer, ids: tf.Tensor) -> tf.Tensor:
    """Returns the log-probability of each of `ids` [N], scoring each token once.

    The sliding windows start half a window apart, and each scores the tokens that the previous one
    did not reach. So every token past the first window has at least half a window of context.
    """
    window = trained.config.model.max_length

    def one_window(start: tf.Tensor, found: tf.Tensor) -> Any:
        labels = tf.expand_dims(ids[start : start + window], 0)
        new = score_targets(trained, labels, (), tf.size(found) - start, logits).log_probs[0]
        return start + window_stride(window), tf.concat([found, new], 0)

    nothing = (tf.constant(0), tf.zeros([0]))
    return growing_loop(lambda _, found: tf.size(found) < tf.size(ids), one_window, nothing)[1]


class Functions:
    """Holds `extend` and `log_probs`, each traced once for all lengths and options."""

    def __init__(self, trained: Trained, output_layer: OutputLayer | None = None) -> None:
        self._trained, logits = trained, output_layer or trained.model.embedding.logits
        self.extend = tf.function(
            lambda ids, sampling: extend(trained, logits, ids, sampling),
            [IDS, SAMPLING],
            autograph=False,
        )
        self.log_probs = tf.function(
            lambda ids: log_probs(trained, logits, ids), [IDS], autograph=False
        )

    def pipeline(self) -> Pipeline:
        """Returns a text pipeline that runs these functions in this process."""
        config, tokenizer, _ = self._trained
        return Pipeline(
            tokenizer,
            lambda ids, sampling: self.extend(ids, sampling).numpy(),
            lambda ids: self.log_probs(ids).numpy(),
            config.model.max_length,
            config.decoding.max_tokens,
        )
