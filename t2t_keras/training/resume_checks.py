"""Checks that a run may start or resume in a directory without overwriting other work."""

import contextlib
import json
import os
from collections.abc import Iterator

from t2t_keras.config import Config
from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.files.formats import CONFIG, WEIGHTS, is_ignorable
from t2t_keras.files.locks import LockedError, locked
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.checkpoints import Checkpoints

_LOCK = "train.lock"
_FILLED_IN = ("packing", "fixed_shapes", "length_ratio")  # Earlier releases left these open.


@contextlib.contextmanager
def lock_directory(directory: ModelDirectory) -> Iterator[None]:
    """Locks the directory against a second trainer. The lock is released if the process dies."""
    if storage.exists(directory.path) and not storage.is_folder(directory.path):
        raise UserError(f"{directory.path} is a file; give a folder as --model_dir")
    names = set(storage.names_in(directory.path)) - {_LOCK, CONFIG + storage.PARTIAL}
    if CONFIG not in names and (others := [name for name in names if not is_ignorable(name)]):
        raise UserError(
            f"{directory.path} holds {min(others)} but no run to resume; "
            "give a new or empty folder as --model_dir"
        )
    if CONFIG in names:
        directory.read_config()
    if storage.is_remote(directory.path):  # Object stores have no locks.
        yield
        return
    is_new = not os.path.exists(directory.path)
    with contextlib.ExitStack() as held:
        try:
            with storage.writes_explained(directory.path):
                os.makedirs(directory.path, exist_ok=True)
                held.enter_context(locked(directory / _LOCK, wait=False))
        except LockedError:
            raise UserError(
                f"another trainer is using {directory.path}; stop it, or choose another --model_dir"
            ) from None
        try:
            yield
        finally:
            if is_new and os.listdir(directory.path) == [_LOCK]:
                storage.remove(directory.path)


def stored_run_config(directory: ModelDirectory) -> Config | None:
    """Returns the config of the run to resume, or None if nothing has been trained there."""
    if Checkpoints(directory).exist():
        return directory.read_config()
    if directory.has(WEIGHTS):
        raise UserError(
            f"{directory.path} holds a model but no checkpoint to resume; "
            "choose another --model_dir"
        )
    return None


def check_resumable(directory: ModelDirectory, before: Config, now: Config) -> None:
    """Refuses to resume with changed settings that affect the checkpoint or the batches."""
    training = {"seed", "batch_tokens", "optimizer", "imitation", "sampling_temperature"}
    training |= {"lora_rank", "lora_alpha"}
    fixed = {"model": True, "tokenizer": True, "training": training, "data": {"drop_harmful"}}
    stored, given = (config.model_dump(include=fixed) for config in (before, now))  # type: ignore[arg-type]
    for section, settings in stored.items():
        for name, value in settings.items():
            if given[section][name] != value and name != "dropout":
                raise UserError(
                    f"{directory.path} was trained with {section}.{name}={value}, not "
                    f"{given[section][name]}; repeat that setting, or choose another --model_dir"
                )


def changed_settings(before: Config, now: Config) -> str:
    """Lists the settings that differ, as in `training.steps from 100 to 200`, or returns ""."""
    stored, given = (config.model_dump(mode="json", exclude={"data"}) for config in (before, now))
    return ", ".join(
        f"{section}.{name} from {json.dumps(value)} to {json.dumps(given[section][name])}"
        for section, settings in stored.items()
        for name, value in settings.items()
        if given[section][name] != value and not (value is None and name in _FILLED_IN)
    )
