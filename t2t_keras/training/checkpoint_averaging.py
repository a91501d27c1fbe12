"""Chooses the weights for inference: the best checkpoint, or the result of checkpoint averaging.

BLEU on a small validation set is noisy, and the loss is not. So the choice goes to the lowest loss,
among the candidates whose BLEU is not significantly below the highest.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from t2t_keras.console import log
from t2t_keras.files.arrays import ArrayMapping, write_arrays
from t2t_keras.files.formats import WEIGHTS
from t2t_keras.models.checkpoint_files import describe
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.checkpoints import Checkpoints
from t2t_keras.training.state import RunState, ValidationRecord
from t2t_keras.training.validation import ValidationResult, Validator
from t2t_keras.training.validation_set import ValidationSet, read_translations, write_translations

# Without validation data, checkpoint averaging uses only the steps past this share of the run.
_LATE_SHARE = 0.8
# The highest of many noisy scores has been lucky, so it must pass a stricter test than p < 0.05.
_SIGNIFICANCE_LEVEL = 0.01


class Candidate(NamedTuple):
    """Holds the validation results of a checkpoint, or of the average of several."""

    steps: list[int]
    record: ValidationRecord
    translations: Sequence[str] = ()  # A language model and an earlier release store none.

    @property
    def figures(self) -> str:
        """Returns the validation scores as the end of a sentence, or nothing if there are none."""
        bleu = f"BLEU {self.record.bleu:.2f} and " if self.record.bleu else ""
        return f", with validation {bleu}loss {self.record.loss:.3f}" if self.record.loss else ""


class CheckpointSelector:
    """Validates checkpoints, and writes the best one or their average as the model's weights.

    `build_validator` is called at the first validation, so that the first step does not wait.
    """

    def __init__(
        self,
        directory: ModelDirectory,
        build_validator: Callable[[], Validator] | None,
        pairs: ValidationSet | None,
    ) -> None:
        self._directory, self._checkpoints, self._pairs = directory, Checkpoints(directory), pairs
        self._validator = functools.cache(build_validator) if build_validator else None

    def validate(self, trained: ArrayMapping, state: RunState) -> ValidationResult | None:
        """Scores this step's weights, saves a copy of them, and updates the best step."""
        self._checkpoints.save_weights(state.step, trained)
        with self._checkpoints.for_inference(trained) as weights:
            newest, result = self._scored(weights, [state.step])
        if newest.translations:
            write_translations(self._directory, f"step-{state.step}", newest.translations)
        rivals = [self._stored(state.best)] if state.validations else []
        state.add_validation(newest.record, self._better([*rivals, newest], state).record.step)
        return result

    def write_weights(self, trained: ArrayMapping) -> None:
        with self._checkpoints.for_inference(trained) as weights:
            write_arrays(self._directory / WEIGHTS, weights)

    def save_final_weights(
        self, trained: ArrayMapping, state: RunState, average_last: int
    ) -> Candidate:
        """Saves the best checkpoint or the average of the last ones, whichever is better."""
        earliest = 0 if self._validator else _LATE_SHARE * state.step
        late = [each.step for each in state.validations[-average_last:] if each.step >= earliest]
        whole = self._checkpoints.undamaged([state.best.step, *late])
        candidates = [
            self._stored(state.best if state.best.step in whole else state.validations[-1])
        ]
        if len(late := [step for step in late if step in whole]) > 1:
            with self._checkpoints.average(late) as weights:
                candidates.append(average := self._scored(weights, late)[0])
            if self._validator:
                log.info(f"Scored {describe(late)}{average.figures}")
        chosen = self._better(candidates, state)
        self._explain(chosen, candidates, state)
        if chosen.steps == [state.step]:
            self.write_weights(trained)
        else:
            with self._checkpoints.average(chosen.steps) as weights:
                write_arrays(self._directory / WEIGHTS, weights)
        if chosen.translations:
            write_translations(self._directory, "final", chosen.translations)
        state.kept_steps = chosen.steps
        return chosen

    def report_without_original(self, trained: ArrayMapping, step: int, share: float) -> None:
        """Logs the validation scores that the last step has without interpolation."""
        with self._checkpoints.for_inference(trained) as weights:
            figures = self._scored(weights, [step])[0].figures
        log.info(
            f"The weights are {share:.0%} the original's, to limit forgetting. With "
            f"training.original_share=0, those of step {step:,} would be all new{figures}"
        )

    def _better(self, candidates: Sequence[Candidate], state: RunState) -> Candidate:
        """Returns the candidate with the lowest loss whose BLEU is not significantly worse."""
        top = self._highest_bleu(candidates, state)
        newest_first = candidates[::-1]  # It wins a tie, as when there is no validation data.
        by_loss = sorted(newest_first, key=lambda each: (each.record.loss, -each.record.bleu))
        fit = (each for each in by_loss if not self._is_significantly_worse(each, top))
        return next(fit, max(newest_first, key=lambda each: each.record.rank))

    def _highest_bleu(self, candidates: Sequence[Candidate], state: RunState) -> Candidate:
        earlier = sorted(state.validations, key=lambda each: each.rank)[-1:]
        return max([*candidates, *map(self._stored, earlier)], key=lambda each: each.record.rank)

    def _is_significantly_worse(self, one: Candidate, top: Candidate) -> bool:
        if one.record.bleu >= top.record.bleu:
            return False
        if not (self._pairs and one.translations and top.translations):
            return True
        tests = self._pairs.compare(one.translations, top.translations).values()
        losses = [x.scores.bleu < x.baseline.bleu for x in tests if x.p_value < _SIGNIFICANCE_LEVEL]
        return losses.count(True) > losses.count(False)  # Each direction has a vote.

    def _explain(self, chosen: Candidate, candidates: Sequence[Candidate], state: RunState) -> None:
        top = self._highest_bleu(candidates, state)
        if top.record.bleu > chosen.record.bleu and top.record.loss > chosen.record.loss:
            log.info(
                f"Not keeping {describe(top.steps)}{top.figures}: the lead in BLEU may be noise, "
                "so the lower loss decides"
            )

    def _stored(self, record: ValidationRecord) -> Candidate:
        count = len(self._pairs.untagged) if self._pairs else 0
        translations = read_translations(self._directory, f"step-{record.step}", count)
        return Candidate([record.step], record, translations)

    def _scored(
        self, weights: ArrayMapping, steps: list[int]
    ) -> tuple[Candidate, ValidationResult | None]:
        if self._validator is None:
            return Candidate(steps, ValidationRecord(steps[-1])), None
        result = self._validator()(weights)
        bleu, bits = (result.scores.get(name, 0.0) for name in ("bleu", "bits_per_byte"))
        record = ValidationRecord(steps[-1], bleu, result.loss, bits)
        return Candidate(steps, record, result.translations), result
