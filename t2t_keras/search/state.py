"""Defines `State`, the only interface through which search uses a decoder.

A state is a NamedTuple with three methods. Its tensors, in any nest of tuples, are variables of the
search loop, and its other fields stay constant. To change the search space, wrap one state in
another. `TokenSuppression` is the smallest example.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import tensorflow as tf

from t2t_keras.search.frontier import ActiveBeams
from t2t_keras.search.top_k import at_most, top_k


class Candidates(NamedTuple):
    """Holds the possible next tokens of each of the N live beams, with their probabilities."""

    probs: tf.Tensor  # [N, C]
    tokens: tf.Tensor | None = None  # [N, C]. None is the whole vocabulary, in its order.
    attention: Any = 0.0  # [B, K, S]: what this step adds to each source token's coverage.

    def weighted(self, weights: tf.Tensor) -> Self:
        """Multiplies each token's probability by the token's entry in `weights` [V]."""
        own = weights if self.tokens is None else tf.gather(weights, self.tokens)
        return self._replace(probs=self.probs * own)

    def likeliest(self, count: tf.Tensor | int) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the probabilities and ids of each beam's `count` best candidates, best first."""
        count = at_most(count, self.probs.shape[1] or tf.shape(self.probs)[1])
        if self.tokens is None:
            return top_k(self.probs, count)
        probs, places = tf.math.top_k(self.probs, count)
        return probs, select(self.tokens, places, axis=1)


class State(Protocol):
    """Describes an incremental decoder, such as a model with its KV cache."""

    def candidates(self, beams: ActiveBeams) -> tuple[Candidates, Self]:
        """Returns the next-token candidates, and the state after reading the newest tokens."""

    def reordered(self, parents: tf.Tensor) -> Self:
        """Returns the state in which beam k of sentence b continues beam `parents[b, k]`."""

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        """Returns the state of only the sentences `rows`. Beams not `alive` may be dropped."""


class TokenSuppression(NamedTuple):
    """Suppresses the banned tokens at every position, and the end token before `min_length`."""

    inner: State
    # A NumPy mask [4, V]. Rows 0 and 1 are for positions before `min_length` and for later ones.
    # Rows 2 and 3 are the same, but allow the unknown token.
    allowed: Any
    allow_unknown: tf.Tensor
    min_length: int

    @classmethod
    def of(
        cls,
        inner: State,
        vocab_size: int,
        banned_ids: Sequence[int],
        end_id: int,
        unknown_ids: Sequence[int] = (),
        allow_unknown: tf.Tensor | int = 0,
        min_length: int = 1,
    ) -> Self:
        """Wraps the state `inner`. If `allow_unknown` is 1, the ban on `unknown_ids` is lifted."""
        allowed = np.ones((4, vocab_size), np.float32)
        allowed[:, list(banned_ids)] = allowed[::2, end_id] = 0
        allowed[2:, list(unknown_ids)] = 1
        return cls(inner, allowed, tf.convert_to_tensor(allow_unknown), min_length)

    def candidates(self, beams: ActiveBeams) -> tuple[Candidates, Self]:
        offered, inner = self.inner.candidates(beams)
        may_end = tf.cast(beams.position >= self.min_length, tf.int32)
        now = tf.gather(self.allowed, 2 * self.allow_unknown + may_end)
        return offered.weighted(now), self._replace(inner=inner)

    def reordered(self, parents: tf.Tensor) -> Self:
        return self._replace(inner=self.inner.reordered(parents))

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        return self._replace(inner=self.inner.compacted(rows, alive))


def select(tensors: Any, indices: tf.Tensor, axis: int = 0) -> Any:
    """Gathers sentences (axis 0), or each sentence's own beams (axis 1), from a nest of tensors."""
    return tf.nest.map_structure(
        lambda tensor: tf.gather(tensor, indices, axis=axis, batch_dims=axis), tensors
    )
