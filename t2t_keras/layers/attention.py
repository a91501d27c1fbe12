"""Multi-head attention: section 3.2 of the paper."""

import math

import keras
from keras import ops

from t2t_keras.layers.base import Tensor, serializable
from t2t_keras.layers.cache import KeyValues, write_cache
from t2t_keras.layers.linear import Linear


def scaled_dot_product_attention(queries: Tensor, seen: KeyValues, bias: Tensor) -> Tensor:
    """Equation 1, softmax(QKᵀ/√d_k)·V, for queries [B, H, Q, d_k]."""
    keys, values = seen
    scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))
    weights = ops.softmax(scores * (1 / math.sqrt(queries.shape[-1])) + bias)
    return ops.matmul(weights, values)


@serializable
class Attention(keras.layers.MultiHeadAttention):
    """Keras's multi-head attention, with methods that let keys and values be kept and reused.

    Called as a layer it is the stock one, which projects the keys anew each time. The blocks use
    `attend` and `attend_to_self`, which give the same results from the same weights, for a
    layer with biases and without dropout.
    """

    def remember(self, memory: Tensor) -> KeyValues:
        """The keys and values of `memory` [B, S, D]."""
        keys, values = Linear.of(self.key_dense)(memory), Linear.of(self.value_dense)(memory)
        return KeyValues(self._split_heads(keys, memory), self._split_heads(values, memory))

    def attend(self, x: Tensor, memory: KeyValues, bias: Tensor) -> Tensor:
        """What each position of `x` [B, Q, D] draws from `memory`."""
        queries = self._split_heads(Linear.of(self.query_dense)(x), x)
        return self._join_heads(scaled_dot_product_attention(queries, memory, bias), x)

    def attend_to_self(
        self, x: Tensor, bias: Tensor, past: KeyValues | None = None, fused: Linear | None = None
    ) -> tuple[Tensor, KeyValues]:
        """What each position of `x` draws from `past` and `x`, and the keys and values of both.

        A decoding loop passes `fused_projection()` in, so as not to rebuild it at every step.
        """
        width = self.num_heads * self.key_dim
        projected = ops.split((fused or self.fused_projection())(x), [width, 2 * width], axis=1)
        queries, keys, values = (self._split_heads(part, x) for part in projected)
        seen = write_cache(past, KeyValues(keys, values)) if past else KeyValues(keys, values)
        return self._join_heads(scaled_dot_product_attention(queries, seen, bias), x), seen

    def fused_projection(self) -> Linear:
        """The query, key and value projections as one product."""
        return Linear.of(self.query_dense, self.key_dense, self.value_dense)

    def _split_heads(self, flat: Tensor, like: Tensor) -> Tensor:
        """[B·L, H·d] to [B, H, L, d], with the B and L of `like`."""
        batch, length, _ = ops.shape(like)
        heads = ops.reshape(flat, (batch, length, self.num_heads, flat.shape[1] // self.num_heads))
        return ops.transpose(heads, (0, 2, 1, 3))

    def _join_heads(self, heads: Tensor, like: Tensor) -> Tensor:
        """Concat(head_1, ..., head_h)·Wᴼ, in the shape of `like`."""
        joined = Linear.of(self.output_dense)(ops.transpose(heads, (0, 2, 1, 3)))
        return ops.reshape(joined, ops.shape(like))
