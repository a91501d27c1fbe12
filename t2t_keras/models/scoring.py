"""Computes the log-probabilities of given targets, by teacher forcing."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.models.ensemble import Ensemble


class Scored(NamedTuple):
    log_probs: tf.Tensor  # [B, T]: each target token's, given the tokens before it.
    distributions: tf.Tensor  # [B, T, V]: the log-probabilities of the whole vocabulary.
    features: tf.Tensor  # [B, T, D]: the input of the output layer.


def score_targets(
    trained: Trained,
    target_ids: tf.Tensor,
    source: Sequence[tf.Tensor] = (),
    first: tf.Tensor | int = 0,
    output_layer: Callable[[tf.Tensor], tf.Tensor] | None = None,
) -> Scored:
    """Scores `target_ids` [B, T] in one pass, from position `first` on.

    The targets have no start token and are padded on the right. A translator's `source` is the
    source ids and their mask, each [B, S]. These hold any forced token, which is not scored.
    If given, `output_layer` replaces a single model's own.
    """
    _, tokenizer, model = trained
    if isinstance(model, Ensemble):
        own = [score_targets(member, target_ids, source, first) for member in model.members]
        *each, features = zip(*own, strict=True)
        means = (tf.reduce_logsumexp(parts, 0) - math.log(len(own)) for parts in each)
        return Scored._make((*means, features[0]))
    batch, length = tf.unstack(tf.shape(target_ids))
    given, forced = [tf.fill([batch, 1], tokenizer.start_id)], int(tokenizer.forces_first_token)
    if forced:
        given.append(source[0][:, :1])
    read = tf.concat([*given, target_ids], axis=1)[:, : length + forced]
    features = model.features(*(each[:, forced:] for each in source), read)[:, first + forced :]
    distributions = tf.nn.log_softmax((output_layer or model.embedding.logits)(features))
    log_probs = tf.gather(distributions, target_ids[:, first:], batch_dims=2)
    return Scored(log_probs, distributions, features)
