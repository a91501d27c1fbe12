"""The process that `conversions` starts: MODEL_DIR OUTPUT [exact]."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from t2t_keras import startup
from t2t_keras.errors import UserError
from t2t_keras.formats import CONVERSION_REFUSED, MANIFEST, TFLITE_MODEL
from t2t_keras.pipeline import Search, SearchOptions


def _convert(model_dir: str, output: Path, exact: bool) -> None:
    startup.import_tensorflow()
    from t2t_keras.directory import ModelDirectory
    from t2t_keras.export.manifest import SAMPLES, manifest_of
    from t2t_keras.export.tflite import convert
    from t2t_keras.litert import litert_pipeline

    trained = ModelDirectory(model_dir).load(exact=exact)
    content, manifest = convert(trained, "int8", open_options=True), manifest_of(trained, "int8")
    if not trained.config.model.is_language_model:
        search = litert_pipeline(content, manifest, trained.tokenizer, threads=1).search
        manifest["drift"] = _drift(trained, search, list(SAMPLES))
    output.mkdir()
    files = {MANIFEST: json.dumps(manifest).encode(), TFLITE_MODEL: content}
    for name, data in {**trained.tokenizer.to_files(), **files}.items():
        (output / name).write_bytes(data)


def _drift(trained: Any, search: Search, texts: list[str]) -> float:
    """How far rounding moves the log-probability of what the int8 model writes, for each token."""
    _, tokenizer, model = trained
    gaps, tokens = 0.0, 0
    for source in tokenizer.encode_sources(texts):
        greedy = SearchOptions(beam_size=1, n_best=1, length_penalty=0.0, max_length=32)
        ids, scores = search(np.array([source], np.int32), greedy)
        target, mask = ids[0, 0], np.ones((1, len(source)), bool)
        read = np.array([[tokenizer.start_id, *target[:-1]]])
        logits = model.embedding.logits(model.features(np.array([source]), mask, read)).numpy()[0]
        exact = logits[np.arange(len(target)), target] - np.logaddexp.reduce(logits, axis=1)
        gaps, tokens = gaps + abs(float(exact.sum() - scores[0, 0])), tokens + len(target)
    return gaps / tokens


if __name__ == "__main__":
    try:
        _convert(sys.argv[1], Path(sys.argv[2]), exact="exact" in sys.argv[3:])
    except UserError as error:
        print(error)
        sys.exit(CONVERSION_REFUSED)
