"""`xW + b` as one plain matrix product."""

import math
from typing import NamedTuple, Self

import keras
from keras import ops

from t2t_keras.errors import UserError
from t2t_keras.layers.base import NO_QUANTIZING, Tensor


class Linear(NamedTuple):
    """A dense layer's weights as a matrix and a vector, in the type that the layer computes in."""

    kernel: Tensor
    bias: Tensor

    @classmethod
    def of(cls, *layers: keras.layers.Layer, input_axes: int = 1) -> Self:
        """The map that gives the outputs of all `layers` side by side, in one product.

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
        return cls(
            ops.cast(ops.concatenate(kernels, axis=1), dtype),
            ops.cast(ops.concatenate(biases), dtype),
        )

    def __call__(self, x: Tensor) -> Tensor:
        """[..., inputs] to [tokens, outputs]. One large product beats a batch of small ones."""
        return ops.matmul(as_rows(x, self.kernel.shape[0]), self.kernel) + self.bias


def as_rows(x: Tensor, width: int) -> Tensor:
    """`x` as [tokens, width]. In LiteRT even a reshape that changes nothing is a copy."""
    return x if tuple(x.shape[1:]) == (width,) else ops.reshape(x, (-1, width))


def shaped_like(flat: Tensor, like: Tensor) -> Tensor:
    """[tokens, D] in the shape of `like`. A -1 spares TFLite three ops, where it will do."""
    if len(like.shape) == 2:
        return flat
    sizes = [-1 if size is None else size for size in like.shape]
    return ops.reshape(flat, sizes if sizes.count(-1) < 2 else ops.shape(like))
