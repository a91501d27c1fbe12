"""Reads and writes a model directory, which holds a config, a tokenizer and weights.

It contains no code, and depends on no path outside itself.
"""

import contextlib
import os
import re
from typing import Any, NamedTuple

import yaml

from t2t_keras.config import Config, load_config
from t2t_keras.config.parts import custom_components
from t2t_keras.console import log
from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import ArrayMapping, Arrays, open_arrays, write_arrays
from t2t_keras.files.formats import CONFIG, FORMAT_VERSION, WEIGHTS, stored_config
from t2t_keras.models import LanguageModel, Transformer
from t2t_keras.models.checkpoint_files import CheckpointChoice, CheckpointFiles, describe
from t2t_keras.models.weights import assign, check_storable, named_weights
from t2t_keras.text.tokenizer import Tokenizer

_CHECKPOINT = re.compile(r"(?:(.*)/)?checkpoints(?:/|/\w+-0*(\d+)\.npz)?")


class Trained(NamedTuple):
    """Bundles a model with its config and its tokenizer."""

    config: Config
    tokenizer: Tokenizer
    model: Any  # A Transformer or a LanguageModel, as the config says.


def build_model(
    config: Config, tokenizer: Tokenizer, policy: str = "float32"
) -> Transformer | LanguageModel:
    """Builds a model with freshly initialised weights, under the Keras dtype policy `policy`."""
    kind = LanguageModel if config.model.is_language_model else Transformer
    model = kind(config.model, tokenizer.vocab_size, dtype=policy)
    model.build()
    if custom_components(config.model):
        check_storable(model, twin=kind(config.model, tokenizer.vocab_size, dtype=policy))
    return model


class ModelDirectory:
    """Reads and writes the files of a model directory. `directory / name` gives a file's path."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = os.fspath(path)

    def __truediv__(self, name: str) -> str:
        return os.path.join(self.path, name)

    def has(self, name: str) -> bool:
        return bool(storage.exists(self / name))

    def read_config(self) -> Config:
        if not storage.exists(self.path):
            raise UserError(f"{self.path} does not exist; give a folder that t2t-train wrote")
        self._refuse_part_of_model()
        return stored_config(self._read(CONFIG), origin=self / CONFIG)

    def write_config(self, config: Config) -> None:
        settings = {"format_version": FORMAT_VERSION, **config.model_dump(mode="json")}
        settings["data"] = config.data.model_dump(mode="json", exclude_defaults=True)
        text = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True)
        storage.write_bytes(self / CONFIG, text.encode())

    def read_tokenizer(self) -> Tokenizer:
        return Tokenizer.from_files(self._read, origin=self.path)

    def write_tokenizer(self, tokenizer: Tokenizer) -> None:
        for name, content in tokenizer.to_files().items():
            storage.write_bytes(self / name, content)

    def load(
        self,
        policy: str = "float32",
        exact: bool = False,
        checkpoint: CheckpointChoice | None = None,
    ) -> Trained:
        """Loads the trained model. With `exact`, its config has beam pruning turned off."""
        config, tokenizer = self.read_config(), self.read_tokenizer()
        if exact:
            config = load_config(config, {"decoding.beam_margin": None})
        with self.open_weights(checkpoint) as arrays:
            model = build_model(config, tokenizer, policy)
            self.assign_weights(model, arrays)
        return Trained(config, tokenizer, model)

    def read_arrays(self) -> Arrays:
        with self.open_weights() as arrays:
            return dict(arrays)

    def open_weights(
        self, checkpoint: CheckpointChoice | None = None
    ) -> contextlib.AbstractContextManager[ArrayMapping]:
        """Opens the model's own weights, or those of a checkpoint or an average of several."""
        if checkpoint is not None:
            files = CheckpointFiles(self.path)
            return files.average(files.chosen_steps(checkpoint))
        self._require(WEIGHTS)
        return open_arrays(self / WEIGHTS)

    def assign_weights(self, model: Transformer | LanguageModel, arrays: ArrayMapping) -> None:
        variables = named_weights(model)
        if unused := arrays.keys() - variables.keys():
            raise UserError(
                f"{self / WEIGHTS} holds {min(unused)}, which {CONFIG} has no place for; "
                "restore the files that were saved together"
            )
        assign(variables, arrays, origin=self / WEIGHTS)

    def _refuse_part_of_model(self) -> None:
        """Explains a path to a checkpoint, or to a file, where a model directory is wanted."""
        if self.has(CONFIG):
            return
        if found := _CHECKPOINT.fullmatch(self.path):
            raise UserError(
                f"{self.path} is part of the checkpoints of {found[1] or '.'}; give that model "
                f"directory, and choose its weights with --checkpoint={found[2] or 'STEP'}"
            )
        if not storage.is_folder(self.path):
            raise UserError(f"{self.path} is a file; give the model directory, which has {CONFIG}")

    def choose_checkpoint(self, checkpoint: CheckpointChoice) -> list[int]:
        """Returns the steps that `checkpoint` names, and logs which weights they give."""
        self.read_config()  # A wrong path gets its own message.
        steps = CheckpointFiles(self.path).chosen_steps(checkpoint)
        log.info(f"Using {describe(steps)} of {self.path}")
        return steps

    def copy_with_checkpoint(self, checkpoint: CheckpointChoice, copy: "ModelDirectory") -> None:
        """Writes the files that inference needs into `copy`, with the weights of `checkpoint`."""
        with self.open_weights(checkpoint) as arrays:
            write_arrays(copy / WEIGHTS, arrays)
        copy.write_tokenizer(self.read_tokenizer())
        copy.write_config(self.read_config())

    def _read(self, name: str) -> bytes:
        self._require(name)
        return storage.read_bytes(self / name)

    def _require(self, name: str) -> None:
        if not self.has(name):
            if self.has("config.json"):
                raise UserError(
                    f"{self.path} is in another library's format; give a model directory, "
                    "which t2t-import can make from a model of transformers"
                )
            raise UserError(
                f"{self.path} is not a complete model directory: {name} is missing; "
                "copy the whole folder, or run t2t-train again to finish it"
            )
