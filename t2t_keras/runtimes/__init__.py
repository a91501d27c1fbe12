"""`load` and `load_generator`, and the engines that run each kind of model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from t2t_keras import startup
from t2t_keras.errors import UserError
from t2t_keras.formats import MANIFEST, check_kind
from t2t_keras.generator import Generator
from t2t_keras.pipeline import BATCH_SIZE
from t2t_keras.runtimes.exported import ExportedEngine, ExportedTextEngine, Predict
from t2t_keras.runtimes.location import Location, locate
from t2t_keras.tokenizer import Tokenizer
from t2t_keras.translator import Translator

if TYPE_CHECKING:
    from t2t_keras.directory import Trained

_MAX_BATCH_SIZE = 4096
_Engine = TypeVar("_Engine")

# Each engine is imported when it is needed: two of them run without TensorFlow.


def load(
    model: str | os.PathLike[str],
    *,
    precision: str = "auto",
    batch_size: int = BATCH_SIZE,
    timeout: float = 60.0,
) -> Translator:
    """Opens a model to translate with.

    Args:
        model: A model directory, an exported SavedModel or the folder of its versions, a TFLite
            export, or a URL such as `http://localhost:8501/v1/models/translator`.
        precision: `float32`, `bfloat16` or `int8` for a model directory. `auto` is float32 there,
            and for an export it is whatever the export was made with.
        batch_size: The most sentences searched together, or texts sent in one request.
        timeout: Seconds to wait for each answer from a server.
    """
    if not 1 <= batch_size <= _MAX_BATCH_SIZE:
        raise UserError(f"batch_size={batch_size} should be from 1 to {_MAX_BATCH_SIZE}")
    location = locate(model, precision, language_model=False)
    if location.kind in ("url", "saved_model"):
        return Translator(ExportedEngine(_predict(location, timeout), batch_size))
    if location.kind == "tflite" or precision == "int8":
        from t2t_keras.litert import litert_pipeline

        return Translator(_in_litert(location, lambda *parts: litert_pipeline(*parts, batch_size)))
    trained = _trained(location.name, precision, language_model=False)
    from t2t_keras.decoding import local_pipeline

    return Translator(local_pipeline(trained, batch_size))


def load_generator(
    model: str | os.PathLike[str], *, precision: str = "auto", timeout: float = 60.0
) -> Generator:
    """Opens a language model. The arguments are those of `load`, but `auto` is always float32."""
    location = locate(model, precision, language_model=True)
    if location.kind in ("url", "saved_model"):
        return Generator(ExportedTextEngine(_predict(location, timeout)))
    if location.kind == "tflite" or precision == "int8":
        from t2t_keras.litert import litert_text_pipeline

        return Generator(_in_litert(location, litert_text_pipeline, language_model=True))
    trained = _trained(location.name, precision, language_model=True)
    from t2t_keras.generation import TextFunctions

    return Generator(TextFunctions(trained).pipeline())


def _predict(location: Location, timeout: float) -> Predict:
    if location.kind == "url":
        from t2t_keras.runtimes.serving import serving_predict

        return serving_predict(location.name, timeout)
    startup.import_tensorflow()
    from t2t_keras.runtimes.saved_model import saved_model_predict

    return saved_model_predict(location.name)


def _trained(path: str, precision: str, language_model: bool) -> "Trained":
    startup.import_tensorflow()
    from t2t_keras.directory import ModelDirectory

    directory = ModelDirectory(path)
    check_kind(path, directory.read_config().model.is_language_model, wanted=language_model)
    return directory.load("bfloat16" if precision == "bfloat16" else "float32")


def _in_litert(
    location: Location,
    engine: Callable[[bytes, Any, Tokenizer], _Engine],
    language_model: bool = False,
) -> _Engine:
    if location.kind == "directory":
        trained = _trained(location.name, "float32", language_model)
        from t2t_keras.export.manifest import manifest_of
        from t2t_keras.export.tflite import convert

        return engine(convert(trained, "int8"), manifest_of(trained, "int8"), trained.tokenizer)
    file = Path(location.name)

    def read(name: str) -> bytes:
        try:
            return file.with_name(name).read_bytes()
        except OSError as error:
            raise UserError(f"cannot read {error.filename}; copy the whole export again") from None

    content, tokenizer = read(file.name), Tokenizer.from_files(read, origin=str(file.parent))
    try:
        return engine(content, location.manifest, tokenizer)
    except (ValueError, RuntimeError, KeyError):
        raise UserError(f"{file} or its {MANIFEST} is damaged; copy the export again") from None
