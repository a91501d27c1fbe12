"""A while loop over tensors whose shapes change."""

from collections.abc import Callable, Collection
from typing import Any

import tensorflow as tf


def growing_loop(
    condition: Callable[..., Any],
    body: Callable[..., Any],
    values: Any,
    open_axes: Collection[int] = (0,),
) -> Any:
    """`open_axes` may change their length, and so may any axis that starts with length 0 or 1."""

    def relaxed(tensor: tf.Tensor) -> tf.TensorShape:
        sizes = enumerate(tensor.shape)
        return tf.TensorShape(
            [size if axis not in open_axes and size and size > 1 else None for axis, size in sizes]
        )

    return tf.while_loop(condition, body, values, tf.nest.map_structure(relaxed, values))
