"""Implements ensemble decoding, which averages the probabilities of several decoders."""

from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from t2t_keras.search.frontier import ActiveBeams
from t2t_keras.search.state import Candidates, State


class EnsembleState(NamedTuple):
    """Steps several decoder states together, and offers the mean of their probabilities."""

    members: tuple[State, ...]

    def candidates(self, beams: ActiveBeams) -> tuple[Candidates, Self]:
        offers, members = zip(*(each.candidates(beams) for each in self.members), strict=True)
        mean = mean_candidates(offers)._replace(attention=offers[0].attention)
        return mean, self._replace(members=members)

    def reordered(self, parents: tf.Tensor) -> Self:
        return self._replace(members=tuple(each.reordered(parents) for each in self.members))

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        return self._replace(members=tuple(each.compacted(rows, alive) for each in self.members))


def mean_candidates(offers: tuple[Candidates, ...]) -> Candidates:
    """Returns the mean of the members' probabilities for each token."""
    total = _sum(offers)
    return total._replace(probs=total.probs / len(offers))


def _sum(offers: tuple[Candidates, ...]) -> Candidates:
    """Adds up the members' probabilities for each token.

    A token that is in several shortlists gets its total at its first occurrence, and 0 at the
    others.
    """
    if offers[0].tokens is None:
        return Candidates(sum((each.probs for each in offers[1:]), offers[0].probs))
    probs, tokens = (tf.concat(parts, axis=1) for parts in list(zip(*offers, strict=True))[:2])
    same = tf.cast(tf.equal(tf.expand_dims(tokens, 2), tf.expand_dims(tokens, 1)), tf.float32)
    is_repeat = tf.reduce_max(same * np.tri(tokens.shape[1], k=-1, dtype=np.float32), axis=2)
    return Candidates(tf.reduce_sum(same * tf.expand_dims(probs, 1), 2) * (1 - is_repeat), tokens)
