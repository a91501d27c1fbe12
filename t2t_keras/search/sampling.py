"""Picks tokens greedily, or by temperature, top-k and top-p sampling (Holtzman et al., 2020)."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import tensorflow as tf

from t2t_keras.search.frontier import ActiveBeams
from t2t_keras.search.state import Candidates, State, select

_DRAW_SCALE = 2**24  # A float32 draw has this many evenly spaced values.
_PRIME = 2**31 - 1


def sample_tokens(
    logits: tf.Tensor, draws: tf.Tensor, temperature: tf.Tensor, top_k: tf.Tensor, top_p: tf.Tensor
) -> tf.Tensor:
    """Samples tokens [N, 1] from `logits` [N, V], using the uniform random `draws` [N, 1].

    A temperature of 0 takes the likeliest token, and a `top_k` of 0 sets no limit.

    This is the Gumbel-max trick, with noise that depends only on the draw and the token's id.
    Rounding in another batch or runtime can then change a sample only if the two best noisy logits
    nearly tie. With a sorted cumulative sum, any two tokens that nearly tie could change it.
    """
    size = logits.shape[1]
    kept = tf.where(temperature > 0, tf.where(top_k > 0, tf.minimum(top_k, size), size), 1)

    def tempered(logits: tf.Tensor) -> tf.Tensor:
        best = tf.reduce_max(logits, axis=1, keepdims=True)
        return (logits - best) / tf.maximum(temperature, 1e-6)

    def truncated() -> tuple[tf.Tensor, tf.Tensor]:
        likeliest, tokens = tf.math.top_k(logits, kept)
        likeliest = tempered(likeliest)
        in_nucleus = tf.cumsum(tf.nn.softmax(likeliest), axis=1, exclusive=True) < top_p
        return tf.where(in_nucleus, likeliest, -math.inf), tokens

    def whole() -> tuple[tf.Tensor, tf.Tensor]:  # This spares a sort of the vocabulary.
        return tempered(logits), tf.tile(tf.range(size)[None], [tf.shape(logits)[0], 1])

    scores, tokens = tf.cond((kept < size) | (top_p < 1), truncated, whole)
    best = tf.math.top_k(scores + _gumbel_noise(draws, tokens, size), 1).indices
    return select(tokens, best, axis=1)


def _gumbel_noise(draws: tf.Tensor, tokens: tf.Tensor, vocab_size: int) -> tf.Tensor:
    """Returns standard Gumbel noise for `tokens` [N, C], given each row's draw in `draws` [N, 1].

    Each token hashes the draw with its own fixed (a·x + b) mod p. Integer arithmetic gives the same
    numbers in every runtime, and TFLite needs no random op for it.
    """
    tables = np.random.RandomState(0).randint(1, _PRIME, (2, vocab_size), np.int32)
    a, b = (tf.gather(table, tokens) for table in tables)
    # The prime is no int64 constant, since LiteRT warns where an int8 file leaves one unaligned.
    a, b, x, p = (tf.cast(n, tf.int64) for n in (a, b, draws * _DRAW_SCALE, tf.maximum(a, _PRIME)))
    hashed = (a * x + b) % p
    uniform = (tf.cast(hashed, tf.float32) + 1) / (2**31 + 2**9)  # It never rounds to 0 or 1.
    # Rare tokens win by the smallest values, which 1 - u would round away. TFLite has no log1p.
    exponential = tf.where(uniform < 1e-4, uniform, -tf.math.log(1 - uniform))
    return -tf.math.log(exponential)


def sample(
    logits: tf.Tensor, banned_ids: Sequence[int], draw: tf.Tensor, *options: tf.Tensor
) -> tf.Tensor:
    """Samples one token [1] from one position's `logits` [..., V], never one of `banned_ids`.

    `options` holds the temperature, top-k and top-p.
    """
    allowed = ~np.isin(np.arange(logits.shape[-1]), banned_ids)
    row = tf.where(allowed, tf.reshape(logits, [1, len(allowed)]), -1e30)
    return tf.reshape(sample_tokens(row, draw, *options), [1])


class Sampling(NamedTuple):
    """Turns a search with beam size 1 into sampling, by offering only one randomly drawn token."""

    inner: State
    draws: tf.Tensor  # [B, T]
    options: tuple[tf.Tensor, ...]  # The temperature, top-k and top-p.

    def candidates(self, beams: ActiveBeams) -> tuple[Candidates, Self]:
        offered, inner = self.inner.candidates(beams)
        draws = beams.packed(tf.reshape(tf.gather(self.draws, beams.position, axis=1), [-1, 1, 1]))
        tokens = sample_tokens(tf.math.log(offered.probs), draws, *self.options)
        drawn = offered._replace(probs=select(offered.probs, tokens, axis=1), tokens=tokens)
        return drawn, self._replace(inner=inner)

    def reordered(self, parents: tf.Tensor) -> Self:
        return self._replace(inner=self.inner.reordered(parents))

    def compacted(self, rows: tf.Tensor, alive: tf.Tensor) -> Self:
        return self._replace(
            inner=self.inner.compacted(rows, alive), draws=select(self.draws, rows)
        )
