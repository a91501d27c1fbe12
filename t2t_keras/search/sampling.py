"""Draws one token: greedily, or with a temperature, top-k and top-p (Holtzman et al., 2020)."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf


def sample(
    logits: tf.Tensor,
    banned_ids: Sequence[int],
    draw: tf.Tensor,
    temperature: tf.Tensor,
    top_k: tf.Tensor,
    top_p: tf.Tensor,
) -> tf.Tensor:
    """The token [1] on which `draw`, from 0 to 1, falls, for one position's `logits` [..., V].

    A temperature of 0 takes the likeliest token, and a `top_k` of 0 sets no limit.
    """
    size = logits.shape[-1]
    allowed = ~np.isin(np.arange(size), banned_ids)
    count = int(allowed.sum())
    kept = tf.where(temperature > 0, tf.where(top_k > 0, tf.minimum(top_k, count), count), 1)
    logits, tokens = tf.math.top_k(tf.where(allowed, tf.reshape(logits, [size]), -1e30), kept)
    probs = tf.nn.softmax((logits - logits[0]) / tf.maximum(temperature, 1e-6))
    nucleus = tf.cast(tf.cumsum(probs, exclusive=True) < top_p, tf.float32)
    totals = tf.cumsum(probs * nucleus)
    passed = tf.reduce_sum(tf.cast(totals < draw * tf.reduce_max(totals), tf.int32))
    return tf.gather(tokens, tf.reshape(passed, [1]))
