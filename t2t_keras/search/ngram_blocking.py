"""Implements n-gram blocking (Paulus et al., 2018), which stops an output from repeating itself."""

from typing import NamedTuple, Self

import tensorflow as tf

from t2t_keras.search.frontier import ActiveBeams
from t2t_keras.search.state import Candidates, State, select


class NgramBlocking(NamedTuple):
    """Suppresses each token that would repeat an n-gram of `size` tokens within its beam."""

    inner: State
    size: int
    vocab_size: int

    def candidates(self, beams: ActiveBeams) -> tuple[Candidates, Self]:
        offered, inner = self.inner.candidates(beams)
        ids = beams.packed(beams.ids)  # [N, T]
        count, length = tf.unstack(tf.shape(ids))
        places = tf.range(length)
        # A token is blocked if it once followed the same `size` - 1 tokens that the beam ends in.
        is_written = (places >= self.size - 1) & (places < beams.position)
        is_blocked = tf.tile(tf.cast(is_written, tf.float32)[None], [count, 1])
        for back in range(1, self.size):
            before = tf.gather(ids, tf.maximum(0, places - back), axis=1)
            latest = tf.gather(ids, tf.maximum(0, beams.position - back)[None], axis=1)
            is_blocked *= tf.cast(tf.equal(before, latest), tf.float32)
        cells = tf.reshape(ids + tf.range(count)[:, None] * self.vocab_size, [-1, 1])
        blocked = tf.scatter_nd(cells, tf.reshape(is_blocked, [-1]), [count * self.vocab_size])
        blocked = tf.reshape(blocked, [-1, self.vocab_size])
        if offered.tokens is not None:
            blocked = select(blocked, offered.tokens, axis=1)
        probs = tf.where(blocked > 0, 0.0, offered.probs)
        return offered._replace(probs=probs), self._replace(inner=inner)

    def reordered(self, parents: tf.Tensor) -> Self:
        return self._replace(inner=self.inner.reordered(parents))

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        return self._replace(inner=self.inner.compacted(rows, alive))
