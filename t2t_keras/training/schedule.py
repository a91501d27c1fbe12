"""Computes a run's length and its learning rate schedule, from section 5.3 of the paper."""

import math

from t2t_keras.config import Config
from t2t_keras.training.state import WarmUp

_JUMP = 1.5  # A resumed run warms up again if its rate would rise by more than this factor.


class Schedule:
    """Gives the progress of a run, and its learning rate with warm-up and decay, at any step."""

    def __init__(self, config: Config, batches_per_epoch: int) -> None:
        self._training = training = config.training
        self._peak = (
            training.learning_rate or (config.model.d_model * training.warmup_steps) ** -0.5
        )
        by_epochs = math.ceil(training.epochs * batches_per_epoch) if training.epochs else None
        self.steps = min(training.steps or math.inf, by_epochs or math.inf)
        self.batches_per_epoch = batches_per_epoch
        self.seconds = 60 * (training.minutes or math.inf)

    def progress(self, step: int, seconds: float) -> float:
        """Returns the share of the run that is done after `step` steps that took `seconds`."""
        return max(step / self.steps, seconds / self.seconds)

    def rate(self, step: int, seconds: float, warm_up: WarmUp | None = None) -> float:
        """Returns the learning rate of `step`, counted from 1, after `seconds` of training.

        After a `warm_up` begins, the rate rises from that warm-up's own to the schedule's. This
        takes `warmup_steps`, or a third of the rest of the run if that is shorter.
        """
        planned = self._planned_rate(step, seconds)
        if not warm_up or (begun := self.progress(warm_up.step, warm_up.seconds)) >= 1:
            return planned
        by_steps = (step - warm_up.step) / self._training.warmup_steps
        warmed = max(by_steps, 3 * (self.progress(step, seconds) - begun) / (1 - begun))
        if warmed >= 1:
            return planned
        return min(planned, warm_up.rate + warmed * (planned - warm_up.rate))

    def warm_up_after_jump(self, now: WarmUp, earlier: WarmUp | None) -> WarmUp | None:
        """Returns `now` if the schedule is far above the rate that the run has reached."""
        return now if self.rate(now.step, now.seconds, earlier) > _JUMP * now.rate else earlier

    def _planned_rate(self, step: int, seconds: float) -> float:
        warmed = step / self._training.warmup_steps
        if self._training.schedule == "inverse_sqrt":
            # With the default peak, this is d_model^-0.5 · min(step^-0.5, step · warmup^-1.5).
            return float(self._peak * min(warmed**-0.5, warmed))
        warmed = max(warmed, 3 * self.progress(step, seconds))
        if warmed <= 1:
            return self._peak * warmed
        peak_at = self.progress(step, seconds) / warmed  # Progress grows in step with warm-up.
        left = max(0, 1 - self.progress(step - 1, seconds))
        return self._peak * min(1, left / (1 - peak_at))
