"""Defines the KV cache: the keys and values that attention reuses between decoding steps."""

from typing import NamedTuple

from keras import ops

from t2t_keras.layers.base import Tensor
from t2t_keras.layers.linear import Linear


class KeyValues(NamedTuple):
    keys: Tensor  # [B, H, L, d_k]
    values: Tensor  # [B, H, L, d_v]


class BlockCache(NamedTuple):
    """Holds the KV cache that one block's self-attention reuses from earlier decoding steps."""

    recent: KeyValues | None = None  # The latest tokens, to which a step appends.
    settled: KeyValues | None = None  # The tokens before those, which a step only reads.
    fused: Linear | None = None  # The block's `fused_projection()`, made once for all steps.
    in_place: KeyValues | None = None  # Or else a cache of fixed size, which the caller writes.


NO_CACHE = BlockCache()


def empty_cache(like: KeyValues) -> KeyValues:
    """Returns a KV cache of length 0, avoiding `:0`, which LiteRT's fast kernels read as `:`."""
    shapes = [(batch, heads, 0, width) for batch, heads, _, width in map(ops.shape, like)]
    return KeyValues(*(ops.zeros(shape, like.keys.dtype) for shape in shapes))


def write_cache(cache: KeyValues, new: KeyValues) -> KeyValues:
    """Appends `new` to the KV cache.

    No other function writes to the cache. It uses concatenation, which both TensorFlow Serving and
    TFLite support.
    """
    return KeyValues(
        ops.concatenate([cache.keys, new.keys], axis=2),
        ops.concatenate([cache.values, new.values], axis=2),
    )
