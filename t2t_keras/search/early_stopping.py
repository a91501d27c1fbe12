"""Implements beam search with the early stopping of fairseq and `transformers`."""

import dataclasses
import math
from typing import Any

import tensorflow as tf

from t2t_keras.search.beam import BeamSearch, Hypotheses
from t2t_keras.search.state import State


@dataclasses.dataclass(frozen=True)
class EarlyStoppingSearch(BeamSearch):
    """Stops a sentence once `beam_size` hypotheses have finished, although a live beam might win.

    With `heuristic`, the best live beam must also score below them all at its present length.
    """

    heuristic: bool = False

    def __call__(self, state: State, limits: tf.Tensor, source_length: Any = 1) -> Hypotheses:
        whole_beam = dataclasses.replace(self, n_best=self.beam_size)
        found = BeamSearch.__call__(whole_beam, state, limits, source_length)
        best = Hypotheses(*(each[:, : self.n_best] for each in found))
        return best._replace(ids=best.ids[:, :, : tf.reduce_max(best.lengths)])

    def _can_improve(
        self,
        ids: tf.Tensor,
        log_probs: tf.Tensor,
        length: tf.Tensor,
        limits: tf.Tensor,
        finished: Hypotheses,
    ) -> tf.Tensor:
        worst = tf.reduce_min(finished.scores, axis=1, keepdims=True)  # -∞ until the beam is full.
        if self.heuristic:
            goes_on = log_probs[:, :1] / self.penalty(length, self.alpha) > worst
        else:
            goes_on = tf.equal(worst, -math.inf)
        return goes_on & (log_probs > -math.inf)
