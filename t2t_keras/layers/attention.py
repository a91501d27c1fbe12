"""Implements multi-head attention, from section 3.2 of the paper."""

import contextlib
import contextvars
import functools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
from keras import ops

from t2t_keras.errors import UserError
from t2t_keras.layers.base import Tensor, serializable, xla_ops
from t2t_keras.layers.cache import NO_CACHE, BlockCache, KeyValues, write_cache
from t2t_keras.layers.layouts import WHOLE, Layout, TimeMajor
from t2t_keras.layers.linear import Linear, as_rows, shaped_like
from t2t_keras.layers.softmax import softmax

# Options of the stock layer that only its own `call` follows, and their values when unused.
_STOCK_ONLY: dict[str, Any] = {
    "dropout": (0,),
    "output_shape": (None,),
    "attention_axes": (None, (1,)),
    "sliding_window": (None,),
    "use_gate": (None, False),
}
# For each `record_attention` of this thread, the layers that it watches and their weights so far.
_RECORDINGS = contextvars.ContextVar[tuple[tuple[Any, Any], ...]]("recordings", default=())


@serializable
class Attention(keras.layers.MultiHeadAttention):
    """Extends Keras's multi-head attention with methods that read and write a KV cache.

    Called as a layer it is the stock one, which projects the keys anew each time. The blocks use
    `attend` and `attend_to_self`, which give the same results from the same weights, and refuse
    the stock options that they lack.
    """

    def _attention(self, queries: Tensor, seen: KeyValues, bias: Tensor) -> Tensor:
        """Computes equation 1, softmax(QKᵀ/√d_k)·V, for queries [B, H, Q, d_k]."""
        keys, values = seen
        return _weighted_sum(self._attention_weights(queries, keys, bias), values)

    def _attention_weights(self, queries: Tensor, keys: Tensor, bias: Tensor) -> Tensor:
        scores = self.scores(queries, keys)
        # oneDNN fuses a plain sum into the product, and in bfloat16 on AMX that gives every query
        # the first one's bias. This difference rounds alike, and is left alone.
        is_at_risk = self.compute_dtype == "bfloat16"
        weights = softmax(scores - bias * -1 if is_at_risk else scores + bias)
        for watched, recorded in _RECORDINGS.get():
            if self in watched:
                recorded.append(weights)
        return weights

    def _attention_in_two(
        self, queries: Tensor, first: KeyValues, second: KeyValues, bias: Tensor
    ) -> Tensor:
        """Attends over two parts of a KV cache, joining their scores to avoid copying the keys."""
        scores = [self.scores(queries, part.keys) for part in (first, second)]
        weights, middle = ops.softmax(ops.concatenate(scores, 3) + bias), ops.shape(first.keys)[2]
        heads = ops.matmul(weights[:, :, :, :middle], first.values)
        return heads + ops.matmul(weights[:, :, :, middle:], second.values)

    def _attention_in_place(
        self,
        queries: Tensor,
        new: KeyValues,
        cache: KeyValues,
        bias: Tensor,
        group: Callable[[Tensor], Tensor],
    ) -> Tensor:
        """Attends from `queries` [N, H, d] to each one's own `new` token, and then to `cache`."""
        own_scores = group(self._paired_scores(queries, new.keys))
        scores = ops.concatenate([own_scores, self.scores(group(queries), cache.keys)], 3)
        weights = softmax(scores + bias)
        return weights[:, :, :, :1] * group(new.values) + _weighted_sum(
            weights[:, :, :, 1:], cache.values
        )

    def _paired_scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Scores each query [N, H, d] against the key in the same row, giving [N, H, 1]."""
        if type(self).scores is Attention.scores:  # This spares N · H tiny matrix products.
            return self._scaled(ops.sum(queries * keys, axis=2, keepdims=True))
        scores = self.scores(ops.expand_dims(queries, 2), ops.expand_dims(keys, 2))
        return ops.reshape(scores, (-1, self.num_heads, 1))

    def scores(self, queries: Tensor, keys: Tensor) -> Tensor:
        """Returns the attention scores QKᵀ/√d_k, [B, H, Q, L]. Subclasses override this method.

        The queries are [B, H, Q, d_k] and the keys are [B, H, L, d_k].
        """
        if _is_one_row(queries):
            return self._scaled(ops.expand_dims(ops.sum(queries * keys, axis=3), 2))
        return self._scaled(ops.matmul(queries, ops.transpose(keys, (0, 1, 3, 2))))

    def _scaled(self, products: Tensor) -> Tensor:
        return products * (1 / math.sqrt(self.key_dim))

    def project_memory(self, memory: Tensor, layout: Layout = WHOLE) -> KeyValues:
        """Projects the encoder's output `memory` [B, S, D] to cross-attention's keys and values."""
        projected = _project_apart(memory, self.key_dense, self.value_dense)
        return KeyValues(*(self._heads(flat, memory, layout.keys) for flat in projected))

    def attend(self, x: Tensor, memory: KeyValues, bias: Tensor, layout: Layout = WHOLE) -> Tensor:
        """Computes cross-attention from each position of `x` [B, Q, D] to `memory`."""
        [projected] = _project_apart(x, self.query_dense)
        queries = self._heads(projected, x, layout.queries)
        return self._join_heads(self._attention(queries, memory, bias), x, layout)

    def attend_to_self(
        self,
        x: Tensor,
        bias: Tensor,
        layout: Layout = WHOLE,
        cache: BlockCache = NO_CACHE,
    ) -> tuple[Tensor, KeyValues]:
        """Attends from `x` to the KV cache and to `x`, and also returns the extended cache.

        For a cache that is kept in place, it returns only the keys and values of `x`, as [N, H, d].
        """
        past, settled, fused, in_place = cache
        width = self.num_heads * self.key_dim
        cuts = 3 if self.key_dim == self.value_dim else [width, 2 * width]  # LiteRT's fast split.
        if isinstance(layout, TimeMajor):  # Splitting one product would copy each part.
            projected = _project_apart(x, self.query_dense, self.key_dense, self.value_dense)
        else:
            projected = ops.split((fused or self.fused_projection())(x), cuts, axis=1)
        queries, keys, values = map(self._by_head, projected)
        queries, new = layout.placed(queries), KeyValues(layout.placed(keys), values)
        if in_place:
            group = functools.partial(layout.queries, like=x)
            heads = self._attention_in_place(queries, new, in_place, bias, group)
            return self._join_heads(heads, x, layout), new
        queries = layout.queries(queries, x)
        seen = KeyValues(*(layout.keys(each, x) for each in new))
        seen = write_cache(past, seen) if past else seen
        if settled:
            heads = self._attention_in_two(queries, settled, seen, bias)
        else:
            heads = self._attention(queries, seen, bias)
        return self._join_heads(heads, x, layout), seen

    def fused_projection(self) -> Linear:
        """Returns the query, key and value projections fused into one matrix product."""
        return Linear.of(self.query_dense, self.key_dense, self.value_dense)

    def _heads(self, flat: Tensor, like: Tensor, grouped: Callable[..., Tensor]) -> Tensor:
        """Splits projections [tokens, H·d] into heads, grouped as [groups, H, length, d]."""
        return grouped(self._by_head(flat), like)

    def _by_head(self, flat: Tensor) -> Tensor:
        return ops.reshape(flat, (-1, self.num_heads, flat.shape[1] // self.num_heads))

    def _join_heads(self, heads: Tensor, like: Tensor, layout: Layout) -> Tensor:
        """Computes Concat(head_1, ..., head_h)·Wᴼ, in the shape of `like`."""
        self._refuse_stock_options()
        joined = layout.restored(heads)
        return shaped_like(Linear.of(self.output_dense, input_axes=2)(joined), like)

    def _refuse_stock_options(self) -> None:
        config = self.get_config()
        for name, unused in _STOCK_ONLY.items():
            if config.get(name) not in unused:
                raise UserError(
                    f"{name}={config[name]} works only when a plain Attention is called as a "
                    "layer; leave it out"
                )


def _is_one_row(x: Tensor) -> bool:
    """Returns whether `x` [B, H, Q, ·] is one query's, as in greedy search.

    LiteRT packs an operand of each matrix product. For one row, multiplying and summing is faster.
    """
    return bool(x.shape[2] == 1 and keras.backend.standardize_dtype(x.dtype) == "float32")


def _weighted_sum(weights: Tensor, values: Tensor) -> Tensor:
    """Multiplies attention weights [B, H, Q, L] by values [B, H, L, d_v]."""
    if _is_one_row(weights):
        return ops.sum(ops.transpose(weights, (0, 1, 3, 2)) * values, axis=2, keepdims=True)
    return ops.matmul(weights, values)


def _project_apart(x: Tensor, *layers: keras.layers.Layer) -> list[Tensor]:
    """Takes one product for each dense layer, which XLA must not merge and then split again."""
    xla = xla_ops()
    linears = map(Linear.of, layers)
    if xla:
        x = as_rows(x, x.shape[-1])
        return [each.updated(xla.project(x, each.kernel, each.bias), x) for each in linears]
    return [linear(x) for linear in linears]


@contextlib.contextmanager
def record_attention(layers: Iterable[Attention]) -> Iterator[list[Tensor]]:
    """Yields a list that collects the attention weights [groups, H, Q, L] of `layers`."""
    seen: list[Tensor] = []
    before = _RECORDINGS.set((*_RECORDINGS.get(), (list(layers), seen)))
    try:
        yield seen
    finally:
        _RECORDINGS.reset(before)
