"""Loops, tables and cutting for vectors of any length, even none."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf


def vector(values: Sequence[int] | str = ()) -> tf.Tensor:
    return tf.constant([ord(x) if isinstance(x, str) else x for x in values], tf.int32)


def joined(*parts: Any) -> tf.Tensor:
    return tf.concat(parts, 0)


def lookup(table: Any, indices: tf.Tensor) -> tf.Tensor:
    """From whole numbers that are stored in as few bytes as they fit."""
    table = np.asarray(table, np.int32)
    kinds = np.uint8, np.int16, np.int32
    stored = next(each for each in map(table.astype, kinds) if np.array_equal(each, table))
    return tf.cast(tf.gather(stored, indices), tf.int32)


def range_of(values: tf.Tensor, bounds: Any) -> tf.Tensor:
    """How many of the sorted `bounds` each value has reached."""
    return tf.raw_ops.Bucketize(input=values, boundaries=list(map(float, bounds)))


def alike(values: tf.Tensor, value: Any) -> tf.Tensor:
    """As many of `value`. The converter would take `0 * values` for an empty constant."""
    return tf.fill(tf.shape(values), value)


def places(values: tf.Tensor) -> tf.Tensor:
    return tf.range(tf.size(values))


def indices_of(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def kept(values: tf.Tensor, flags: tf.Tensor) -> tf.Tensor:
    """Row by row, if they are matrices."""
    return tf.gather(tf.reshape(values, [-1]), indices_of(tf.reshape(flags, [-1])))


def first(flags: tf.Tensor) -> tf.Tensor:
    """Where the first true one is, or else the size."""
    return tf.argmax(joined(tf.cast(flags, tf.int32), [1]), output_type=tf.int32)


def some(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_any(joined(flags, [False]))


def offsets(lengths: tf.Tensor) -> tf.Tensor:
    """Where each of so many starts, and where the last one stops."""
    return tf.cumsum(joined([0], tf.cast(lengths, tf.int32)))


def ranges(starts: tf.Tensor, stops: tf.Tensor) -> tf.Tensor:
    """The numbers from each start up to its stop, end to end."""
    at = offsets(stops - starts)
    begun = tf.scatter_nd(tf.expand_dims(at, 1), alike(at, 1), [at[-1] + 1])
    owners = tf.cumsum(begun)[:-1] - 1
    return places(owners) + tf.gather(joined(starts, [0]) - at, owners)


def spliced(pool: tf.Tensor, starts: tf.Tensor, stops: tf.Tensor) -> tf.Tensor:
    return tf.gather(pool, ranges(starts, stops))


def when(flag: tf.Tensor, make: Callable[[], Any], otherwise: Any) -> Any:
    """Most texts need few of the rules, and each op that does not run saves time."""
    return tf.cond(flag, make, lambda: otherwise)


def loop(condition: Callable[..., Any], body: Callable[..., Any], *state: Any) -> Any:
    """`tf.while_loop`, in which any vector may change its length.

    LiteRT fails a loop whose only change of shape is from none to one, so start those with one.
    """
    tensors = tf.nest.map_structure(tf.convert_to_tensor, state)
    shapes = tf.nest.map_structure(lambda x: tf.TensorShape([None] * x.shape.rank), tensors)
    return tf.while_loop(condition, body, tensors, shapes)


def for_each(count: tf.Tensor, body: Callable[..., Any], *state: Any) -> Any:
    """The state that `body(number, *state)` leaves."""
    return loop(lambda n, *_: n < count, lambda n, *now: (n + 1, *body(n, *now)), 0, *state)[1:]
