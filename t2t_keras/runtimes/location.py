"""Tells which kind of model a user's `--model` names."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from t2t_keras.backends import startup
from t2t_keras.config import Config
from t2t_keras.config.parts import custom_components
from t2t_keras.errors import UserError, check_choice
from t2t_keras.files.drafts import draft_of
from t2t_keras.files.formats import (
    CONFIG,
    EXTRA_ASSETS,
    MANIFEST,
    TFLITE_MODEL,
    embedded_manifest,
    newest_version,
    read_manifest,
    stored_config,
)

if TYPE_CHECKING:
    from t2t_keras.models.checkpoint_files import CheckpointChoice
    from t2t_keras.models.directory import ModelDirectory


class Location(NamedTuple):
    """Says which kind of model a path or URL names, and where its files are."""

    kind: Literal["url", "saved_model", "tflite", "tflite_text", "directory"]
    name: str
    others: tuple[str, ...] = ()  # An ensemble's other directories.
    checkpoint: tuple[int, ...] | None = None  # The steps whose mean replaces the model's weights.

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *self.others

    def with_others(self, others: Sequence[str]) -> "Location":
        for each in (self, *(locate(name, "auto", language_model=False) for name in others)):
            if others and each.kind != "directory":
                raise UserError(
                    f"{each.name} is an export, but an ensemble needs model directories; "
                    "give those, here or to t2t-export"
                )
        return self._replace(others=tuple(others))

    def with_checkpoint(self, checkpoint: "CheckpointChoice | None") -> "Location":
        if checkpoint is None:
            return self
        if self.kind != "directory":
            raise UserError(
                f"{self.name} is an export, which has no checkpoints; "
                "give its model directory, here or to t2t-export --checkpoint"
            )
        return self._replace(checkpoint=tuple(_directory(self.name).choose_checkpoint(checkpoint)))

    @contextlib.contextmanager
    def as_directories(self) -> Iterator[tuple[str, ...]]:
        """Yields the model directories, with any chosen checkpoint in a temporary one."""
        if self.checkpoint is None:
            yield self.names
            return
        with draft_of(os.path.join(tempfile.gettempdir(), "checkpoint"), is_folder=True) as folder:
            copy = _directory(os.path.join(folder, Path(self.name).resolve().name))
            _directory(self.name).copy_with_checkpoint(self.checkpoint, copy)
            yield copy.path, *self.others


def locate(
    model: str | os.PathLike[str], precision: str, language_model: bool, exact: bool = False
) -> Location:
    """Identifies the model at a path or URL, and refuses options that it cannot honour."""
    check_choice("precision", precision, ("auto", "float32", "bfloat16", "int8"))
    name = os.fspath(model)
    if name.startswith(("http://", "https://")):
        if precision != "auto" or exact:
            raise UserError(
                "a served model has the precision and the search of its export; "
                "leave out --precision and --exact"
            )
        return Location("url", name)
    path = Path(name)
    names = os.listdir(path) if path.is_dir() else []
    version = path / (newest_version(names) or "")
    is_served = (version / "saved_model.pb").exists() or (version / EXTRA_ASSETS).exists()
    if CONFIG in names or not (is_served or TFLITE_MODEL in names or path.suffix == ".tflite"):
        network = _config_of(name).model
        _check_kind(name, network.is_language_model, wanted=language_model)
        custom_components(network)  # Report an unregistered layer before converting anything.
        return Location("directory", name)
    if is_served:
        found = Location("saved_model", str(version))
        manifest = read_manifest(version / EXTRA_ASSETS / MANIFEST)
    else:
        file = path / TFLITE_MODEL if names else path
        if not file.is_file():
            raise UserError(f"cannot read {file}; check the path, or copy the whole export again")
        inside = embedded_manifest(file)
        found = Location("tflite_text" if inside else "tflite", str(file))
        manifest = inside or read_manifest(file.with_name(MANIFEST))
    _check_kind(found.name, manifest.get("language_model", False), wanted=language_model)
    if precision not in ("auto", exported := manifest.get("precision")):
        raise UserError(
            f"{found.name} is {exported}, not {precision}; export again with that --precision"
        )
    if exact and manifest.get("decoding", {}).get("beam_margin"):
        raise UserError(f"{found.name} prunes its search; export again with --exact")
    return found


def _config_of(model_dir: str) -> Config:
    """Reads a model's config, importing TensorFlow only if it is remote or unreadable."""
    with contextlib.suppress(OSError):
        return stored_config(Path(model_dir, CONFIG).read_bytes(), os.path.join(model_dir, CONFIG))
    return _directory(model_dir).read_config()


def _directory(path: str) -> "ModelDirectory":
    startup.import_tensorflow()
    from t2t_keras.models.directory import ModelDirectory

    return ModelDirectory(path)


def _check_kind(origin: str, is_language_model: bool, wanted: bool) -> None:
    if is_language_model and not wanted:
        raise UserError(
            f"{origin} is a language model; use t2t-generate, t2t-evaluate --text or load_generator"
        )
    if wanted and not is_language_model:
        raise UserError(
            f"{origin} is a translator; use t2t-translate, t2t-evaluate with pairs, or load"
        )
