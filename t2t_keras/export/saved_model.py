"""Publishes the next numbered version of a SavedModel, once it has passed a check."""

import json
import os
import uuid
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import tensorflow as tf

from t2t_keras.backends.process import native_logs_hidden
from t2t_keras.backends.signatures import Loaded, Methods, Run, save
from t2t_keras.errors import UserError
from t2t_keras.export.kernels import choose_kernels
from t2t_keras.export.manifest import build_manifest
from t2t_keras.export.signatures import generator_saved_model as generation
from t2t_keras.export.signatures import translator_saved_model as translation
from t2t_keras.export.warmup import write_warmup
from t2t_keras.files import storage
from t2t_keras.files.formats import EXTRA_ASSETS, MANIFEST, newest_version
from t2t_keras.models.directory import Trained
from t2t_keras.text.inputs import SAMPLES
from t2t_keras.text.masking.glossary import Glossary

_TOLERANCE = {"float32": 1e-3, "bfloat16": 0.2}


class Servable(Protocol):
    """Describes a SavedModel's signatures, and how to warm them up and check them.

    Every input and output has the batch as its first axis, which Serving's batching needs.
    """

    @property
    def resources(self) -> Sequence[tf.Module]:
        """Returns the modules, such as tokenizers, that the signatures use besides the weights."""

    def methods(self) -> Methods:
        """Returns each signature's function and input specs, by the signature's name."""

    def warmup_requests(self) -> dict[str, Mapping[str, Any]]:
        """Returns one set of example inputs for each signature."""

    def difference(self, run: Run, texts: list[str], tolerance: float) -> str | None:
        """Describes how the export differs from the model on `texts`, or returns None."""


def export_saved_model(
    trained: Trained, output: str, precision: str, max_bytes: int, glossary: Glossary
) -> str:
    """Writes and checks the next numbered version in `output`, and returns its path."""
    # Serving polls for folders with numeric names, so it never sees this one half written.
    draft = os.path.join(output, f".{uuid.uuid4().hex}{storage.PARTIAL}")
    extra = os.path.join(draft, EXTRA_ASSETS)
    config = trained.config
    reads_sentences = not (
        config.model.is_language_model or config.decoding.task == "summarization"
    )
    try:
        with storage.writes_explained(output):
            tf.io.gfile.makedirs(extra)
        servable: Servable = (
            generation.Signatures(trained, max_bytes)
            if config.model.is_language_model
            else translation.Signatures(trained, max_bytes, glossary)
        )
        manifest = {**build_manifest(trained, precision), "max_bytes": max_bytes}
        with storage.writes_explained(output):
            save(draft, trained.model, servable.methods(), servable.resources)
            if reads_sentences:  # Attention over long texts is faster in oneDNN.
                choose_kernels(draft)
            write_warmup(extra, servable.warmup_requests())
        storage.write_bytes(os.path.join(extra, MANIFEST), json.dumps(manifest).encode())

        _check(draft, servable, max_bytes, _TOLERANCE[precision])

        path = os.path.join(output, str(int(newest_version(storage.names_in(output)) or 0) + 1))
        storage.rename(draft, path)
        return path
    finally:
        storage.remove(draft)


def _check(path: str, servable: Servable, max_bytes: int, tolerance: float) -> None:
    """Raises a UserError if the export at `path` does not agree with the model.

    The export is loaded through a session, as in TensorFlow Serving. A session optimises the whole
    pipeline again for each signature, so the others that wrap the same pipeline are not run.
    """
    texts = [text for text in (*SAMPLES, " ".join(SAMPLES[:2])) if len(text.encode()) <= max_bytes]
    with native_logs_hidden():
        loaded = Loaded(path)

    def run(name: str, inputs: Mapping[str, Any]) -> Any:
        with native_logs_hidden():
            return loaded.run(name, inputs)

    if difference := servable.difference(run, texts, tolerance):
        raise UserError(f"{difference}, so it was not published; check that the model works")
