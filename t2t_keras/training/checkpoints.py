"""Saves and restores training checkpoints, and removes those that are no longer needed."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from t2t_keras.console import log
from t2t_keras.errors import DamagedFileError, UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import ArrayMapping, LazyArrays, open_arrays, write_arrays
from t2t_keras.models.checkpoint_files import RUN_STATE, CheckpointFiles
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.models.weights import assign
from t2t_keras.training.state import RunState


class Checkpoints(CheckpointFiles):
    """Manages a run's `checkpoints` folder. Training resumes from step N with `state-N.npz`."""

    def __init__(self, directory: ModelDirectory) -> None:
        super().__init__(directory.path)

    def exist(self) -> bool:
        return bool(self.steps("state"))

    def restore(
        self, weights: Mapping[str, Any], moments: Mapping[str, Any] | None = None
    ) -> RunState | None:
        """Loads the newest undamaged checkpoint into the variables, and returns its run state."""
        for step in reversed(self.steps("state")):
            path = self.path("state", step)
            try:
                with open_arrays(path) as arrays:
                    state = RunState.model_validate_json(str(arrays[RUN_STATE]))
                    assign(weights, arrays, origin=path)
                    if moments and state.has_moments:
                        assign(moments, arrays, origin=path)
                    return state
            except DamagedFileError:
                log.warning(f"{path} is damaged; trying the checkpoint before it")
        if self.exist():
            raise UserError(
                f"every checkpoint in {self.folder} is damaged; "
                "restore one from a copy, or train into a new --model_dir"
            )
        return None

    def save(
        self, trained: ArrayMapping, moments: ArrayMapping, state: RunState, keep_last: int
    ) -> None:
        """Saves a checkpoint, and removes the files that neither it nor the previous one needs.

        A checkpoint without the optimiser's moments is a run's last. It replaces the previous one,
        and stands in for its own step's `weights` file.
        """
        parts = trained, moments if state.has_moments else {}, {RUN_STATE: _stored(state)}
        owners = {name: part for part in parts for name in part}
        write_arrays(self.path("state", state.step), LazyArrays(owners, lambda x: owners[x][x]))

        # The checkpoint before this one is at most one validation behind it.
        previous = int(state.has_moments)
        needed = {each.step for each in state.validations[-keep_last - previous :]}
        needed |= {state.best.step} if state.validations else set()
        needed |= {state.previous_best_step} if previous else set()
        states = [step for step in self.steps("state") if step <= state.step][-1 - previous :]
        for step in needed & (set(self.steps("state")) - {*states, *self.steps("weights")}):
            storage.rename(self.path("state", step), self.path("weights", step))
        self._keep_only("state", states)
        self._keep_only("weights", needed if previous else needed - {state.step})

    def save_weights(self, step: int, trained: ArrayMapping) -> None:
        write_arrays(self.path("weights", step), trained)

    def undamaged(self, steps: Sequence[int]) -> list[int]:
        """Returns those of `steps` whose weights can be read, and warns of any damaged file."""
        found = []
        for step in sorted(set(steps) & set(self.steps())):
            try:
                with self.open(step):
                    found.append(step)
            except DamagedFileError:
                log.warning(f"the checkpoint of step {step:,} is damaged; leaving it out")
        return found

    def _keep_only(self, kind: str, steps: Collection[int]) -> None:
        for step in set(self.steps(kind)) - set(steps):
            storage.remove(self.path(kind, step))
        for name in storage.names_in(self.folder):
            if name.endswith(storage.PARTIAL):  # Left by a save that was killed.
                storage.remove(os.path.join(self.folder, name))


def _stored(state: RunState) -> Any:
    return np.array(state.model_dump_json())
