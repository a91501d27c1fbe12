"""Computes a dense layer's `xW + b` as one plain matrix product."""

import contextlib
import contextvars
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

import keras
from keras import ops

from t2t_keras.errors import UserError
from t2t_keras.layers.base import NO_QUANTIZING, Tensor


class LowRankUpdate(NamedTuple):
    """Holds LoRA's factors A [inputs, rank] and B [rank, outputs], whose product joins a kernel."""

    a: Tensor
    b: Tensor

    def __call__(self, x: Tensor) -> Tensor:
        """Computes (xA)B, which spares a gradient of the kernel's own size."""
        return ops.matmul(ops.matmul(x, ops.cast(self.a, x.dtype)), ops.cast(self.b, x.dtype))


# The updates that `low_rank_updates` applies in this thread, by the id of their kernel.
_UPDATES = contextvars.ContextVar[dict[int, LowRankUpdate] | None]("updates", default=None)


class Linear(NamedTuple):
    """Holds a dense layer's kernel and bias as a matrix and a vector, in its compute dtype."""

    kernel: Tensor
    bias: Tensor
    updates: tuple[LowRankUpdate, ...] = ()  # While LoRA trains, one for each fused layer.

    @classmethod
    def of(cls, *layers: keras.layers.Layer, input_axes: int = 1) -> Self:
        """Fuses `layers` into one product that gives their outputs side by side.

        The first `input_axes` of a kernel are its inputs, and the rest its outputs.
        """
        dtype, kernels, biases = layers[0].compute_dtype, [], []
        for layer in layers:
            if layer.quantization_mode:
                raise UserError(NO_QUANTIZING)
            width = math.prod(layer.kernel.shape[input_axes:])
            kernels.append(ops.reshape(layer.kernel, (-1, width)))
            bias = ops.zeros(width, layer.variable_dtype) if layer.bias is None else layer.bias
            biases.append(ops.reshape(bias, (-1,)))
        updates = _UPDATES.get()
        return cls(
            ops.cast(ops.concatenate(kernels, axis=1), dtype),
            ops.cast(ops.concatenate(biases), dtype),
            tuple(updates[id(layer.kernel)] for layer in layers) if updates else (),
        )

    def __call__(self, x: Tensor) -> Tensor:
        """Maps [..., inputs] to [tokens, outputs] in one product, which beats many small ones."""
        x = as_rows(x, self.kernel.shape[0])
        return self.updated(ops.matmul(x, self.kernel) + self.bias, x)

    def updated(self, y: Tensor, x: Tensor) -> Tensor:
        """Adds any low-rank updates of `x` [tokens, inputs] to the product `y`."""
        return y + ops.concatenate([each(x) for each in self.updates], 1) if self.updates else y


@contextlib.contextmanager
def low_rank_updates(updates: Iterable[tuple[keras.Variable, LowRankUpdate]]) -> Iterator[None]:
    """Makes the dense layers that are called in the block add an update to each kernel."""
    before = _UPDATES.set({id(kernel): update for kernel, update in updates})
    try:
        yield
    finally:
        _UPDATES.reset(before)


def as_rows(x: Tensor, width: int) -> Tensor:
    """Reshapes `x` to [tokens, width] only if needed, since every reshape copies in LiteRT."""
    return x if tuple(x.shape[1:]) == (width,) else ops.reshape(x, (-1, width))


def shaped_like(flat: Tensor, like: Tensor) -> Tensor:
    """Reshapes [tokens, D] to the shape of `like`. Where a -1 suffices, it saves 3 TFLite ops."""
    if len(like.shape) == 2:
        return flat
    sizes = [-1 if size is None else size for size in like.shape]
    return ops.reshape(flat, sizes if sizes.count(-1) < 2 else ops.shape(like))
