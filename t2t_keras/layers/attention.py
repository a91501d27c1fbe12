"""Multi-head attention: section 3.2 of the paper."""

import math
from collections.abc import Callable

import keras
from keras import ops

from t2t_keras.layers.base import Tensor, serializable
from t2t_keras.layers.cache import KeyValues, write_cache
from t2t_keras.layers.layouts import WHOLE, Layout
from t2t_keras.layers.linear import Linear


@serializable
class Attention(keras.layers.MultiHeadAttention):
    """Keras's multi-head attention, with methods that let keys and values be kept and reused.

    Called as a layer it is the stock one, which projects the keys anew each time. The blocks use
    `attend` and `attend_to_self`, which give the same results from the same weights, for a
    layer with biases and without dropout.
    """

    _observer: Callable[[Tensor], None] | None = None  # It is shown the weights, to draw them.

    def _attention(self, queries: Tensor, seen: KeyValues, bias: Tensor) -> Tensor:
        """Equation 1, softmax(QKᵀ/√d_k)·V, for queries [B, H, Q, d_k]."""
        weights = ops.softmax(self._scores(queries, seen.keys) + bias)
        if self._observer:
            self._observer(weights)
        return ops.matmul(weights, seen.values)

    def _scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        scores = ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2)))
        return scores * (1 / math.sqrt(self.key_dim))

    def remember(self, memory: Tensor) -> KeyValues:
        """The keys and values of `memory` [B, S, D]."""
        projected = (Linear.of(dense)(memory) for dense in (self.key_dense, self.value_dense))
        return KeyValues(*(self._split_heads(_rows(flat, memory)) for flat in projected))

    def attend(self, x: Tensor, memory: KeyValues, bias: Tensor, layout: Layout = WHOLE) -> Tensor:
        """What each position of `x` [B, Q, D] draws from `memory`."""
        queries = self._split_heads(layout.queries(_rows(Linear.of(self.query_dense)(x), x)))
        return self._join_heads(self._attention(queries, memory, bias), x, layout)

    def attend_to_self(
        self,
        x: Tensor,
        bias: Tensor,
        past: KeyValues | None = None,
        fused: Linear | None = None,
        layout: Layout = WHOLE,
    ) -> tuple[Tensor, KeyValues]:
        """What each position of `x` draws from `past` and `x`, and the keys and values of both.

        A decoding loop passes `fused_projection()` in, so as not to rebuild it at every step.
        """
        width = self.num_heads * self.key_dim
        projected = ops.split((fused or self.fused_projection())(x), [width, 2 * width], axis=1)
        queries, keys, values = (_rows(flat, x) for flat in projected)
        queries = self._split_heads(layout.queries(queries))
        seen = KeyValues(*(self._split_heads(layout.keys(part)) for part in (keys, values)))
        seen = write_cache(past, seen) if past else seen
        return self._join_heads(self._attention(queries, seen, bias), x, layout), seen

    def fused_projection(self) -> Linear:
        """The query, key and value projections as one product."""
        return Linear.of(self.query_dense, self.key_dense, self.value_dense)

    def _split_heads(self, x: Tensor) -> Tensor:
        """[B, L, H·d] to [B, H, L, d]."""
        heads = ops.reshape(x, (*ops.shape(x)[:2], self.num_heads, x.shape[2] // self.num_heads))
        return ops.transpose(heads, (0, 2, 1, 3))

    def _join_heads(self, heads: Tensor, like: Tensor, layout: Layout) -> Tensor:
        """Concat(head_1, ..., head_h)·Wᴼ, in the shape of `like`."""
        groups, _, length, _ = ops.shape(heads)
        shape = (groups, length, self.num_heads * self.value_dim)
        joined = layout.restored(ops.reshape(ops.transpose(heads, (0, 2, 1, 3)), shape))
        return ops.reshape(Linear.of(self.output_dense)(joined), ops.shape(like))


def _rows(flat: Tensor, like: Tensor) -> Tensor:
    """[B·L, width] to [B, L, width], with the B and L of `like`."""
    return ops.reshape(flat, (*ops.shape(like)[:2], flat.shape[1]))
