"""Publishes the next numbered version of a SavedModel, once it has passed a check."""

import json
import os
import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras import storage
from t2t_keras.decoding import decoding_function, local_pipeline
from t2t_keras.directory import Trained
from t2t_keras.errors import UserError
from t2t_keras.export.manifest import SAMPLES, manifest_of
from t2t_keras.export.signatures import Servable
from t2t_keras.export.warmup import write_warmup
from t2t_keras.formats import EXTRA_ASSETS, MANIFEST, newest_version
from t2t_keras.startup import native_logs_hidden
from t2t_keras.translator import Request, Translation

_TOLERANCE = {"float32": 1e-3, "bfloat16": 0.2}


def export_saved_model(trained: Trained, output: str, precision: str, max_bytes: int) -> str:
    # Serving polls for folders with numeric names, so it never sees this one half written.
    draft = os.path.join(output, f".{uuid.uuid4().hex}{storage.PARTIAL}")
    extra = os.path.join(draft, EXTRA_ASSETS)
    try:
        with storage.writes_explained(output):
            tf.io.gfile.makedirs(extra)
        search = decoding_function(trained)
        servable = Servable(trained, search, max_bytes)
        manifest = {**manifest_of(trained, precision), "max_bytes": max_bytes}
        with storage.writes_explained(output):
            tf.saved_model.save(servable.root, draft, signatures=servable.signatures())
            write_warmup(extra, _warmup_requests(trained))
        storage.write_bytes(os.path.join(extra, MANIFEST), json.dumps(manifest).encode())

        _check(draft, trained, search, max_bytes, _TOLERANCE[precision])

        path = os.path.join(output, str(int(newest_version(storage.names_in(output)) or 0) + 1))
        with storage.writes_explained(path):
            tf.io.gfile.rename(draft, path)
        return path
    finally:
        storage.remove(draft)


def _warmup_requests(trained: Trained) -> dict[str, Mapping[str, Any]]:
    text = np.array([SAMPLES[0].encode()], object)
    unset = {name: np.array([-1], np.int32) for name in ("beam_size", "n_best", "max_length")}
    source_ids = trained.tokenizer.source_ids(trained.tokenizer.source.encode(SAMPLES[:1])[0])
    return {
        "serving_default": {"text": text},
        "translate_with_options": {
            **unset,
            "text": text,
            "length_penalty": np.array([-1], np.float32),
            "split_sentences": np.array([True]),
        },
        "translate_ids": {"source_ids": np.array([source_ids], np.int32)},
    }


def _check(path: str, trained: Trained, search: Any, max_bytes: int, tolerance: float) -> None:
    """Loads the export through a session and warms it up, as Serving does, and then compares it
    with the model. Rounding may swap translations that nearly tie, so any of the n best will do."""
    texts = [text for text in (*SAMPLES, " ".join(SAMPLES[:2])) if len(text.encode()) <= max_bytes]
    with tf.Graph().as_default(), tf.compat.v1.Session() as session, native_logs_hidden():
        signatures = tf.compat.v1.saved_model.load(session, ["serve"], path).signature_def

        def run(name: str, inputs: Mapping[str, Any]) -> Any:
            feeds = {signatures[name].inputs[key].name: value for key, value in inputs.items()}
            return session.run({k: v.name for k, v in signatures[name].outputs.items()}, feeds)

        for name, inputs in _warmup_requests(trained).items():
            run(name, inputs)
        found = run("serving_default", {"text": texts})

    every_beam = Request(n_best=trained.config.decoding.beam_size)
    expected = local_pipeline(trained, function=search)(texts, every_beam)
    for row, ranked in enumerate(expected):
        got = Translation(found["translation"][row].decode(), float(found["score"][row]))
        close = abs(got.score - ranked[0].score) <= tolerance * (1 + abs(got.score))
        if not close or got.translation not in [each.translation for each in ranked]:
            raise UserError(
                f"for {texts[row]!r} the export gives {got!r:.120} but the model "
                f"{ranked[0]!r:.120}, so it was not published; check that the model translates"
            )
