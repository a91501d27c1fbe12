"""Cross-entropy with label smoothing: section 5.4 of the paper."""

import tensorflow as tf

from t2t_keras.data.batches import Shard
from t2t_keras.models import Transformer


def summed_losses(
    model: Transformer, shard: Shard, smoothing: float, key: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """The smoothed and the plain loss, summed over the labels. A key turns dropout on.

    Smoothing adds ε·(logit[y] - mean(logits)) to the plain loss. Logits are linear in the
    features h, so that is ε·h·(E[y] - mean(E)): no one-hot targets, no second pass over logits.
    """
    features = model.features(
        shard.source_ids, shard.source_mask, shard.target_ids, key=key, training=key is not None
    )
    features = tf.reshape(features, [-1, features.shape[-1]])
    labels, mask = tf.reshape(shard.labels, [-1]), tf.reshape(shard.label_mask, [-1])

    embedding = model.embedding
    plain = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, embedding.logits(features))
    direction = embedding.rows(labels) - tf.reduce_mean(embedding.table, axis=0)
    smoothed = plain + smoothing * tf.reduce_sum(tf.cast(features, tf.float32) * direction, axis=1)
    weights = tf.cast(mask, tf.float32)
    return tf.reduce_sum(smoothed * weights), tf.reduce_sum(plain * weights)
