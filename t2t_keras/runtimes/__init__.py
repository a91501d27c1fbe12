"""`load`, and the engines that run each kind of model."""

import os
from pathlib import Path

from t2t_keras import startup
from t2t_keras.errors import UserError, check_choice
from t2t_keras.formats import (
    CONFIG,
    EXTRA_ASSETS,
    MANIFEST,
    TFLITE_MODEL,
    newest_version,
    read_manifest,
)
from t2t_keras.pipeline import BATCH_SIZE
from t2t_keras.tokenizer import Tokenizer
from t2t_keras.translator import Engine, Translator

_MAX_BATCH_SIZE = 4096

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
    check_choice("precision", precision, ("auto", "float32", "bfloat16", "int8"))
    if not 1 <= batch_size <= _MAX_BATCH_SIZE:
        raise UserError(f"batch_size={batch_size} should be from 1 to {_MAX_BATCH_SIZE}")
    name = os.fspath(model)
    if name.startswith(("http://", "https://")):
        from t2t_keras.runtimes.serving import serving_engine

        if precision != "auto":
            raise UserError("a served model has the precision of its export; leave out --precision")
        return Translator(serving_engine(name, batch_size, timeout))
    path = Path(name)
    names = os.listdir(path) if path.is_dir() else []
    if CONFIG not in names:
        version = path / (newest_version(names) or "")
        if (version / "saved_model.pb").exists() or (version / EXTRA_ASSETS).exists():
            return Translator(_saved_model(version, precision, batch_size))
        if TFLITE_MODEL in names or path.suffix == ".tflite":
            return Translator(
                _tflite(path / TFLITE_MODEL if names else path, precision, batch_size)
            )
    return Translator(_model_directory(name, precision, batch_size))


def _model_directory(path: str, precision: str, batch_size: int) -> Engine:
    startup.import_tensorflow()
    from t2t_keras.decoding import local_pipeline
    from t2t_keras.directory import ModelDirectory

    trained = ModelDirectory(path).load("bfloat16" if precision == "bfloat16" else "float32")
    if precision != "int8":
        return local_pipeline(trained, batch_size)

    from t2t_keras.export.manifest import manifest_of
    from t2t_keras.export.tflite import convert
    from t2t_keras.litert import litert_pipeline

    manifest = manifest_of(trained, precision)
    return litert_pipeline(convert(trained, precision), manifest, trained.tokenizer, batch_size)


def _saved_model(path: Path, precision: str, batch_size: int) -> Engine:
    startup.import_tensorflow()
    from t2t_keras.runtimes.saved_model import saved_model_engine

    _check_precision(path, read_manifest(path / EXTRA_ASSETS / MANIFEST)["precision"], precision)
    return saved_model_engine(path, batch_size)


def _tflite(file: Path, precision: str, batch_size: int) -> Engine:
    from t2t_keras.litert import litert_pipeline

    def read(name: str) -> bytes:
        try:
            return file.with_name(name).read_bytes()
        except OSError as error:
            raise UserError(f"cannot read {error.filename}; copy the whole export again") from None

    content, manifest = read(file.name), read_manifest(file.with_name(MANIFEST))
    _check_precision(file, manifest["precision"], precision)
    tokenizer = Tokenizer.from_files(read, origin=str(file.parent))
    try:
        return litert_pipeline(content, manifest, tokenizer, batch_size)
    except (ValueError, RuntimeError, KeyError):
        raise UserError(f"{file} or its {MANIFEST} is damaged; copy the export again") from None


def _check_precision(path: Path, exported: str, wanted: str) -> None:
    if wanted not in ("auto", exported):
        raise UserError(f"{path} is {exported}, not {wanted}; export again with that --precision")
