"""The whole beam search as one TFLite model of built-in ops."""

import json
import os
import tempfile
from typing import Any

import tensorflow as tf

from t2t_keras import storage
from t2t_keras.decoding import SOURCE_IDS, decode
from t2t_keras.directory import Trained
from t2t_keras.errors import UserError
from t2t_keras.export.manifest import SAMPLES, manifest_of
from t2t_keras.export.quantization import quantize
from t2t_keras.formats import MANIFEST, TFLITE_MODEL
from t2t_keras.litert import litert_pipeline
from t2t_keras.pipeline import SearchOptions
from t2t_keras.startup import native_logs_hidden
from t2t_keras.translator import Request


def convert(trained: Trained, precision: str) -> bytes:
    options = SearchOptions.of(Request(), trained.config.decoding)

    def translate(source_ids: tf.Tensor) -> dict[str, tf.Tensor]:
        best = decode(trained, source_ids, options)
        return {"target_ids": best.ids[:, 0], "score": best.scores[:, 0]}

    root = tf.Module()
    root.weights = [weight.value for weight in trained.model.weights]
    function = tf.function(translate, input_signature=[SOURCE_IDS], autograph=False)
    # Only a SavedModel can give the signature its name.
    with tempfile.TemporaryDirectory() as folder, native_logs_hidden():
        with storage.writes_explained(folder):
            tf.saved_model.save(root, folder, signatures={"translate": function})
        converter = tf.lite.TFLiteConverter.from_saved_model(folder)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        content: bytes = converter.convert()
    return quantize(content) if precision == "int8" else content


def export_tflite(trained: Trained, output: str, precision: str) -> str:
    """Writes the model last, so that a folder that has it has everything."""
    path, files = os.path.join(output, TFLITE_MODEL), trained.tokenizer.to_files()
    for name in {TFLITE_MODEL, *files} & set(storage.names_in(output)):
        if storage.read_bytes(os.path.join(output, name)) != files.get(name):
            raise UserError(f"{output} already holds {name}; choose another --output")
    content, manifest = convert(trained, precision), manifest_of(trained, precision)
    manifest["samples"] = _samples(content, manifest, trained)
    files[MANIFEST] = json.dumps(manifest, ensure_ascii=False).encode()
    for name, data in {**files, TFLITE_MODEL: content}.items():
        storage.write_bytes(os.path.join(output, name), data)
    return path


def _samples(content: bytes, manifest: dict[str, Any], trained: Trained) -> list[dict[str, Any]]:
    """What this very model makes of a few texts, for an app to check itself against."""
    tokenizer = trained.tokenizer
    search = litert_pipeline(content, manifest, tokenizer).search
    options = SearchOptions.of(Request(), trained.config.decoding)
    samples = []
    for text, ids in zip(SAMPLES, tokenizer.source.encode(SAMPLES), strict=True):
        source_ids = tokenizer.source_ids(ids)
        target_ids = search(tf.constant([source_ids]).numpy(), options)[0][0, 0].tolist()
        translation = tokenizer.target.decode(target_ids)
        samples.append(
            {
                "text": text,
                "source_ids": source_ids,
                "target_ids": target_ids,
                "translation": translation,
            }
        )
    return samples
