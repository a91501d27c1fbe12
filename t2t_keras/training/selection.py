"""Keeps the weights that one should use: the best on validation, or an average of the last."""

from t2t_keras.console import log
from t2t_keras.directory import ModelDirectory
from t2t_keras.formats import WEIGHTS
from t2t_keras.training.checkpoints import Checkpoints
from t2t_keras.training.state import RunState, Validated
from t2t_keras.training.validation import Result, Validator
from t2t_keras.weights import Arrays, write_arrays

_SETTLED = (
    0.8  # With nothing to check an average on, it takes only steps past this share of the run.
)


class Selection:
    def __init__(self, directory: ModelDirectory, validator: Validator | None) -> None:
        self._path, self._validator = directory / WEIGHTS, validator
        self._checkpoints = Checkpoints(directory)

    def consider(self, weights: Arrays, state: RunState) -> Result | None:
        """Scores this step's weights, and keeps a copy."""
        result = self._validator(weights) if self._validator else None
        state.validations.append(Validated(state.step, *(result[:2] if result else ())))
        self._checkpoints.save_weights(state.step, weights)
        return result

    def offer(self, weights: Arrays, state: RunState) -> None:
        """Lets an unfinished run translate: with its best weights, or until then its newest."""
        if not state.validations or state.best.step == state.step:
            write_arrays(self._path, weights)

    def conclude(self, state: RunState, average_last: int) -> None:
        """Section 6.1 of the paper: averages the last weights, and uses that if it is better."""
        steps = [each.step for each in state.validations[-average_last:]]
        if not self._validator:
            steps = [step for step in steps if step >= _SETTLED * state.step]
        best = state.best
        weights, found = self._checkpoints.average([best.step])
        chosen = f"the weights of step {best.step:,}"
        average, steps = self._checkpoints.average(steps)
        if len(steps) > 1 or not found:
            averaged = Validated(
                state.step, *(self._validator(average)[:2] if self._validator else ())
            )
            if averaged.merit >= best.merit or not found:
                best, weights = averaged, average
                chosen = f"the average of {len(steps)} checkpoints from step {steps[0]:,} on"
        write_arrays(self._path, weights)
        scored = f", validation BLEU {best.bleu:.2f}" if self._validator else ""
        log.info(f"Finished: {self._path} holds {chosen}{scored}")
