"""Implements additive and unscaled dot-product attention, which section 3.2.1 mentions."""

from typing import Any

import keras
from keras import ops

from t2t_keras.layers.attention import Attention
from t2t_keras.layers.base import Tensor, serializable
from t2t_keras.layers.layouts import WHOLE
from t2t_keras.layers.linear import Linear
from t2t_keras.layers.masks import visibility_bias


class _OtherScores(Attention):
    """Overrides Keras's `call`, which would ignore `scores` and use scaled dot products."""

    def call(
        self,
        query: Tensor,
        value: Tensor,
        key: Tensor | None = None,
        query_mask: Tensor | None = None,
        value_mask: Tensor | None = None,
        key_mask: Tensor | None = None,
        attention_mask: Tensor | None = None,
        return_attention_scores: bool = False,
        training: bool | None = None,
        use_causal_mask: bool = False,
    ) -> Tensor:
        visible = ops.ones((ops.shape(query)[0], ops.shape(query)[1], ops.shape(value)[1]))
        visible = ops.tril(visible) if use_causal_mask else visible
        for mask, axis in ((query_mask, 2), (value_mask, 1), (key_mask, 1)):
            if mask is not None:
                visible *= ops.expand_dims(ops.cast(mask, visible.dtype), axis)
        bias = visibility_bias(visible, self.compute_dtype)
        if attention_mask is not None:  # [Q, L], [B, Q, L] or [B, H, Q, L].
            own = visibility_bias(attention_mask, self.compute_dtype)
            bias = ops.minimum(bias, own if len(own.shape) == 4 else ops.squeeze(own, 1))

        def heads(dense: keras.layers.Layer, x: Tensor) -> Tensor:
            return self._heads(Linear.of(dense)(x), x, WHOLE.queries)

        keys = heads(self.key_dense, value if key is None else key)
        shares = self._attention_weights(heads(self.query_dense, query), keys, bias)
        output = self._join_heads(ops.matmul(shares, heads(self.value_dense, value)), query, WHOLE)
        return (output, shares) if return_attention_scores else output


@serializable
class DotProductAttention(_OtherScores):
    """Scores a query against a key as q·k, without dividing by √d_k, as T5 does."""

    def _scaled(self, products: Tensor) -> Tensor:
        return products


@serializable
class AdditiveAttention(_OtherScores):
    """Scores a query against a key as vᵀ·tanh(q + k), with a v per head (Bahdanau et al., 2014).

    It holds d_k numbers for every pair of a query and a key, where a dot product holds one.
    """

    def build(self, query_shape: Any, value_shape: Any, key_shape: Any = None) -> None:
        super().build(query_shape, value_shape, key_shape)
        self.v = self.add_weight(
            shape=(self.num_heads, self.key_dim),
            initializer=keras.initializers.RandomNormal(stddev=self.key_dim**-0.5),
            name="v",
        )

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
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
