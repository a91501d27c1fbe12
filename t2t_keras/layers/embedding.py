"""Embeddings, which are also the output layer: section 3.4 of the paper."""

import math
from typing import Any

import keras
from keras import ops

from t2t_keras.layers.base import Shape, Tensor, serializable


@serializable
class TiedEmbedding(keras.layers.Layer):
    """One [V, D] table: ids to vectors scaled by √D, and vectors back to logits."""

    def __init__(self, vocab_size: int, d_model: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocab_size = vocab_size
        self.d_model = d_model

    def build(self, input_shape: Shape) -> None:
        self.table = self.add_weight(
            shape=(self.vocab_size, self.d_model),
            initializer=keras.initializers.RandomNormal(stddev=self.d_model**-0.5),
            name="table",
            autocast=False,  # A lookup casts its few rows, not the table.
        )

    def call(self, ids: Tensor) -> Tensor:
        return ops.cast(self.rows(ids) * math.sqrt(self.d_model), self.compute_dtype)

    def rows(self, ids: Tensor) -> Tensor:
        flat = ops.reshape(ops.cast(ids, "int32"), (-1,))  # As TFLite's int8 lookup needs them.
        return ops.reshape(ops.take(self.table, flat, axis=0), (*ops.shape(ids), self.d_model))

    def logits(self, x: Tensor) -> Tensor:
        """[..., D] to float32 [..., V]."""
        table = ops.cast(self.table, self.compute_dtype)
        flat = ops.matmul(ops.reshape(x, (-1, self.d_model)), ops.transpose(table))
        return ops.reshape(ops.cast(flat, "float32"), (*ops.shape(x)[:-1], self.vocab_size))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape, self.d_model)
