"""Finds a run's checkpoints, and reads the weights for inference from one or several of them."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from t2t_keras.errors import DamagedFileError, UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import ArrayMapping, LazyArrays, open_arrays
from t2t_keras.files.formats import CHECKPOINTS, ORIGINAL

# A step, several steps to average, or text such as `2000`, `1000,2000`, `last` or `last:3`.
CheckpointChoice: TypeAlias = int | str | Sequence[int | str]

RUN_STATE, ORIGINAL_SHARE, LORA_SCALE = "run_state", "original_share", "lora_scale"
LORA_A, LORA_B, LORA_ROWS = "lora_a/", "lora_b/", "lora_rows/"  # Each precedes a weight's name.
_NOT_WEIGHTS = ("adam_m/", "adam_v/", "momentum/", RUN_STATE, ORIGINAL_SHARE)


class CheckpointFiles:
    """Reads the `checkpoints` folder of a model directory.

    `weights-N.npz` holds what step N had trained, which is every weight or LoRA's adapters.
    `state-N.npz` holds that too, along with all else that resuming needs.
    """

    def __init__(self, model_dir: str) -> None:
        self._model_dir, self.folder = model_dir, os.path.join(model_dir, CHECKPOINTS)

    def path(self, kind: str, step: int) -> str:
        return os.path.join(self.folder, f"{kind}-{step:08d}.npz")

    def steps(self, kind: str = "(?:state|weights)") -> list[int]:
        """Returns the steps that have a file of this kind, or by default of either kind."""
        matches = (re.fullmatch(rf"{kind}-(\d+)\.npz", x) for x in storage.names_in(self.folder))
        return sorted({int(match[1]) for match in matches if match})

    def kept_steps(self) -> list[int]:
        """Returns the steps whose mean is the model's own weights, or none if that is not known."""
        for step in reversed(self.steps("state")):
            with (
                contextlib.suppress(DamagedFileError),
                open_arrays(self.path("state", step)) as arrays,
            ):
                return list(json.loads(str(arrays[RUN_STATE])).get("kept_steps", []))
        return []

    def chosen_steps(self, choice: CheckpointChoice) -> list[int]:
        """Returns the steps that a user's choice names, and refuses any that is not stored."""
        if not (stored := self.steps()):
            raise UserError(f"{self._model_dir} has no checkpoints; leave out --checkpoint")
        given = ",".join(map(str, choice)) if isinstance(choice, list | tuple | range) else choice
        steps = []
        for word in map(str.strip, str(given).split(",")):
            last = re.fullmatch(r"last(?::([1-9][0-9]{0,8}))?", word)
            step = re.fullmatch(r"(?:.*(?:state|weights)-)?([0-9]{1,12})(?:\.npz)?", word)
            if last and int(last[1] or 1) <= len(stored):
                steps += stored[-int(last[1] or 1) :]
            elif step and int(step[1]) in stored:
                steps.append(int(step[1]))
            else:
                raise UserError(
                    f"{self._model_dir} has no checkpoint {word!r:.80}; give one or more of the "
                    f"steps {','.join(map(str, stored))}, or last, or last:N for the last N"
                )
        return sorted(set(steps))

    @contextlib.contextmanager
    def average(self, steps: Sequence[int]) -> Iterator[ArrayMapping]:
        """Yields the mean of the weights for inference at `steps`, as in section 6.1."""
        with contextlib.ExitStack() as files:
            trained = [files.enter_context(self.open(step)) for step in steps]
            yield files.enter_context(self.for_inference(*trained))

    def open(self, step: int) -> contextlib.AbstractContextManager[ArrayMapping]:
        return open_arrays(self.path("weights" if step in self.steps("weights") else "state", step))

    @contextlib.contextmanager
    def for_inference(self, *trained: ArrayMapping) -> Iterator[ArrayMapping]:
        """Yields the mean of checkpoints, each combined with the original weights as it says."""
        with contextlib.ExitStack() as files:
            original: ArrayMapping = {}
            if any(ORIGINAL_SHARE in each or LORA_SCALE in each for each in trained):
                original = files.enter_context(open_arrays(os.path.join(self._model_dir, ORIGINAL)))
            first, *others = [_combined(each, original) for each in trained]
            yield LazyArrays(
                first, lambda name: sum((x[name] for x in others), first[name]) / len(trained)
            )


def describe(steps: Sequence[int]) -> str:
    """Names the checkpoint of one step, or the average of several, for a message."""
    if len(steps) == 1:
        return f"the weights of step {steps[0]:,}"
    return f"the average of {len(steps)} checkpoints, from step {steps[0]:,} to {steps[-1]:,}"


def _combined(trained: ArrayMapping, original: ArrayMapping) -> ArrayMapping:
    """Merges any LoRA adapters, and moves the result a share of the way back to the original.

    That regains general quality faster than it loses in-domain quality (Wortsman et al., 2022).
    """
    share = float(trained.get(ORIGINAL_SHARE, 0.0))
    if LORA_SCALE in trained:
        return LazyArrays(original, lambda x: _merged(original[x], trained, x, 1 - share))

    def interpolated(name: str) -> Any:
        weight = trained[name]
        return weight + share * (original[name] - weight) if share else weight

    return LazyArrays((x for x in trained if not x.startswith(_NOT_WEIGHTS)), interpolated)


def _merged(weight: Any, adapters: ArrayMapping, name: str, strength: float) -> Any:
    """Adds LoRA's update to `weight` in place: `scale·A·B`, or the change to new tokens' rows."""
    if LORA_A + name in adapters:
        product = adapters[LORA_A + name] @ adapters[LORA_B + name]
        weight += strength * float(adapters[LORA_SCALE]) * product.reshape(weight.shape)
    elif LORA_ROWS + name in adapters:
        rows = adapters[LORA_ROWS + name]
        weight[-len(rows) :] += strength * rows
    return weight
