"""Converts a model to int8 in the subprocess that `int8_cache` starts, printing each stage."""

import importlib
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np

from t2t_keras.backends import startup
from t2t_keras.backends.compiled_model import pack_weights
from t2t_keras.backends.process import claim_process, exit_with_parent
from t2t_keras.errors import UserError
from t2t_keras.files.formats import CONVERSION_REFUSED, MANIFEST, PACKED_WEIGHTS, TFLITE_MODEL
from t2t_keras.text.inputs import SAMPLES
from t2t_keras.translation.engines.int8 import int8_pipeline
from t2t_keras.translation.inference.batching import Searcher
from t2t_keras.translation.options import SearchOptions


def _convert(model_dirs: list[str], output: str, exact: bool, plugins: list[str]) -> None:
    print("1 of 4: reading the model", flush=True)
    startup.import_tensorflow()
    for module in plugins:
        importlib.import_module(module)
    from t2t_keras.export.manifest import build_manifest
    from t2t_keras.export.signatures.generator_tflite import drift, methods
    from t2t_keras.export.signatures.translator_steps import Programs
    from t2t_keras.export.tflite import convert
    from t2t_keras.models.ensemble import load_ensemble

    trained = load_ensemble(model_dirs, exact=exact)
    translates = not trained.config.model.is_language_model
    print("2 of 4: preparing its search", flush=True)
    programs = Programs(trained) if translates else None
    signatures = programs.methods() if programs else methods(trained)
    print("3 of 4: converting, which takes longest", flush=True)
    content = convert(trained, signatures, "int8")
    print("4 of 4: checking", flush=True)
    manifest = build_manifest(trained, "int8")
    Path(output).mkdir()
    (file := Path(output, TFLITE_MODEL)).write_bytes(content)
    if programs:
        pack_weights(file, file.with_name(PACKED_WEIGHTS))
        manifest["programs"] = programs.layout._asdict()
        search = int8_pipeline(file, manifest, trained.tokenizer, threads=1).searcher
        manifest["drift"] = _drift(trained, search, list(SAMPLES))
    else:
        manifest["drift"] = drift(content, manifest, trained)
    files = {MANIFEST: json.dumps(manifest).encode()}
    for name, data in {**trained.tokenizer.to_files(), **files}.items():
        Path(output, name).write_bytes(data)


def _drift(trained: Any, search: Searcher, texts: list[str]) -> float:
    """Returns the mean difference per token between int8's and float32's log-probabilities."""
    from t2t_keras.models.scoring import score_targets

    greedy = SearchOptions(beam_size=1, n_best=1, length_penalty=0.0, max_length=32)
    gaps, tokens = 0.0, 0
    for ids in trained.tokenizer.encode_sources(texts, trained.tokenizer.languages.examples[0]):
        source = np.array([ids], np.int32)
        [[best]] = search([ids], greedy)
        targets = np.array([best.ids], np.int32)
        exact = score_targets(trained, targets, (source, source >= 0)).log_probs.numpy()
        gaps, tokens = gaps + abs(float(exact.sum() - best.score)), tokens + exact.size
    return gaps / tokens


if __name__ == "__main__":
    exit_with_parent()
    claim_process()
    try:
        _convert(*json.loads(sys.argv[1]))
    except UserError as error:
        print(error, file=sys.stderr)
        sys.exit(CONVERSION_REFUSED)
