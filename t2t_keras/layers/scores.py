"""Other ways to score a query against a key: section 3.2.1 of the paper names both."""

from typing import Any

import keras
from keras import ops

from t2t_keras.layers.attention import Attention
from t2t_keras.layers.base import Tensor


class DotProductAttention(Attention):
    """q·k, not divided by √d_k, as in T5."""

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        return ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))


class AdditiveAttention(Attention):
    """vᵀ·tanh(q + k), with one v for each head: Bahdanau et al., 2014.

    It holds d_k numbers for every pair of a query and a key, where a dot product holds one.
    """

    def build(self, *shapes: Any) -> None:
        super().build(*shapes)
        self.v = self.add_weight(
            shape=(self.num_heads, self.key_dim),
            initializer=keras.initializers.RandomNormal(stddev=self.key_dim**-0.5),
            name="v",
        )

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        batch, _, count, _ = ops.shape(queries)
        # Heads join the batch, since TFLite broadcasts over four axes at most.
        queries = ops.reshape(queries, (batch * self.num_heads, count, 1, self.key_dim))
        keys = ops.reshape(keys, (batch * self.num_heads, 1, -1, self.key_dim))
        hidden = ops.reshape(ops.tanh(queries + keys), (batch, self.num_heads, -1, self.key_dim))
        v = ops.reshape(ops.cast(self.v, hidden.dtype), (1, self.num_heads, self.key_dim, 1))
        return ops.reshape(ops.matmul(hidden, v), (batch, self.num_heads, count, -1))


ATTENTIONS: dict[str, type[Attention]] = {
    "scaled_dot_product": Attention,
    "dot_product": DotProductAttention,
    "additive": AdditiveAttention,
}
