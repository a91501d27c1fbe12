"""Implements beam pruning, which drops unpromising beams by comparing those of one sentence."""

import tensorflow as tf

from t2t_keras.search.sentence_search import SHARED_TOKENS


def within_beam_margin(
    ids: tf.Tensor,
    log_probs: tf.Tensor,
    length: tf.Tensor,
    tie: tf.Tensor,
    margin: tf.Tensor | float,
) -> tf.Tensor:
    """Returns which beams [B, K] are within `margin` of the best and unlike any better beam.

    The beams come best first. `tie` [B, 1] is the log-probability at which a beam would now score
    the same as the best finished hypothesis. A beam that ends in the same few tokens as a better
    one is pruned, since it will probably continue in the same way and lose.
    """
    close = log_probs >= tf.maximum(log_probs[:, :1], tie) - margin
    last = tf.gather(ids, tf.maximum(0, length - 1 - tf.range(SHARED_TOKENS)), axis=2)
    alike = tf.reduce_all(tf.equal(tf.expand_dims(last, 2), tf.expand_dims(last, 1)), axis=3)
    ranks = tf.range(tf.shape(ids)[1])
    better = tf.expand_dims(ranks, 0) < tf.expand_dims(ranks, 1)
    return close & ~tf.reduce_any(alike & better, axis=2)
