"""Cross-entropy with label smoothing: section 5.4 of the paper."""

import dataclasses
from typing import Any, Protocol

import keras
import tensorflow as tf

from t2t_keras.config import TrainingConfig
from t2t_keras.data.batches import Shard
from t2t_keras.models import LanguageModel, Transformer
from t2t_keras.models.weights import named_weights


class Objective(Protocol):
    """What a run lowers, and by changing which of its model's weights."""

    @property
    def weights(self) -> dict[str, keras.Variable]: ...

    def __call__(self, shard: Shard, key: tf.Tensor) -> tf.Tensor:
        """The loss, summed over the labels. `key` decides the dropout."""


@dataclasses.dataclass(frozen=True)
class CrossEntropy:
    model: Transformer | LanguageModel
    config: TrainingConfig

    @property
    def weights(self) -> dict[str, keras.Variable]:
        return named_weights(self.model)

    def __call__(self, shard: Shard, key: tf.Tensor) -> tf.Tensor:
        config = self.config
        return summed_loss(self.model, shard, config.label_smoothing, key, config.consistency)


def summed_loss(
    model: Transformer | LanguageModel,
    shard: Shard,
    smoothing: float,
    key: tf.Tensor | None = None,
    consistency: float | None = None,
) -> tf.Tensor:
    """The loss, summed over the labels. A key turns dropout on.

    It is log Σ exp(logits) - (1 - ε)·logit[y] - ε·mean(logits). Logits are linear in the features
    h, so the last two terms are h·((1 - ε)·E[y] + ε·mean(E)), and need no one-hot targets.

    With `consistency`, it is the mean of two passes, as in R-Drop (Liang et al., 2021). Each is
    drawn to the other, held fixed, by that weight of KL(q‖p). This term enters the gradient alone,
    so that the losses of runs with and without it can be compared.
    """
    passes = 2 if consistency else 1
    if consistency:  # Each row draws its own dropout masks.
        shard = Shard(*(tf.concat([array, array], axis=0) for array in shard))
    if isinstance(model, LanguageModel):
        features = model.features(shard.target_ids, key, training=key is not None)
    else:
        source = shard.source_ids, shard.source_mask
        features = model.features(*source, shard.target_ids, key, training=key is not None)
    features, labels, mask = at_labels(shard, features)
    losses = log_sum_exp(model.embedding.logits(features), consistency)
    losses = _less_wanted_logits(losses, model.embedding, features, labels, smoothing)
    return tf.reduce_sum(losses * tf.cast(mask, tf.float32)) / passes


def at_labels(shard: Shard, *features: tf.Tensor) -> list[tf.Tensor]:
    """Each of `features` [B, T, D] as [N, D], then the labels [N] and their mask [N]."""
    flat = [tf.reshape(each, [-1, each.shape[-1]]) for each in features]
    flat += [tf.reshape(shard.labels, [-1]), tf.reshape(shard.label_mask, [-1])]
    if flat[-1].shape[0] is not None:  # XLA needs fixed shapes.
        return flat
    real = tf.where(flat[-1])[:, 0]  # Padding skips the output layer.
    return [tf.gather(each, real) for each in flat]


def _less_wanted_logits(
    losses: tf.Tensor, embedding: Any, features: tf.Tensor, labels: tf.Tensor, smoothing: float
) -> tf.Tensor:
    """`losses` - (1 - ε)·logit[y] - ε·mean(logits)."""

    def wanted(weights: Any) -> tf.Tensor:
        mean = tf.reduce_mean(weights, axis=0) if smoothing else 0.0
        return (1 - smoothing) * tf.gather(weights, labels) + smoothing * mean

    table, bias = embedding._output_layer()
    losses -= tf.reduce_sum(tf.cast(features, tf.float32) * wanted(table), axis=1)
    return losses if bias is None else losses - wanted(bias)


def log_sum_exp(logits: tf.Tensor, consistency: float | None = None) -> Any:
    """From one softmax, which is also its gradient. The stock cross-entropy is not vectorised."""

    @tf.custom_gradient
    def forward(logits: tf.Tensor) -> Any:
        probs = tf.nn.softmax(logits)
        total = tf.reduce_max(logits, axis=1) - tf.math.log(tf.reduce_max(probs, axis=1))
        if consistency:
            return total, lambda upstream: _drawn_together(probs, upstream, consistency)
        return total, lambda upstream: probs * upstream[:, None]

    return forward(logits)


def _drawn_together(probs: tf.Tensor, upstream: tf.Tensor, weight: float) -> tf.Tensor:
    """p + weight·(p - q) for each pass's p and the other's q: p - q is the gradient of KL(q‖p)."""
    passes = tf.reshape(probs, [2, -1, probs.shape[1]])
    scale = tf.reshape(upstream, [2, -1, 1])[0]
    pull = tf.reduce_sum(passes, axis=0) * (weight * scale)
    return tf.reshape(passes * ((1 + 2 * weight) * scale) - pull, tf.shape(probs))
