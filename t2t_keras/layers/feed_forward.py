"""The position-wise feed-forward network: section 3.3 of the paper."""

from typing import Any

import keras
from keras import ops

from t2t_keras.layers.base import Shape, Tensor, serializable
from t2t_keras.layers.linear import Linear


@serializable
class FeedForward(keras.layers.Layer):
    """Equation 2: max(0, xW₁ + b₁)W₂ + b₂."""

    def __init__(self, d_model: int, d_ff: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.inner = keras.layers.Dense(d_ff, dtype=self.dtype_policy, name="inner")
        self.outer = keras.layers.Dense(d_model, dtype=self.dtype_policy, name="outer")

    def build(self, input_shape: Shape) -> None:
        self.inner.build((None, self.outer.units))
        self.outer.build((None, self.inner.units))

    def call(self, x: Tensor) -> Tensor:
        hidden = ops.relu(Linear.of(self.inner)(x))
        return ops.reshape(Linear.of(self.outer)(hidden), ops.shape(x))
