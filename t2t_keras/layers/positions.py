"""Positional encoding: section 3.5 of the paper."""

from typing import Any

import keras
import numpy as np
from keras import ops

from t2t_keras.layers.base import Shape, Tensor, serializable


@serializable
class Sinusoids(keras.layers.Layer):
    """Positions [...] to [..., D]: at pos/10000^(2i/D), a sine in 2i and a cosine in 2i + 1."""

    def __init__(self, d_model: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.d_model = d_model
        self.built = True

    def call(self, positions: Tensor) -> Tensor:
        dimensions = np.arange(self.d_model)
        frequencies = (10_000.0 ** -(dimensions // 2 * 2 / self.d_model)).astype("float32")
        angles = ops.expand_dims(ops.cast(positions, "float32"), -1) * frequencies
        encoding = ops.where(dimensions % 2 == 0, ops.sin(angles), ops.cos(angles))
        return ops.cast(encoding, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.d_model)
