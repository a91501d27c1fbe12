"""The live beams as one list, so that a step computes no others."""

import tensorflow as tf


def indices_of(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)


class Packing:
    """`alive` is [B, K]."""

    def __init__(self, alive: tf.Tensor) -> None:
        flat = tf.reshape(alive, [-1])
        self._places = indices_of(flat)
        slots = tf.maximum(0, tf.cumsum(tf.cast(flat, tf.int32)) - 1)
        self._slots = tf.reshape(slots, tf.shape(alive))

    def packed(self, beams: tf.Tensor) -> tf.Tensor:
        """[B, K, ...] to the N live ones, [N, ...]."""
        rest = [size or tf.shape(beams)[axis] for axis, size in enumerate(beams.shape)][2:]
        return tf.gather(tf.reshape(beams, [-1, *rest]), self._places)

    def spread(self, live: tf.Tensor) -> tf.Tensor:
        """[N, ...] to [B, K, ...]. A dead beam gets a live one's values, which nothing uses."""
        return tf.gather(live, self._slots)
