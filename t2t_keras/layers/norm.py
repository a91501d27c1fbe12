"""Layer normalisation: Ba et al., 2016."""

from typing import Any

import keras
from keras import ops

from t2t_keras.layers.base import Shape, Tensor, serializable


@serializable
class LayerNorm(keras.layers.Layer):
    """γ·(x - μ)/σ + β over the last axis, in float32, in two passes where Keras's takes three."""

    def __init__(self, epsilon: float = 1e-6, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.epsilon = epsilon

    def build(self, input_shape: Shape) -> None:
        width = input_shape[-1:]
        self.gamma = self.add_weight(shape=width, initializer="ones", name="gamma", autocast=False)
        self.beta = self.add_weight(shape=width, initializer="zeros", name="beta", autocast=False)

    def call(self, x: Tensor) -> Tensor:
        x = ops.cast(x, "float32")
        centred = x - ops.mean(x, axis=-1, keepdims=True)
        variance = ops.mean(ops.square(centred), axis=-1, keepdims=True)
        gamma, beta = ops.cast(self.gamma, "float32"), ops.cast(self.beta, "float32")
        return ops.cast(
            centred * ops.rsqrt(variance + self.epsilon) * gamma + beta, self.compute_dtype
        )
