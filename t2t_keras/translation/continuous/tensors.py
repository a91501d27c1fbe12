"""Owns the tensors that the encoder and a decoding step read and write, and runs those programs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from t2t_keras.backends.compiled_model import CompiledModel, aligned_zeros
from t2t_keras.translation.continuous.kv_cache import KVCache
from t2t_keras.translation.continuous.layout import ProgramLayout
from t2t_keras.translation.continuous.shapes import Shape, ShapePlanner

_SELF_ATTENTION, _CROSS_ATTENTION = ("keys", "values"), ("memory_keys", "memory_values")


class StepTensors:
    """Holds the inputs and the outputs of a decoding step, for a batch of the current `shape`."""

    def __init__(self, model: CompiledModel, layout: ProgramLayout, plan: ShapePlanner) -> None:
        self._model, self._layout, self._plan = model, layout, plan
        self.clear()

    def clear(self) -> None:
        """Frees the KV caches, so that the next batch starts from nothing."""
        self._past = KVCache(self._layout, _SELF_ATTENTION)
        self._memory, self._encoded = (KVCache(self._layout, _CROSS_ATTENTION) for _ in range(2))
        self.shape = Shape(0, 0, 0, 0, 0)
        self.age = 0  # The number of sentences since the last `clear`.
        self.source_mask = self.depths = self.coverage = aligned_zeros((0,))
        self._steps: dict[str, Callable[[], tuple[Any, Any]]] = {}

    def fit(self, needed: Shape, kept: int) -> None:
        """Makes the tensors at least as large as `needed`, and keeps their first `kept` rows."""
        if (shape := self._plan(self.shape, needed)) == self.shape:
            return
        rows, beam_size, source, slots, beams = self.shape = shape
        self._memory.resize(rows, source, kept)
        self._past.resize(rows, slots, kept)
        before = self._by_row
        self.source_mask = aligned_zeros((rows, source))
        # For each beam, its own position and then that of each slot's token, counted from 1. A slot
        # that holds no token of the beam has 0.
        self.depths = aligned_zeros((rows, beam_size, 1 + slots), np.int32)
        self.coverage = aligned_zeros((rows, beam_size, source))
        if kept:
            for new, old in zip(self._by_row, before, strict=True):
                length = min(new.shape[-1], old.shape[-1])
                new[:kept, ..., :length] = old[:kept, ..., :length]
        self.attention = aligned_zeros((rows, beam_size, source))
        self.beams = aligned_zeros((rows, beam_size), np.int32)
        self._allocate_flat(beams)
        self._steps = {}

    def move(self, row: int, to: int) -> None:
        """Copies all that is known of one row's sentence to another row."""
        for array in self._by_row:
            array[to] = array[row]
        for array in (*self._memory.arrays.values(), *self._past.arrays.values()):
            for layer in array:  # Across layers NumPy would suspect an overlap, and copy twice.
                layer[to] = layer[row]

    def encode(self, sources: Sequence[Sequence[int]], first_row: int) -> None:
        """Runs the encoder, and starts a row for each source with that source's memory."""
        count, length = len(sources), max(map(len, sources))
        ids, mask = (aligned_zeros((count, length), kind) for kind in (np.int32, np.float32))
        for number, source in enumerate(sources):
            ids[number, : len(source)], mask[number, : len(source)] = source, 1
        is_in_place = first_row == 0 and length == self.shape.source
        encoded = self._memory if is_in_place else self._encoded
        encoded.resize(count, length)
        inputs = {"source_ids": ids, "source_mask": mask}
        self._model.bind("encode", inputs | encoded.inputs(count))()
        rows = slice(first_row, first_row + count)
        if not is_in_place:
            for name, new in encoded.arrays.items():
                self._memory.arrays[name][:, rows, :, :length] = new[:, :count]
        self.source_mask[rows] = self.depths[rows] = self.coverage[rows] = 0
        self.source_mask[rows, :length] = mask
        self.age += count

    def run(self, program: str) -> tuple[Any, Any]:
        """Runs a step, and returns each beam's log-probabilities and candidate tokens."""
        if program not in self._steps:
            self._steps[program] = self._bound(program)
        return self._steps[program]()

    def write(self, rows: Any, slots: Any) -> None:
        """Writes the keys and values of the last step's first beams to their rows and slots."""
        for name, new in self._new.items():
            self._past.arrays[name][:, rows, :, slots] = new[: len(rows)]

    @property
    def _by_row(self) -> tuple[Any, Any, Any]:
        return self.source_mask, self.depths, self.coverage

    def _allocate_flat(self, count: int) -> None:
        """Allocates the tensors that have a row for each live beam."""
        self.tokens, self.positions, self.places = (
            aligned_zeros((count,), np.int32) for _ in range(3)
        )
        self._new = {
            (kind, member): aligned_zeros((count, each.layers, each.heads, each.widths[kind]))
            for member, each in enumerate(self._layout.decoders)
            for kind in _SELF_ATTENTION
        }

    def _bound(self, program: str) -> Callable[[], tuple[Any, Any]]:
        rows, count = self.shape.rows, self.shape.beams
        arrays = self._memory.inputs(rows) | self._past.inputs(rows)
        arrays |= {"tokens": self.tokens, "positions": self.positions, "places": self.places}
        arrays |= {"source_mask": self.source_mask, "depths": self.depths, "beams": self.beams}
        arrays["attention"] = self.attention
        for member, each in enumerate(self._layout.decoders):
            arrays[f"features_{member}"] = aligned_zeros((count, each.d_model))
        for (kind, member), new in self._new.items():
            arrays[f"new_{kind}_{member}"] = new.reshape(count, -1, new.shape[3])
        calls = []
        # The widest program only finds more candidates, from the features of the usual step.
        for name in ("beams", program) if program == "widest" else (program,):
            size = count, self._layout.candidates[name]
            log_probs, tokens = aligned_zeros(size), aligned_zeros(size, np.int32)
            offers = {"log_probs": log_probs, "candidates": tokens}
            calls.append(self._model.bind(name, arrays | offers))

        def step() -> tuple[Any, Any]:
            for call in calls:
                call()
            return log_probs, tokens

        return step
