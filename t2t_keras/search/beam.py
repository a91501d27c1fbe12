"""Implements beam search (section 6.1 of the paper), using only ops that TFLite has built in."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.search.frontier import ActiveBeams, indices_of
from t2t_keras.search.loops import growing_loop
from t2t_keras.search.pruning import within_beam_margin
from t2t_keras.search.state import State, select

# Compaction drops finished sentences and dead beams from the state. That takes a copy, so it waits
# until the steps since the last one have wasted this much work. A step wastes 1 for each beam,
# whose token later steps must copy, plus a fixed amount on finished sentences.
_WASTE_BETWEEN_COMPACTIONS, _WASTE_OF_A_STEP = 28, 2


class Hypotheses(NamedTuple):
    """Holds each sentence's n-best list, best first. Unused entries score minus infinity."""

    ids: tf.Tensor  # [B, N, T], with the end token unless the limit came first; then padding.
    lengths: tf.Tensor  # [B, N]
    scores: tf.Tensor  # [B, N]
    coverage: tf.Tensor  # [B, N, S]: the attention on each source token, summed over the steps.


class _Live(NamedTuple):
    """Holds the unfinished beams, best first. An unused slot has a log-probability of -∞."""

    ids: tf.Tensor  # [B, K, T]
    newest: tf.Tensor  # [B, K]
    log_probs: tf.Tensor  # [B, K]
    coverage: tf.Tensor  # [B, K, S]


class _Sentences(NamedTuple):
    """Holds the sentences that are still being searched, one in each row of every tensor."""

    rows: tf.Tensor  # Each sentence's index in the original batch.
    limits: tf.Tensor
    live: _Live
    finished: Hypotheses

    @property
    def active(self) -> tf.Tensor:
        """Returns whether each sentence still has a live beam."""
        return self.live.log_probs[:, 0] > -math.inf

    def done(self) -> Any:
        """Returns the batch indices and hypotheses of the sentences that have no live beam."""
        return select((self.rows, self.finished), indices_of(~self.active))


def length_penalty(length: tf.Tensor, alpha: tf.Tensor | float) -> tf.Tensor:
    """Returns the GNMT length penalty, ((5 + length) / 6)^alpha (Wu et al., 2016, equation 14)."""
    return ((5 + tf.cast(length, tf.float32)) / 6) ** alpha


def power_length_penalty(length: tf.Tensor, alpha: tf.Tensor | float) -> tf.Tensor:
    """Returns length^alpha, the length penalty of fairseq and `transformers`."""
    return tf.cast(tf.maximum(length, 1), tf.float32) ** alpha


@dataclasses.dataclass(frozen=True)
class BeamSearch:
    """Runs beam search with a length penalty of exponent `alpha`, and optional beam pruning.

    The numbers from `beam_size` on may be tensors, so that one graph serves all their values.
    """

    pad_id: int
    start_id: int
    end_id: int
    beam_size: tf.Tensor | int
    n_best: tf.Tensor | int
    alpha: tf.Tensor | float
    margin: tf.Tensor | float | None = None  # The margin for beam pruning. None turns pruning off.
    penalty: Callable[[tf.Tensor, Any], tf.Tensor] = length_penalty

    def __call__(self, state: State, limits: tf.Tensor, source_length: Any = 1) -> Hypotheses:
        """Returns each sentence's `n_best` hypotheses, which have 1 to `limits` [B] tokens."""

        def step(position: tf.Tensor, now: _Sentences, state: State, waste: tf.Tensor) -> Any:
            waste += tf.shape(now.live.newest)[1] + _WASTE_OF_A_STEP
            return position + 1, *self._grow(position, now, state), waste

        def steps_then_compaction(
            position: tf.Tensor, now: _Sentences, state: State, results: Any
        ) -> Any:
            position, now, state, _ = growing_loop(
                lambda _, now, __, n: tf.reduce_any(now.active) & (n < _WASTE_BETWEEN_COMPACTIONS),
                step,
                (position, now, state, tf.constant(0)),
            )
            results = tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), results, now.done())
            rows = indices_of(now.active)
            now = select(now, rows)
            return position, now, state.compacted(rows, now.live.log_probs > -math.inf), results

        sentences = self._start(limits, source_length)
        *_, (rows, best) = growing_loop(
            lambda _, now, *__: tf.size(now.rows) > 0,
            steps_then_compaction,
            (tf.constant(0), sentences, state, sentences.done()),
        )
        found: Hypotheses = select(best, tf.math.top_k(-rows, tf.size(rows)).indices)
        return found._replace(ids=found.ids[:, :, : tf.reduce_max(found.lengths)])

    def _start(self, limits: tf.Tensor, source_length: Any) -> _Sentences:
        """Starts each sentence with one beam, since K beams would all take the same first step."""
        batch, longest = tf.size(limits), tf.reduce_max(limits)
        live = _Live(
            ids=tf.fill([batch, 1, longest], self.pad_id),
            newest=tf.fill([batch, 1], self.start_id),
            log_probs=tf.zeros([batch, 1]),
            coverage=tf.zeros([batch, 1, source_length]),
        )
        finished = Hypotheses(
            ids=tf.fill([batch, self.n_best, longest], self.pad_id),
            lengths=tf.zeros([batch, self.n_best], tf.int32),
            scores=tf.fill([batch, self.n_best], -math.inf),
            coverage=tf.zeros([batch, self.n_best, source_length]),
        )
        return _Sentences(tf.range(batch), limits, live, finished)

    def _grow(
        self, position: tf.Tensor, sentences: _Sentences, state: State
    ) -> tuple[_Sentences, State]:
        """Adds a token to each beam, and sorts the results into the live and finished pools."""
        live, length = sentences.live, position + 1
        batch, width = tf.unstack(tf.shape(live.newest))
        beams = ActiveBeams(live.ids, live.newest, position, alive=live.log_probs > -math.inf)
        candidates, state = state.candidates(beams)
        coverage = live.coverage + candidates.attention

        # One of the tokens may be the end token, so K + 1 leave K that continue the beam.
        probs, tokens = candidates.likeliest(self.beam_size + 1)
        tokens, log_probs = beams.spread(tokens), beams.spread(tf.math.log(probs))
        choices = tf.shape(tokens)[2]
        tokens = tf.reshape(tokens, [batch, -1])
        log_probs = tf.reshape(tf.expand_dims(live.log_probs, 2) + log_probs, [batch, -1])
        ends = tf.equal(tokens, self.end_id) | tf.expand_dims(length >= sentences.limits, 1)

        def best_of(log_probs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
            values, picked = tf.math.top_k(log_probs, tf.minimum(self.beam_size, width * choices))
            here = tf.equal(tf.range(tf.shape(live.ids)[2]), position)
            newest = tf.expand_dims(select(tokens, picked, axis=1), 2)
            ids = tf.where(here, newest, select(live.ids, picked // choices, axis=1))
            return ids, values, picked

        # A hypothesis finishes only if it is among the K likeliest candidates. Letting every beam
        # finish would favour short output.
        ids, values, picked = best_of(log_probs)
        ended = select(tf.cast(ends, tf.int32), picked, axis=1) > 0
        scores = tf.where(ended, values / self.penalty(length, self.alpha), -math.inf)
        covered = select(coverage, picked // choices, axis=1)
        new = Hypotheses(ids, tf.fill(tf.shape(scores), length), scores, covered)
        finished = self._merge(sentences.finished, new)

        ids, values, picked = best_of(tf.where(ends, -math.inf, log_probs))
        can_improve = self._can_improve(ids, values, length, sentences.limits, finished)
        # With one beam the search is greedy, and ends with its first hypothesis.
        can_improve &= tf.equal(finished.scores[:, :1], -math.inf) | (self.beam_size > 1)
        widest = tf.maximum(1, tf.reduce_max(tf.reduce_sum(tf.cast(can_improve, tf.int32), axis=1)))
        values, kept = tf.math.top_k(tf.where(can_improve, values, -math.inf), widest)
        ids, picked = select((ids, picked), kept, axis=1)
        parents = picked // choices
        live = _Live(ids, select(tokens, picked, axis=1), values, select(coverage, parents, axis=1))
        return sentences._replace(live=live, finished=finished), state.reordered(parents)

    def _can_improve(
        self,
        ids: tf.Tensor,
        log_probs: tf.Tensor,
        length: tf.Tensor,
        limits: tf.Tensor,
        finished: Hypotheses,
    ) -> tf.Tensor:
        """Returns which beams [B, K] may still enter the n-best list and survive beam pruning."""
        # A log-probability only falls, and the penalty is largest at the limit, so no beam can
        # score above this bound.
        bound = log_probs / tf.expand_dims(self.penalty(limits, self.alpha), 1)
        to_beat = tf.reduce_min(finished.scores, axis=1, keepdims=True)
        if self.margin is None:
            return bound > to_beat
        tie = to_beat * self.penalty(length, self.alpha)
        promising = within_beam_margin(ids, log_probs, length, tie, self.margin)
        # An n-best list needs the runners-up, so the margin applies only when n_best is 1.
        return (bound > to_beat) & (promising | (self.n_best > 1))

    def _merge(self, pool: Hypotheses, new: Hypotheses) -> Hypotheses:
        """Returns the `n_best` highest-scoring hypotheses of `pool` and `new` together."""
        both = Hypotheses(*(tf.concat(parts, axis=1) for parts in zip(pool, new, strict=True)))
        best: Hypotheses = select(both, tf.math.top_k(both.scores, self.n_best).indices, axis=1)
        return best
