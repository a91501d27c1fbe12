"""Implements `load` and `load_generator`, which choose the engine for each kind of model."""

import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from t2t_keras.backends import startup
from t2t_keras.backends.pickling import picklable_by_path
from t2t_keras.backends.predict import Predict
from t2t_keras.backends.process import check_threads
from t2t_keras.console import log
from t2t_keras.errors import UserError
from t2t_keras.files.formats import MANIFEST, WEIGHTS, embedded_manifest, read_manifest
from t2t_keras.files.size_limits import has_memory_for_int8
from t2t_keras.generation import engines as generation
from t2t_keras.generation.api import Engine as GenerationEngine
from t2t_keras.generation.api import Generator
from t2t_keras.runtimes.int8_cache import ConversionError, cached_conversion
from t2t_keras.runtimes.location import Location, locate
from t2t_keras.text.inputs import Paths, listed_paths
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.api import Translator
from t2t_keras.translation.capabilities import Engine
from t2t_keras.translation.engines.int8 import int8_pipeline
from t2t_keras.translation.engines.litert import litert_pipeline
from t2t_keras.translation.engines.saved_model import SavedModelEngine
from t2t_keras.translation.engines.tflite_text import TfliteTextEngine
from t2t_keras.translation.inference.batching import BATCH_SIZE

if TYPE_CHECKING:
    from t2t_keras.models.checkpoint_files import CheckpointChoice
    from t2t_keras.models.directory import Trained

_MAX_BATCH_SIZE = 4096
# The sizes of weights for which `auto` means int8. A smaller model is a toy, used too little to
# repay a conversion. A larger one's conversion is so slow and large that it must be asked for.
_INT8_BYTES = range(4_000_000, 1_000_000_000)
_MOST_DRIFT = 0.1  # In log-probability for each token, between int8 and float32.
_Engine = TypeVar("_Engine")

# Modules that need TensorFlow are imported late, since LiteRT and Serving run without it.


@picklable_by_path
def load(
    model: str | os.PathLike[str],
    *,
    precision: str = "auto",
    batch_size: int = BATCH_SIZE,
    timeout: float = 60.0,
    threads: int | None = None,
    exact: bool = False,
    ensemble: Paths = (),
    checkpoint: "CheckpointChoice | None" = None,
) -> Translator:
    """Opens a model to translate with.

    Args:
        model: A model directory, an exported SavedModel or the folder of its versions, a TFLite
            export, or a URL such as `http://localhost:8501/v1/models/translator`.
        precision: `float32`, `bfloat16` or `int8` for a model directory. `auto` picks one and
            says which. An export has the precision that it was made with.
        batch_size: The most sentences searched together, or texts sent in one request.
        timeout: Seconds to wait for each answer from a server.
        threads: How many cores to use. The default is all of them.
        exact: Whether to turn off the beam pruning and shortlist of `decoding.beam_margin`.
        ensemble: More model directories, with the same vocabulary, to ensemble with `model`.
        checkpoint: The step of a checkpoint to use in place of `model`'s own weights, a list of
            steps to average, `"last"`, or `"last:3"` for the average of the last three.
    """
    if not 1 <= batch_size <= _MAX_BATCH_SIZE:
        raise UserError(f"batch_size={batch_size} should be from 1 to {_MAX_BATCH_SIZE}")
    check_threads(threads)
    location = locate(model, precision, language_model=False, exact=exact)
    location = location.with_others(listed_paths(ensemble)).with_checkpoint(checkpoint)
    if location.kind in ("url", "saved_model"):
        predict = _predict(location, timeout, threads)
        if location.kind == "url":
            return Translator(SavedModelEngine(predict, batch_size))
        return Translator(SavedModelEngine.in_process(predict, batch_size, threads))
    if location.kind == "tflite_text":
        return Translator(_text_engine(Path(location.name), threads))

    kind = _on_content(litert_pipeline) if location.kind == "tflite" else int8_pipeline
    in_litert = functools.partial(kind, batch_size=batch_size, threads=threads)
    if location.kind == "tflite" or precision == "int8":
        return Translator(_in_litert(location, in_litert, exact)[0])
    open_keras = functools.partial(_keras_engine, location, precision, batch_size, threads, exact)
    if precision == "auto" and _suits_int8(location):
        engine = _accurate_int8(location, in_litert, exact)
        if engine is not None:
            log.info("Translating in int8, with LiteRT")
            return Translator(engine, open_keras)
    opened = open_keras()
    if precision == "auto":
        log.info("Translating in float32, with TensorFlow")
    return Translator(opened)


@picklable_by_path
def load_generator(
    model: str | os.PathLike[str],
    *,
    precision: str = "auto",
    timeout: float = 60.0,
    threads: int | None = None,
    checkpoint: "CheckpointChoice | None" = None,
) -> Generator:
    """Opens a language model. The arguments are those of `load`.

    Where `auto` generates in int8, scoring and sampling with a given seed still run in float32.
    """
    check_threads(threads)
    location = locate(model, precision, language_model=True).with_checkpoint(checkpoint)
    if location.kind in ("url", "saved_model"):
        return Generator(generation.SavedModelEngine(_predict(location, timeout, threads)))
    in_litert = functools.partial(_on_content(generation.litert_pipeline), threads=threads)
    if location.kind == "tflite" or precision == "int8":
        return Generator(_in_litert(location, in_litert)[0])

    def open_keras() -> GenerationEngine:
        trained = _trained(location, precision, threads)
        from t2t_keras.generation.decoding import Functions

        return Functions(trained).pipeline()

    if precision == "auto" and _suits_int8(location):
        engine = _accurate_int8(location, in_litert)
        if engine is not None:
            log.info("Generating in int8, with LiteRT. Scores and seeded samples use float32")
            return Generator(engine, open_keras)
        log.info("Generating in float32, with TensorFlow")
    return Generator(open_keras())


def _text_engine(file: Path, threads: int | None) -> TfliteTextEngine:
    manifest = embedded_manifest(file) or {}
    try:
        return TfliteTextEngine(file.read_bytes(), manifest, threads)
    except (ValueError, RuntimeError, KeyError):
        raise UserError(f"{file} is damaged; copy the export again") from None


def _suits_int8(location: Location) -> bool:
    files = [Path(name, WEIGHTS) for name in location.names]
    if not all(map(Path.is_file, files)):
        return False
    size = sum(map(os.path.getsize, files))
    if size not in _INT8_BYTES or not has_memory_for_int8(size):
        return False
    # Without a driver, skip importing TensorFlow.
    has_driver = shutil.which("nvidia-smi") is not None
    return not (has_driver and startup.import_tensorflow().config.list_physical_devices("GPU"))


def _accurate_int8(
    location: Location, engine: Callable[[Path, Any, Tokenizer], _Engine], exact: bool = False
) -> _Engine | None:
    """Opens a model's int8 conversion, or logs why not if it fails or its scores drift too far."""
    try:
        opened, manifest = _in_litert(location, engine, exact, retry=False)
    except ConversionError as error:
        log.warning(str(error))
        return None
    if manifest["drift"] <= _MOST_DRIFT:
        return opened
    log.info("In int8 this model's scores drift too far")
    return None


def _predict(location: Location, timeout: float, threads: int | None) -> Predict:
    if location.kind == "url":
        from t2t_keras.runtimes.serving import serving_predict

        return serving_predict(location.name, timeout)
    startup.import_tensorflow(threads)
    from t2t_keras.runtimes.saved_model import saved_model_predict

    return saved_model_predict(location.name)


def _trained(
    location: Location,
    precision: str,
    threads: int | None,
    exact: bool = False,
) -> "Trained":
    startup.import_tensorflow(threads)
    from t2t_keras.models.ensemble import load_ensemble

    policy = "bfloat16" if precision == "bfloat16" else "float32"
    return load_ensemble(location.names, policy, exact, location.checkpoint)


def _keras_engine(
    location: Location, precision: str, batch_size: int, threads: int | None, exact: bool
) -> Engine:
    trained = _trained(location, precision, threads, exact)
    from t2t_keras.translation.engines.keras_model import keras_pipeline

    return keras_pipeline(trained, batch_size, threads=threads)


def _on_content(engine: Callable[..., _Engine]) -> Callable[..., _Engine]:
    """Adapts a function that builds an engine from a TFLite file's bytes to take its path."""
    return lambda file, *others, **options: engine(file.read_bytes(), *others, **options)


def _in_litert(
    location: Location,
    engine: Callable[[Path, Any, Tokenizer], _Engine],
    exact: bool = False,
    retry: bool = True,
) -> tuple[_Engine, Any]:
    """Opens a TFLite export or a model's int8 conversion, and returns the engine and manifest."""

    def opened(file: Path) -> tuple[_Engine, Any]:
        def read(name: str) -> bytes:
            try:
                return file.with_name(name).read_bytes()
            except OSError:
                raise UserError(
                    f"cannot read {file.with_name(name)}; copy the whole export again"
                ) from None

        manifest = read_manifest(file.with_name(MANIFEST))
        tokenizer = Tokenizer.from_files(read, origin=str(file.parent))
        try:
            return engine(file, manifest, tokenizer), manifest
        except (OSError, ValueError, RuntimeError, KeyError):
            raise UserError(f"{file} or its {MANIFEST} is damaged; copy the export again") from None

    if location.kind == "tflite":
        return opened(Path(location.name))
    with location.as_directories() as names, cached_conversion(names, exact, retry) as file:
        return opened(file)
