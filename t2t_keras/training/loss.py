"""Cross-entropy with label smoothing: section 5.4 of the paper."""

import tensorflow as tf

from t2t_keras.data.batches import Shard
from t2t_keras.models import LanguageModel, Transformer


def summed_losses(
    model: Transformer | LanguageModel, shard: Shard, smoothing: float, key: tf.Tensor | None = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """The smoothed and the plain loss, summed over the labels. A key turns dropout on.

    Smoothing adds ε·(logit[y] - mean(logits)) to the plain loss. Logits are linear in the
    features h, so that is ε·h·(E[y] - mean(E)): no one-hot targets, no second pass over logits.
    """
    source = () if model.config.is_language_model else (shard.source_ids, shard.source_mask)
    features = model.features(*source, shard.target_ids, key=key, training=key is not None)
    features = tf.reshape(features, [-1, features.shape[-1]])
    labels, mask = tf.reshape(shard.labels, [-1]), tf.reshape(shard.label_mask, [-1])

    plain = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model.embedding.logits(features))
    table, bias = model.embedding._output_layer()
    direction = tf.gather(table, labels) - tf.reduce_mean(table, axis=0)
    lead = tf.reduce_sum(tf.cast(features, tf.float32) * direction, axis=1)
    if bias is not None:
        lead += tf.gather(bias, labels) - tf.reduce_mean(bias)
    weights = tf.cast(mask, tf.float32)
    smoothed = plain + smoothing * lead if smoothing else plain
    return tf.reduce_sum(smoothed * weights), tf.reduce_sum(plain * weights)
