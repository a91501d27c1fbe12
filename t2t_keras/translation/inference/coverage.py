"""Detects omissions in TensorFlow ops: source words that no decoding step attended to."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.search.beam import Hypotheses
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.inference.omissions import (
    COVERED,
    MIN_OMITTED_BYTES,
    MIN_SHARE_ON_TEXT,
    TOKEN_COST,
    token_weights,
)


def find_omissions(
    tokenizer: Tokenizer, source_ids: Any, source_mask: Any, found: Hypotheses, length_ratio: Any
) -> Any:
    """Returns the run of source tokens that each best hypothesis left out, as int32 [B, 3].

    A row holds the run's start, its stop, and its size: the bytes of its letters and digits, each
    discounted by its coverage. A row is all zeros if no run is large enough to be an omission.
    """
    places = tf.expand_dims(tf.range(tf.shape(source_ids)[1]), 0)
    # Idle heads attend to the source prefix and the end token, so those are left out.
    is_text = source_mask & (places >= _prefix_length(tokenizer, source_ids))
    is_text &= tf.not_equal(source_ids, tokenizer.end_id)
    sizes, continues_word = (tf.gather(table, source_ids) for table in _token_tables(tokenizer))
    sizes = tf.where(is_text, tf.cast(sizes, tf.float32), 0.0)
    coverage = tf.where(is_text, found.coverage[:, 0], 0.0)

    on_text, on_all = (tf.reduce_sum(x, 1, keepdims=True) for x in (coverage, found.coverage[:, 0]))
    is_grounded = tf.cast(on_text >= MIN_SHARE_ON_TEXT * on_all, tf.float32)
    # Scaling the total to the output's length makes models with sharp and soft attention alike.
    total = tf.cast(found.lengths[:, :1], tf.float32) / length_ratio
    coverage *= is_grounded * total / (on_text + 1e-9)
    start, stop, size = _heaviest_run(sizes * tf.maximum(-1.0, 1 - coverage / COVERED))

    is_boundary = tf.cast(continues_word, tf.int32) < 1
    start = tf.reduce_max(tf.where(is_boundary & (places <= start), places, 0), axis=1)
    stop = tf.reduce_min(tf.where(is_boundary & (places >= stop), places, tf.size(places)), axis=1)
    size = tf.cast(size, tf.int32)
    return tf.stack([start, stop, size], 1) * tf.cast(size >= MIN_OMITTED_BYTES, tf.int32)[:, None]


def _prefix_length(tokenizer: Tokenizer, source_ids: Any) -> Any:
    """Returns the length of each row's prefix, which the row's first token tells."""
    if not tokenizer.languages.reads_tags:
        return max(tokenizer.prefix_lengths.values(), default=0)
    lengths = np.zeros(tokenizer.vocab_size, np.uint8)
    lengths[list(tokenizer.prefix_lengths)] = list(tokenizer.prefix_lengths.values())
    return tf.cast(tf.gather(lengths, source_ids[:, :1]), tf.int32)


def _heaviest_run(gains: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the start [B, 1], stop [B, 1] and sum [B] of each row's maximum subarray."""
    batch, length = tf.unstack(tf.shape(gains))
    gains -= TOKEN_COST
    through, places = tf.cumsum(gains, axis=1), tf.range(length)
    sums = tf.expand_dims(through, 1) - tf.expand_dims(through - gains, 2)  # [B, first, last]
    sums *= tf.cast(tf.expand_dims(places, 1) <= tf.expand_dims(places, 0), tf.float32)
    size, best = tf.math.top_k(tf.reshape(sums, [batch, length * length]))
    return best // length, best % length + 1, size[:, 0]


@functools.lru_cache(4)
def _token_tables(tokenizer: Tokenizer) -> tuple[Any, Any]:
    """Returns each token's weight in bytes [V], and whether the token continues a word [V]."""
    weights = token_weights(tokenizer.source)
    sizes, continues_word = np.array([weights[n] for n in range(tokenizer.vocab_size)], np.uint8).T
    return sizes, continues_word
