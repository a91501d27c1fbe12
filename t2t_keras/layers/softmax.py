"""Chooses how attention computes its softmax."""

import contextlib
import contextvars
import math
from collections.abc import Iterator

from keras import ops

from t2t_keras.layers.base import Tensor, xla_ops

_IS_INVARIANT = contextvars.ContextVar("is_invariant", default=False)
# The largest term is scaled to this. Whole numbers add up exactly in float32 until 2^24, which is
# 1,024 such terms.
_LARGEST_TERM = 2**14


def softmax(scores: Tensor) -> Tensor:
    """Normalises `scores` along their last axis."""
    if not _IS_INVARIANT.get():
        return (xla_ops() or ops).softmax(scores)
    terms = ops.exp(scores - (ops.max(scores, axis=-1, keepdims=True) - math.log(_LARGEST_TERM)))
    return terms / ops.sum(ops.round(terms), axis=-1, keepdims=True)


@contextlib.contextmanager
def padding_invariant_softmax() -> Iterator[None]:
    """Makes `softmax` give the same bits however much padding a row has.

    A vectorised sum adds its terms in an order that depends on their number. Quantisation magnifies
    that rounding, so that a sentence's translation would depend on the others in its batch.
    """
    before = _IS_INVARIANT.set(True)
    try:
        yield
    finally:
        _IS_INVARIANT.reset(before)
