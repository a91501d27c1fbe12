"""Exports a translator as one TFLite file that takes text and returns text."""

import functools
import json
import os
from typing import Any

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from t2t_keras.errors import UserError
from t2t_keras.export.manifest import build_manifest
from t2t_keras.export.quantization import quantize, serialize
from t2t_keras.export.tflite import convert
from t2t_keras.files import storage
from t2t_keras.files.formats import MANIFEST, TFLITE_MODEL
from t2t_keras.models.directory import Trained
from t2t_keras.text.patterns import contains
from t2t_keras.translation.capabilities import Engine
from t2t_keras.translation.engines.keras_model import keras_pipeline
from t2t_keras.translation.engines.tflite_text import SIGNATURE, Status, TfliteTextEngine
from t2t_keras.translation.inference.decoding import decode, decoding_function
from t2t_keras.translation.inference.shortlist_fitting import fit_shortlists
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline.lite.stages import Pipeline

DEFAULT_TEXT_BYTES = 1024
MAX_TEXT_BYTES = 16_384  # At worst, a pattern's time grows with the square of a text's length.
_SAMPLES = ("A dog runs", " Hello {name}! Who is in the street?", "½ café 😀", "Привет, 世界")
# Only a sentence with a full stop or quotation marks can be retried. Models tend to copy the last.
_RETRY_SAMPLES = ("A dog runs.", '"Two people are talking."', "Zzz.")


def export_tflite_text(trained: Trained, output: str, precision: str, max_bytes: int) -> str:
    """Converts the text pipeline and the search, checks them, and returns the new file's path."""
    if trained.config.model.is_language_model:
        raise UserError("tflite_text is for translators; use --format=tflite for a language model")
    if trained.config.decoding.task == "summarization":
        raise UserError("tflite_text is for translators; use --format=tflite for a summariser")
    if TFLITE_MODEL in storage.names_in(output):
        raise UserError(f"{output} already holds {TFLITE_MODEL}; choose another --output")
    shortlists = fit_shortlists(trained)
    search = functools.partial(decode, trained, shortlists=[each.inlined() for each in shortlists])
    pipeline = Pipeline(trained, search)
    inputs = [
        tf.TensorSpec([n], tf.int32, name) for name, n in (("text", max_bytes), ("length", 1))
    ]
    content = convert(trained, {SIGNATURE: (pipeline.__call__, inputs)}, "float32")
    manifest = {**build_manifest(trained, precision), "max_bytes": max_bytes}
    model = keras_pipeline(trained, function=decoding_function(trained, shortlists))
    # Python alone retries for a lost placeholder token, so a retried sample must have none.
    readable = (x for x in _RETRY_SAMPLES if not contains(x, model.alphabet.unknown))
    tagged = trained.tokenizer.languages.tagged_in_turn([*_SAMPLES, *readable])
    texts = [text for text in tagged if len(text.encode()) <= max_bytes]
    _check(TfliteTextEngine(content, manifest), model, texts, trained.config.decoding.beam_size)

    content = quantize(content, trained.tokenizer.vocab_size) if precision == "int8" else content
    content = _with_manifest(content, manifest)
    # Quantisation may change the translation, so this only checks that the final file runs.
    TfliteTextEngine(content, manifest).raw("".join(texts[:1]))
    path = os.path.join(output, TFLITE_MODEL)
    storage.write_bytes(path, content)
    return path


def _check(export: TfliteTextEngine, model: Engine, texts: list[str], beam_size: int) -> None:
    """Raises a UserError if the export and the model translate one of `texts` differently.

    Rounding may swap translations that nearly tie, so any of the model's n best is accepted.
    """
    results = (model(texts, Request(n_best=n_best)) for n_best in (1, beam_size))
    for text, best, every_beam in zip(texts, *results, strict=True):
        found, status = export.raw(text)
        expected = [each.translation for each in best.hypotheses + every_beam.hypotheses]
        is_explained = "cut" in best.reasons or expected[0].startswith(found)
        is_incomplete = status & (Status.CUT | Status.DID_NOT_FIT)
        if not (is_explained if is_incomplete else found in expected):
            raise UserError(
                f"for {text!r} the export gives {found!r:.120} but the model {expected[0]!r:.120}, "
                "so it was not published; check that the model works"
            )


def _with_manifest(content: bytes, manifest: dict[str, Any]) -> bytes:
    """Returns the TFLite model with the manifest embedded, and with duplicate buffers merged.

    The names of inner tensors and empty quantisation records are removed, since they take
    megabytes.
    """
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    numbers = {b"": 0}  # Maps the content of each buffer that stays to its new index.

    def number_of(data: Any) -> int:
        return numbers.setdefault(b"" if data is None else bytes(data), len(numbers))

    for graph in model.subgraphs:
        graph.name = None
        for tensor in graph.tensors:
            tensor.buffer = number_of(model.buffers[tensor.buffer].data)
            tensor.name = tensor.name if graph is model.subgraphs[0] else None
            if tensor.quantization and tensor.quantization.scale is None:
                tensor.quantization = None
    for entry in model.metadata:
        entry.buffer = number_of(model.buffers[entry.buffer].data)
    model.metadata.append(schema.MetadataT(MANIFEST, number_of(json.dumps(manifest).encode())))
    model.buffers = [schema.BufferT(np.frombuffer(x, np.uint8) if x else None) for x in numbers]
    return serialize(model)
