"""Defines a run's state. Resuming needs only this, the weights and the optimiser's moments."""

from typing import NamedTuple

from pydantic import BaseModel

_GOOD_STEPS_TO_GROW = 1000


class ValidationRecord(NamedTuple):
    """Records the scores of a step whose weights were saved, or 0 without validation data."""

    step: int
    bleu: float = 0.0
    loss: float = 0.0
    bits_per_byte: float = 0.0  # Only a language model has it.

    @property
    def rank(self) -> tuple[float, float, int]:
        """Orders checkpoints by BLEU, and then by loss.

        The loss decides when BLEU is 0, as it is early in a run and for a language model.
        """
        return self.bleu, -self.loss, self.step


class WarmUp(NamedTuple):
    """Records where a resumed run began to warm up again, and the rate that it rises from."""

    step: int
    seconds: float
    rate: float


class RunState(BaseModel):
    """Tracks a run's progress. The step also fixes the position in the data and the dropout."""

    step: int = 0
    seconds: float = 0.0
    loss_scale: float = 2.0**15  # Only float16 uses it.
    good_steps: int = 0
    validations: list[ValidationRecord] = []
    best_step: int | None = None
    previous_best_step: int = 0  # The best before the last validation.
    kept_steps: list[int] = []  # The model's weights are the mean of these steps' weights.
    rate: float | None = None  # The learning rate at this step.
    warm_up: WarmUp | None = None
    has_moments: bool = True  # Whether the checkpoint holds the optimiser's moments.
    original_digest: str | None = None  # Identifies the model that fine-tuning began with.
    original_scores: dict[str, float] | None = None
    finished: bool = False

    @property
    def best(self) -> ValidationRecord:
        """Returns the best checkpoint's record. Before format 4, BLEU alone chose it."""
        return max(self.validations, key=lambda each: (each.step == self.best_step, each.rank))

    def add_validation(self, record: ValidationRecord, best_step: int) -> None:
        self.previous_best_step = self.best.step if self.validations else 0
        self.validations.append(record)
        self.best_step = best_step

    @property
    def last_improvement(self) -> int:
        """Returns the later of the best step and the step with the highest BLEU."""
        return max(self.best.step, max(self.validations, key=lambda each: each.rank).step)

    def out_of_patience(self, patience: int | None) -> bool:
        """Returns whether early stopping is due: `patience` validations without improvement."""
        if not (patience and self.validations):
            return False
        return sum(each.step > self.last_improvement for each in self.validations) >= patience

    def adapt_loss_scale(self, steps: int, overflows: int) -> None:
        """Halves float16's loss scale for each overflow, and doubles it after many good steps."""
        self.good_steps = 0 if overflows else self.good_steps + steps
        if overflows:
            self.loss_scale /= 2**overflows
        elif self.good_steps >= _GOOD_STEPS_TO_GROW:
            self.loss_scale, self.good_steps = self.loss_scale * 2, 0
