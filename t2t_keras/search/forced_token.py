"""Forces the first token of the output, such as the target language's tag in NLLB."""

from typing import NamedTuple, Self

import tensorflow as tf

from t2t_keras.search.frontier import ActiveBeams
from t2t_keras.search.state import Candidates, State, select


class ForcedFirstToken(NamedTuple):
    """Offers only each sentence's own token at the first position, with probability 1.

    That step adds nothing to the coverage of the source.
    """

    inner: State
    forced: tf.Tensor  # [B, 1]

    def candidates(self, beams: ActiveBeams) -> tuple[Candidates, Self]:
        offered, inner = self.inner.candidates(beams)
        is_first = tf.equal(beams.position, 0)
        forced = beams.packed(tf.tile(self.forced, [1, tf.shape(beams.newest)[1]]))[:, None]
        places = tf.range(offered.probs.shape[1] or tf.shape(offered.probs)[1])[None]
        if offered.tokens is None:
            tokens, is_forced = None, tf.equal(places, forced)
        else:
            tokens, is_forced = tf.where(is_first, forced, offered.tokens), tf.equal(places, 0)
        probs = tf.where(is_first, tf.cast(is_forced, tf.float32), offered.probs)
        attention = offered.attention * (1 - tf.cast(is_first, tf.float32))
        return Candidates(probs, tokens, attention), self._replace(inner=inner)

    def reordered(self, parents: tf.Tensor) -> Self:
        return self._replace(inner=self.inner.reordered(parents))

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        forced = select(self.forced, rows)
        return self._replace(inner=self.inner.compacted(rows, alive), forced=forced)
