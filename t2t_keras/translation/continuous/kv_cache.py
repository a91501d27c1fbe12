"""Keeps the keys and values of a batch in memory that LiteRT reads in place."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from t2t_keras.backends.compiled_model import mapped_zeros
from t2t_keras.translation.continuous.layout import ProgramLayout, cache_name
from t2t_keras.translation.continuous.shapes import padded

_Name: TypeAlias = tuple[str, int]  # A kind of tensor, and the number of an ensemble's member.
_FLOATS_IN_ALIGNMENT = 16


class KVCache:
    """Holds some `kinds` of cached tensor, each as an array [layers, rows, H, length, d].

    Entries that have not been written hold stale numbers, which masks must hide.
    """

    def __init__(self, layout: ProgramLayout, kinds: Sequence[str]) -> None:
        self._decoders = {
            (kind, member): each for member, each in enumerate(layout.decoders) for kind in kinds
        }
        # The arrays move between two blocks of memory, which are reused since new pages are slow.
        self._block = self._spare_block = mapped_zeros(0)
        self._rows = self._length = 0
        self.arrays: Mapping[_Name, Any] = {}

    def resize(self, rows: int, length: int, kept: int = 0) -> None:
        """Makes room for `rows` of exactly `length`, and keeps the contents of the first `kept`."""
        if rows <= self._rows and length == self._length:
            return
        before, shared = self.arrays, min(length, self._length)
        if kept:
            self._block, self._spare_block = self._spare_block, self._block
        self._rows, self._length = rows, length
        self.arrays = self._allocated()
        if kept:
            for name, new in self.arrays.items():
                new[:, :kept, :, :shared] = before[name][:, :kept, :, :shared]

    def inputs(self, rows: int) -> dict[str, Any]:
        """Returns each layer's first `rows` rows, by the name that the programs give them."""
        return {
            cache_name(kind, member, layer): own
            for (kind, member), stacked in self.arrays.items()
            for layer, own in enumerate(stacked[:, :rows])
        }

    def _allocated(self) -> dict[_Name, Any]:
        shapes = {
            name: (each.layers, self._rows, each.heads, self._length, each.widths[name[0]])
            for name, each in self._decoders.items()
        }
        # Each layer is a tensor of its own, and so must be aligned.
        strides = {
            name: padded(math.prod(x[1:]), _FLOATS_IN_ALIGNMENT) for name, x in shapes.items()
        }
        total = sum(shape[0] * strides[name] for name, shape in shapes.items())
        if len(self._block) < total:
            self._block = mapped_zeros(2 * total)  # A page costs nothing until it is written.
        arrays, start = {}, 0
        for name, shape in shapes.items():
            layers = self._block[start : start + shape[0] * strides[name]].reshape(shape[0], -1)
            arrays[name] = layers[:, : math.prod(shape[1:])].reshape(shape)
            start += layers.size
        return arrays
