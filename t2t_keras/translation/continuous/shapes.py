"""Chooses when the tensors of a decoding step change their shape, and to which one."""

import math
import operator
from typing import NamedTuple

_BEAM_STEP = 4  # LiteRT's matrix products take this many rows at a time.
# Costs are counted in the bytes of KV cache that a step reads in the same time.
_RESIZE_COST = 12e6  # After a resize, LiteRT plans every op again.
_BEAM_COST = 0.12  # The cost of one beam's matrix products, for each byte of the model.
_WORTH_COPYING = 0.75  # A KV cache is copied to a shorter one only below this share of its length.


class Shape(NamedTuple):
    rows: int  # R
    beam_size: int  # K
    source: int  # S
    slots: int  # L
    beams: int  # N


class ShapePlanner:
    """Keeps a shape until it is too small, or its padding has cost as much as a resize does."""

    def __init__(self, model_bytes: int, slot_bytes: int) -> None:
        self._beam_cost, self._slot_cost = _BEAM_COST * model_bytes, slot_bytes
        self._wasted = 0.0

    def __call__(self, now: Shape, needed: Shape) -> Shape:
        """Returns the shape for the next step, which is at least `needed`."""
        best = self._with_room(needed)
        self._wasted += max(0.0, self._cost(now) - self._cost(best))
        fits = needed.beam_size == now.beam_size and all(map(operator.le, needed, now))
        if fits and self._wasted <= _RESIZE_COST:
            return now
        self._wasted = 0.0
        return best._replace(
            source=_kept_if_near(now.source, best.source),
            slots=_kept_if_near(now.slots, best.slots),
        )

    def _with_room(self, needed: Shape) -> Shape:
        """Adds the slots and the beams that the next few steps are likely to need."""
        rows, beam_size, source, slots, beams = needed
        # With this many spare slots, reading them costs about as much as growing more often would.
        spare = min(source, int(math.sqrt(_RESIZE_COST / (rows * self._slot_cost))))
        beams = min(rows * beam_size, padded(beams + beams // 8, _BEAM_STEP))
        return Shape(rows, beam_size, source, slots + spare, beams)

    def _cost(self, shape: Shape) -> float:
        cached = shape.rows * (shape.source + shape.slots)
        return cached * self._slot_cost + shape.beams * self._beam_cost


def padded(length: int, step: int) -> int:
    return -(-length // step) * step


def _kept_if_near(length: int, best: int) -> int:
    return length if _WORTH_COPYING * length <= best <= length else best
