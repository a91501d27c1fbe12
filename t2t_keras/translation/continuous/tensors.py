"""Owns the memory that the programs read and write, and keeps the KV cache in place."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from t2t_keras.backends.compiled_model import CompiledModel, aligned_zeros
from t2t_keras.translation.continuous.layout import ProgramLayout, cache_name

LENGTH_STEP = 8  # Lengths are multiples of this, so that shapes change seldom.


class Shape(NamedTuple):
    rows: int  # R
    beam_size: int  # K
    source: int  # S
    slots: int  # L


class _Arena:
    """Hands out arrays from one block of memory, which is reused since new pages are slow."""

    def __init__(self) -> None:
        self._block = aligned_zeros((0,))

    def arrays(self, shapes: Sequence[tuple[int, ...]]) -> list[Any]:
        """Returns float32 arrays of these shapes, with stale numbers that masks must hide."""
        # Each layer, along the first axis, is a tensor of its own and starts on a 64-byte boundary.
        strides = [-(-math.prod(shape[1:]) // 16) * 16 for shape in shapes]
        total = sum(shape[0] * stride for shape, stride in zip(shapes, strides, strict=True))
        if len(self._block) < total:
            self._block = aligned_zeros((total * 5 // 4,))
        arrays, start = [], 0
        for shape, stride in zip(shapes, strides, strict=True):
            layers = self._block[start : start + shape[0] * stride].reshape(shape[0], stride)
            arrays.append(layers[:, : math.prod(shape[1:])].reshape(shape))
            start += layers.size
        return arrays


class StepTensors:
    """Holds the inputs and the outputs of a decoding step, for a batch of the current `shape`."""

    def __init__(self, model: CompiledModel, layout: ProgramLayout) -> None:
        self._model, self._layout = model, layout
        self._arenas, self._encoder_arena = (_Arena(), _Arena()), _Arena()
        self.shape = Shape(0, 0, 0, 0)
        self.source_mask = self.depths = self.coverage = aligned_zeros((0,))
        self._caches: dict[tuple[str, int], Any] = {}  # By kind and member: [layers, R, H, ·, d].

    def resize(self, shape: Shape, kept: Sequence[int]) -> None:
        """Changes to `shape`. The rows `kept` become the first ones, and the others are empty."""
        old_caches, old_by_row = self._caches, (self.source_mask, self.depths, self.coverage)
        self._arenas, self.shape = self._arenas[::-1], shape
        rows, beam_size, source, slots = shape
        sizes = self._cache_shapes(rows, source, slots)
        self._caches = dict(zip(sizes, self._arenas[0].arrays(list(sizes.values())), strict=True))
        self.source_mask = aligned_zeros((rows, source))
        # For each beam, its own position and then that of each slot's token, counted from 1. A slot
        # that holds no token of the beam has 0.
        self.depths = aligned_zeros((rows, beam_size, 1 + slots), np.int32)
        self.coverage = aligned_zeros((rows, beam_size, source))
        self.attention = aligned_zeros((rows, beam_size, source))
        self.beams = aligned_zeros((rows, beam_size), np.int32)
        self._allocate_flat(rows * beam_size)
        self._steps: dict[tuple[str, int], Callable[[], None]] = {}
        if not kept:
            return
        for new, before in zip(
            (self.source_mask, self.depths, self.coverage), old_by_row, strict=True
        ):
            length = min(new.shape[-1], before.shape[-1])
            new[: len(kept), ..., :length] = before[kept, ..., :length]
        for name, new in self._caches.items():
            length = min(new.shape[3], old_caches[name].shape[3])
            for row, before in enumerate(kept):  # Indexing by a list would make a second copy.
                new[:, row, :, :length] = old_caches[name][:, before, :, :length]

    def encode(self, sources: Sequence[Sequence[int]], rows: Sequence[int]) -> None:
        """Runs the encoder, and starts each of `rows` with the memory of its source."""
        length = padded(max(map(len, sources)))
        ids, mask = (aligned_zeros((len(rows), length), kind) for kind in (np.int32, np.float32))
        for number, source in enumerate(sources):
            ids[number, : len(source)], mask[number, : len(source)] = source, 1
        sizes = self._cache_shapes(len(rows), length, 0)
        memory = dict(zip(sizes, self._encoder_arena.arrays(list(sizes.values())), strict=True))
        self._model.bind("encode", {"source_ids": ids, "source_mask": mask, **_by_layer(memory)})()
        for name, new in memory.items():
            if new.size:
                self._caches[name][:, rows, :, :length] = new
        self.source_mask[rows] = self.depths[rows] = self.coverage[rows] = 0
        self.source_mask[rows, :length] = mask

    def run(self, program: str, count: int) -> tuple[Any, Any]:
        """Runs a step for the first `count` beams, and returns log-probabilities and tokens."""
        if (program, count) not in self._steps:
            self._steps[program, count] = self._bound(program, count)
        self._steps[program, count]()
        return self._offers[program]

    def write(self, rows: Any, slots: Any) -> None:
        """Writes the keys and values of the last step's first beams to their rows and slots."""
        for name, new in self._new.items():
            self._caches[name][:, rows, :, slots] = new[: len(rows)]

    def _cache_shapes(self, rows: int, source: int, slots: int) -> dict[tuple[str, int], Any]:
        return {
            (kind, member): (
                each.layers,
                rows,
                each.heads,
                source if "memory" in kind else slots,
                width,
            )
            for member, each in enumerate(self._layout.decoders)
            for kind, width in each.widths.items()
        }

    def _allocate_flat(self, count: int) -> None:
        """Allocates the tensors that have a row for each live beam."""
        self.tokens, self.positions, self.places = (
            aligned_zeros((count,), np.int32) for _ in range(3)
        )
        decoders = dict(enumerate(self._layout.decoders))
        self._features = {
            f"features_{n}": aligned_zeros((count, x.d_model)) for n, x in decoders.items()
        }
        self._new = {
            (kind, member): aligned_zeros((count, each.layers, each.heads, each.widths[kind]))
            for member, each in decoders.items()
            for kind in ("keys", "values")
        }
        self._offers = {
            program: (aligned_zeros((count, width)), aligned_zeros((count, width), np.int32))
            for program, width in self._layout.candidates.items()
        }

    def _bound(self, program: str, count: int) -> Callable[[], None]:
        def bind(name: str) -> Callable[[], None]:
            flat = {"tokens": self.tokens, "positions": self.positions, "places": self.places}
            flat |= dict(zip(("log_probs", "candidates"), self._offers[name], strict=True))
            for (kind, member), new in self._new.items():
                flat[f"new_{kind}_{member}"] = new.reshape(len(new), -1, new.shape[3])
            arrays = {name: array[:count] for name, array in (flat | self._features).items()}
            arrays |= {"source_mask": self.source_mask, "depths": self.depths, "beams": self.beams}
            return self._model.bind(
                name, {**arrays, "attention": self.attention, **_by_layer(self._caches)}
            )

        if program != "widest":
            return bind(program)
        step, more_candidates = bind("beams"), bind("widest")

        def both() -> None:
            step()
            more_candidates()

        return both


def padded(length: int) -> int:
    return -(-length // LENGTH_STEP) * LENGTH_STEP


def _by_layer(caches: dict[tuple[str, int], Any]) -> dict[str, Any]:
    return {
        cache_name(kind, member, layer): own
        for (kind, member), stacked in caches.items()
        for layer, own in enumerate(stacked)
    }
