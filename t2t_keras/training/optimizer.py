"""Adam, of section 5.3 of the paper, and Muon, of Jordan et al., 2024."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from t2t_keras.config import TrainingConfig
from t2t_keras.models.weights import kernel_shapes

_MUON_MOMENTUM = 0.95
# The size of a typical Adam update. With it, one rate suits both: Liu et al., 2025.
_ADAM_RMS = 0.2
_LEAST_SIZE = 0.01  # So that a bias of zeros can move.


class Optimizer:
    """Applies gradients that are already summed over the replicas.

    Keras's optimisers do their own all-reduce, after clipping and after checking for overflow, so
    their replicas can disagree about both.

    With `keeps_zero_biases`, a bias of zeros is not trained. A fine-tuned T5 is then still a T5,
    which `transformers` can run.
    """

    def __init__(
        self,
        weights: Mapping[str, keras.Variable],
        config: TrainingConfig,
        keeps_zero_biases: bool = False,
    ) -> None:
        self._weights, self._config, self._keeps_zero_biases = weights, config, keeps_zero_biases
        self._by_shape = _matrices(weights) if config.optimizer == "muon" else {}
        matrices = {name for names in self._by_shape.values() for name in names}
        self._by_adam = [name for name in weights if name not in matrices]
        self.slots = {
            f"{moment}/{name}": tf.Variable(tf.zeros(weight.shape), trainable=False)
            for name, weight in weights.items()
            for moment in (["momentum"] if name in matrices else ["adam_m", "adam_v"])
        }

    def apply(
        self,
        gradients: Sequence[tf.Tensor],
        rate: tf.Tensor,
        step: tf.Tensor,
        only_if: tf.Tensor | None = None,
    ) -> None:
        """Updates this replica's copy of each weight. `step` counts from 1.

        Where `only_if` is false, the same ops run and leave the weights and moments as they are.
        """
        decays = [self._config.adam_beta_1, self._config.adam_beta_2, _MUON_MOMENTUM]
        powers = tf.unstack(tf.pow(decays[:2], tf.cast(step, tf.float32)))
        if only_if is not None:
            gradients = [tf.where(only_if, gradient, 0.0) for gradient in gradients]
            rate, decays = tf.where(only_if, rate, 0.0), tf.unstack(tf.where(only_if, decays, 1.0))
        by_name = dict(zip(self._weights, gradients, strict=True))
        for name, weight in self._weights.items():
            if self._config.weight_decay and name.endswith(("kernel", "table")):
                _subtract(weight.value, rate * self._config.weight_decay * weight.value)
        self._adam(by_name, rate, decays[:2], powers)
        self._muon(by_name, rate, decays[2])

    def _adam(
        self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, betas: Any, powers: Any
    ) -> None:
        for name in self._by_adam:
            tf.raw_ops.ResourceApplyAdam(
                var=self._weights[name].value.handle,
                m=self.slots[f"adam_m/{name}"].handle,
                v=self.slots[f"adam_v/{name}"].handle,
                beta1_power=powers[0],
                beta2_power=powers[1],
                lr=self._rate_of(name, rate),
                beta1=betas[0],
                beta2=betas[1],
                epsilon=self._config.adam_epsilon,
                grad=gradients[name],
            )

    def _rate_of(self, name: str, rate: tf.Tensor) -> tf.Tensor:
        weight = self._weights[name].value
        if self._keeps_zero_biases and name.endswith("/bias"):
            rate = tf.where(tf.reduce_any(tf.not_equal(weight, 0)), rate, 0.0)
        return rate * _size(weight) if self._config.relative_rate else rate

    def _muon(self, gradients: Mapping[str, tf.Tensor], rate: tf.Tensor, decay: Any) -> None:
        for shape, names in self._by_shape.items():
            directions = []
            for name in names:
                slot = self.slots[f"momentum/{name}"]
                momentum = decay * slot + gradients[name]
                tf.raw_ops.AssignVariableOp(resource=slot.handle, value=momentum)
                directions.append(tf.reshape(decay * momentum + gradients[name], shape))
            size = rate * _ADAM_RMS * math.sqrt(max(shape))
            updates = tf.unstack(size * _orthogonalized(tf.stack(directions)))
            for name, update in zip(names, updates, strict=True):
                _subtract(self._weights[name].value, tf.reshape(update, self._weights[name].shape))


def _size(weight: tf.Variable) -> tf.Tensor:
    return tf.maximum(_LEAST_SIZE, tf.sqrt(2 * tf.nn.l2_loss(weight) / weight.shape.num_elements()))


def _matrices(weights: Mapping[str, keras.Variable]) -> dict[tuple[int, int], list[str]]:
    """Groups the dense kernels' names by [inputs, outputs], so that Muon can batch each group."""
    names: dict[tuple[int, int], list[str]] = {}
    for name, shape in kernel_shapes(weights).items():
        names.setdefault(shape, []).append(name)
    return names


def _orthogonalized(x: tf.Tensor) -> tf.Tensor:
    """Brings the singular values of matrices [N, rows, columns] near 1, by Newton-Schulz."""
    if x.shape[1] > x.shape[2]:
        return tf.linalg.matrix_transpose(_orthogonalized(tf.linalg.matrix_transpose(x)))
    x = tf.math.l2_normalize(x, axis=[1, 2], epsilon=1e-24)
    for _ in range(5):  # Jordan's count and coefficients, which trade exactness for speed.
        gram = tf.matmul(x, x, transpose_b=True)
        x = 3.4445 * x + (2.0315 * (gram @ gram) - 4.775 * gram) @ x
    return x


def _subtract(variable: tf.Variable, amount: tf.Tensor) -> None:
    """Subtracts from this replica's copy alone, where `assign_sub` would merge the replicas."""
    tf.raw_ops.AssignSubVariableOp(resource=variable.handle, value=amount)
