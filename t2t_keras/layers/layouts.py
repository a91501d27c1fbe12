"""How self-attention groups a batch's tokens. Restricted attention is section 4 of the paper."""

from keras import ops

from t2t_keras.layers.base import Tensor


class Layout:
    """Each sentence is one group, so every query meets every key."""

    def queries(self, x: Tensor) -> Tensor:
        """[B, L, width] to [groups, Q, width]."""
        return x

    def keys(self, x: Tensor) -> Tensor:
        """[B, L, width] to what each group's queries may look at."""
        return x

    def restored(self, grouped: Tensor) -> Tensor:
        """The inverse of `queries`."""
        return grouped

    def restored_keys(self, heads: Tensor) -> Tensor:
        """The inverse of `keys`, for [groups, H, L, d]."""
        return heads

    def over_memory(self) -> "Layout":
        """The layout of the same queries when they look at the encoder's output."""
        return self

    def distances(self, length: Tensor) -> Tensor:
        """[1, Q, L]: how far each of a group's keys comes after each of its queries."""
        positions = ops.arange(length, dtype="int32")
        return ops.reshape(positions, (1, 1, -1)) - ops.reshape(positions, (1, -1, 1))


class Neighbourhoods(Layout):
    """Blocks of `radius` queries, each with the keys of its own block and of those beside it.

    That holds all that a query may see, at a cost that is linear in the length. Masked attention
    needs no keys from the next block.
    """

    def __init__(self, like: Tensor, radius: int, masked: bool) -> None:
        self._batch, self._length = ops.shape(like)[:2]
        is_known = isinstance(self._length, int)
        self._size = min(radius, self._length) if is_known else ops.minimum(radius, self._length)
        self._count = (self._length + self._size - 1) // self._size
        self._span = 2 if masked else 3

    def queries(self, x: Tensor) -> Tensor:
        return ops.reshape(self._padded(x, 0, 0), (-1, self._size, x.shape[2]))

    def keys(self, x: Tensor) -> Tensor:
        padded = self._padded(x, before=1, after=self._span - 2)
        blocks = ops.reshape(padded, (self._batch, -1, self._size, x.shape[2]))
        beside = [blocks[:, shift : shift + self._count] for shift in range(self._span)]
        return ops.reshape(ops.concatenate(beside, 2), (-1, self._span * self._size, x.shape[2]))

    def restored(self, grouped: Tensor) -> Tensor:
        return ops.reshape(grouped, (self._batch, -1, grouped.shape[2]))[:, : self._length]

    def restored_keys(self, heads: Tensor) -> Tensor:
        own = ops.transpose(heads[:, :, self._size : 2 * self._size], (0, 2, 1, 3))
        whole = ops.reshape(own, (self._batch, -1, heads.shape[1], heads.shape[3]))
        return ops.transpose(whole[:, : self._length], (0, 2, 1, 3))

    def over_memory(self) -> Layout:
        return WHOLE

    def distances(self, length: Tensor) -> Tensor:
        keys = ops.arange(self._span * self._size, dtype="int32") - self._size
        queries = ops.arange(self._size, dtype="int32")
        return ops.reshape(keys, (1, 1, -1)) - ops.reshape(queries, (1, -1, 1))

    def _padded(self, x: Tensor, before: int, after: int) -> Tensor:
        """`x` in whole blocks, with that many blocks of zeros before and after."""
        zeros = (before * self._size, (self._count + after) * self._size - self._length)
        parts = [ops.zeros((self._batch, count, x.shape[2]), x.dtype) for count in zeros]
        return ops.concatenate([parts[0], x, parts[1]] if before else [x, parts[1]], axis=1)


class PackedBeams(Layout):
    """Only the N live beams are computed, as [1, N, width]. Attention alone needs them by sentence.

    `places` [N] finds each among all B·K beams, and `slots` [B, K] finds each beam among the N.
    """

    def __init__(self, places: Tensor, slots: Tensor) -> None:
        self._places, self._slots = places, slots

    def queries(self, x: Tensor) -> Tensor:
        return _rows(x, self._slots)

    keys = queries

    def restored(self, grouped: Tensor) -> Tensor:
        return _rows(grouped, ops.expand_dims(self._places, 0))


def _rows(x: Tensor, indices: Tensor) -> Tensor:
    """Of all the rows of `x`, whichever sentence they are in, those at `indices`."""
    return ops.take(ops.reshape(x, (-1, x.shape[-1])), indices, axis=0)


WHOLE = Layout()
