"""Beam search: section 6.1 of the paper. Every op here is also a built-in op of TFLite."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import tensorflow as tf

from t2t_keras.search.loops import growing_loop
from t2t_keras.search.top_k import top_k

# (newest tokens [B, K], their position, ancestry [B, K, L], state) -> (logits [B, K, V], state).
# The tokens of all calls so far, this one included, are numbered 0 to L - 1, and `ancestry` is 1
# at those that make up each beam. So search never reorders the state: it only drops the rows of
# sentences that are done. An axis that the state grows along starts with length 0.
Step: TypeAlias = Callable[[tf.Tensor, tf.Tensor, tf.Tensor, Any], tuple[tf.Tensor, Any]]


class Hypotheses(NamedTuple):
    """Each sentence's N best, best first. Where there are fewer, the rest score minus infinity."""

    ids: tf.Tensor  # [B, N, T], with the end token unless the limit came first; then padding.
    lengths: tf.Tensor  # [B, N]
    scores: tf.Tensor  # [B, N]


class _Live(NamedTuple):
    """The beams that may still grow, best first."""

    ids: tf.Tensor  # [B, K, T]
    newest: tf.Tensor  # [B, K]
    log_probs: tf.Tensor  # [B, K]
    ancestry: tf.Tensor  # [B, K, L], without the newest tokens.


class _Sentences(NamedTuple):
    """The sentences still being searched. Every tensor has one row for each."""

    rows: tf.Tensor  # Their places in the batch.
    limits: tf.Tensor
    done: tf.Tensor
    live: _Live
    finished: Hypotheses
    state: Any


def length_penalty(length: tf.Tensor, alpha: tf.Tensor | float) -> tf.Tensor:
    """Wu et al., 2016, equation 14."""
    return ((5 + tf.cast(length, tf.float32)) / 6) ** alpha


@dataclasses.dataclass(frozen=True)
class BeamSearch:
    """A search's settings. The last three may be tensors, so that one graph serves them all."""

    vocab_size: int
    pad_id: int
    start_id: int
    end_id: int
    banned_ids: Sequence[int]
    beam_size: tf.Tensor | int
    n_best: tf.Tensor | int
    alpha: tf.Tensor | float

    def __call__(self, step: Step, state: Any, limits: tf.Tensor) -> Hypotheses:
        """The best outputs of 1 to `limits` [B] tokens, never the end token alone."""

        def until_one_is_done(position: tf.Tensor, sentences: _Sentences) -> Any:
            return growing_loop(
                lambda _, sentences: ~tf.reduce_any(sentences.done),
                lambda position, sentences: (position + 1, self._grow(step, position, sentences)),
                (position, sentences),
            )

        def set_aside(position: tf.Tensor, sentences: _Sentences, results: Any) -> Any:
            position, sentences = until_one_is_done(position, sentences)
            done = _select((sentences.rows, sentences.finished), _indices(sentences.done))
            results = tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), results, done)
            return position, _select(sentences, _indices(~sentences.done)), results

        sentences = self._start(state, limits)
        no_results = _select((sentences.rows, sentences.finished), _indices(sentences.done))
        _, _, (rows, best) = growing_loop(
            lambda _, sentences, results: tf.size(sentences.rows) > 0,
            set_aside,
            (tf.constant(0), sentences, no_results),
        )
        ids, lengths, scores = _select(best, tf.math.top_k(-rows, tf.size(rows)).indices)
        return Hypotheses(ids[:, :, : tf.reduce_max(lengths)], lengths, scores)

    def _start(self, state: Any, limits: tf.Tensor) -> _Sentences:
        """One beam for each sentence: K of them would all take the same first step."""
        batch, longest = tf.size(limits), tf.reduce_max(limits)
        live = _Live(
            ids=tf.fill([batch, 1, longest], self.pad_id),
            newest=tf.fill([batch, 1], self.start_id),
            log_probs=tf.zeros([batch, 1]),
            ancestry=tf.zeros([batch, 1, 0]),
        )
        finished = Hypotheses(
            ids=tf.fill([batch, self.n_best, longest], self.pad_id),
            lengths=tf.zeros([batch, self.n_best], tf.int32),
            scores=tf.fill([batch, self.n_best], -math.inf),
        )
        return _Sentences(tf.range(batch), limits, limits < 1, live, finished, state)

    def _grow(self, step: Step, position: tf.Tensor, sentences: _Sentences) -> _Sentences:
        """Adds a token to each beam, and sorts the results into the live and finished pools."""
        live, length = sentences.live, position + 1
        batch, beams = tf.unstack(tf.shape(live.newest))
        own_token = tf.tile(tf.expand_dims(tf.one_hot(tf.range(beams), beams), 0), [batch, 1, 1])
        ancestry = tf.concat([live.ancestry, own_token], axis=2)
        logits, state = step(live.newest, position, ancestry, sentences.state)

        tokens, log_probs = self._likeliest(logits, position)
        choices = tf.shape(tokens)[2]
        tokens = tf.reshape(tokens, [batch, -1])
        log_probs = tf.reshape(tf.expand_dims(live.log_probs, 2) + log_probs, [batch, -1])
        ends = tf.equal(tokens, self.end_id) | tf.expand_dims(length >= sentences.limits, 1)

        def best_of(log_probs: tf.Tensor) -> tuple[_Live, tf.Tensor]:
            values, picked = tf.math.top_k(log_probs, tf.minimum(self.beam_size, beams * choices))
            ids, history = _select((live.ids, ancestry), picked // choices, axis=1)
            newest = _select(tokens, picked, axis=1)
            here = tf.equal(tf.range(tf.shape(ids)[2]), position)
            ids = tf.where(here, tf.expand_dims(newest, 2), ids)
            return _Live(ids, newest, values, history), picked

        # Only an ending among the K likeliest counts. Letting every beam end favours short output.
        likeliest, picked = best_of(log_probs)
        ended = _select(tf.cast(ends, tf.int32), picked, axis=1) > 0
        scores = likeliest.log_probs / length_penalty(length, self.alpha)
        new = Hypotheses(
            likeliest.ids, tf.fill(tf.shape(scores), length), tf.where(ended, scores, -math.inf)
        )
        finished = self._merge(sentences.finished, new)
        live, _ = best_of(tf.where(ends, -math.inf, log_probs))

        # A log-probability only falls, and the penalty is largest at the limit, so no live beam
        # can score above this bound.
        bound = live.log_probs[:, 0] / length_penalty(sentences.limits, self.alpha)
        done = (tf.reduce_min(finished.scores, axis=1) >= bound) | (length >= sentences.limits)
        return sentences._replace(done=done, live=live, finished=finished, state=state)

    def _likeliest(self, logits: tf.Tensor, position: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each beam's K + 1 likeliest allowed tokens, of which at least K do not end it."""
        allowed = np.ones((2, self.vocab_size), np.float32)  # At the first position, and later.
        allowed[:, list(self.banned_ids)] = allowed[0, self.end_id] = 0
        probs = tf.nn.softmax(logits) * tf.gather(allowed, tf.minimum(position, 1))
        probs, tokens = top_k(probs, tf.minimum(self.beam_size + 1, self.vocab_size))
        return tokens, tf.math.log(probs)  # Far cheaper than the log of all V.

    def _merge(self, pool: Hypotheses, new: Hypotheses) -> Hypotheses:
        both = Hypotheses(*(tf.concat(parts, axis=1) for parts in zip(pool, new, strict=True)))
        best: Hypotheses = _select(both, tf.math.top_k(both.scores, self.n_best).indices, axis=1)
        return best


def _select(tensors: Any, indices: tf.Tensor, axis: int = 0) -> Any:
    """Picks sentences (axis 0), or each sentence's own choice of beams (axis 1)."""
    return tf.nest.map_structure(
        lambda tensor: tf.gather(tensor, indices, axis=axis, batch_dims=axis), tensors
    )


def _indices(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(mask), [-1]), tf.int32)
