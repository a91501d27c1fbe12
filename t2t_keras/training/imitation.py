"""Teaches a decoder another's probabilities: Hinton et al., 2015, and Kim and Rush, 2016."""

import dataclasses

import keras
import tensorflow as tf

from t2t_keras.data.batches import Shard
from t2t_keras.layers.dropout import fold
from t2t_keras.models import LanguageModel, Transformer
from t2t_keras.models.weights import named_weights
from t2t_keras.training.loss import at_labels, less_wanted_logits, log_sum_exp


@dataclasses.dataclass(frozen=True)
class Imitation:
    """An Objective. The embeddings and the encoder stay the teacher's, so they run once for both
    decoders and need no gradient. That pays for the teacher's pass."""

    student: Transformer | LanguageModel
    teacher: Transformer | LanguageModel
    share: float  # Of each target. The rest is the label.

    @property
    def weights(self) -> dict[str, keras.Variable]:
        named = named_weights(self.student)
        return {name: weight for name, weight in named.items() if name.startswith("decoder/")}

    def __call__(self, shard: Shard, key: tf.Tensor) -> tf.Tensor:
        student, embedding = self.student, self.student.embedding
        inputs = [embedding(shard.target_ids)]
        if isinstance(student, Transformer):
            memory = student.encoder(embedding(shard.source_ids), shard.source_mask)
            inputs += [memory, shard.source_mask]
        own = student.decoder(*inputs, key=fold(key, 1), training=True)
        own, taught, labels, mask = at_labels(shard, own, self.teacher.decoder(*inputs))

        logits, probs = embedding.logits(own), tf.nn.softmax(embedding.logits(taught))
        total = log_sum_exp(logits)
        from_teacher = total - tf.reduce_sum(probs * logits, axis=1)
        from_labels = less_wanted_logits(total, embedding, own, labels)
        losses = self.share * from_teacher + (1 - self.share) * from_labels
        return tf.reduce_sum(losses * tf.cast(mask, tf.float32))
