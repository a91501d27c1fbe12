"""The process that `conversions` starts: MODEL_DIR OUTPUT [exact]."""

import json
import sys
from pathlib import Path

from t2t_keras import startup
from t2t_keras.errors import UserError
from t2t_keras.formats import CONVERSION_REFUSED, MANIFEST, TFLITE_MODEL
from t2t_keras.translator import Engine, Request

_MOST_DRIFT = 0.1  # Of a score, as a share of one more than its size.


def _convert(model_dir: str, output: Path, exact: bool) -> None:
    startup.import_tensorflow()
    from t2t_keras.decoding import local_pipeline
    from t2t_keras.directory import ModelDirectory
    from t2t_keras.export.manifest import SAMPLES, manifest_of
    from t2t_keras.export.tflite import convert
    from t2t_keras.litert import litert_pipeline

    trained = ModelDirectory(model_dir).load(exact=exact)
    content, manifest = convert(trained, "int8", open_options=True), manifest_of(trained, "int8")
    if not trained.config.model.is_language_model:
        engines = local_pipeline(trained), litert_pipeline(content, manifest, trained.tokenizer)
        full, rounded = (_mean_score(engine, list(SAMPLES)) for engine in engines)
        manifest["keeps_quality"] = abs(rounded - full) <= _MOST_DRIFT * (1 + abs(full))
    output.mkdir()
    files = {MANIFEST: json.dumps(manifest).encode(), TFLITE_MODEL: content}
    for name, data in {**trained.tokenizer.to_files(), **files}.items():
        (output / name).write_bytes(data)


def _mean_score(engine: Engine, texts: list[str]) -> float:
    return sum(ranked[0].score for ranked in engine(texts, Request())) / len(texts)


if __name__ == "__main__":
    try:
        _convert(sys.argv[1], Path(sys.argv[2]), exact="exact" in sys.argv[3:])
    except UserError as error:
        print(error)
        sys.exit(CONVERSION_REFUSED)
