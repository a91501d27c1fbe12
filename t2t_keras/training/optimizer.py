"""Adam: section 5.3 of the paper."""

from collections.abc import Mapping, Sequence

import keras
import tensorflow as tf

from t2t_keras.config import TrainingConfig


class Adam:
    """Applies gradients that are already summed over the replicas, in one fused op per weight.

    Keras's optimiser does its own all-reduce, after clipping and after checking for overflow, so
    its replicas can disagree about both.
    """

    def __init__(self, weights: Mapping[str, keras.Variable], config: TrainingConfig) -> None:
        self._weights, self._config = weights, config
        self.slots = {
            f"{moment}/{name}": tf.Variable(tf.zeros(weight.shape), trainable=False)
            for name, weight in weights.items()
            for moment in ("adam_m", "adam_v")
        }

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor, step: tf.Tensor) -> None:
        """Updates this replica's copy of each weight. `step` counts from 1."""
        beta_1, beta_2 = self._config.adam_beta_1, self._config.adam_beta_2
        powers = tf.unstack(tf.pow([beta_1, beta_2], tf.cast(step, tf.float32)))
        for (name, weight), gradient in zip(self._weights.items(), gradients, strict=True):
            if self._config.weight_decay and name.endswith(("kernel", "table")):
                shrinkage = rate * self._config.weight_decay * weight.value
                tf.raw_ops.AssignSubVariableOp(resource=weight.value.handle, value=shrinkage)
            tf.raw_ops.ResourceApplyAdam(
                var=weight.value.handle,
                m=self.slots[f"adam_m/{name}"].handle,
                v=self.slots[f"adam_v/{name}"].handle,
                beta1_power=powers[0],
                beta2_power=powers[1],
                lr=rate,
                beta1=beta_1,
                beta2=beta_2,
                epsilon=self._config.adam_epsilon,
                grad=gradient,
            )
