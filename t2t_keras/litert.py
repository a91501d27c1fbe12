"""Runs a TFLite model in LiteRT, without TensorFlow."""

import os
import queue
import threading
from collections.abc import Mapping
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from t2t_keras.config import DecodingConfig
from t2t_keras.pipeline import BATCH_SIZE, Pipeline, SearchOptions
from t2t_keras.startup import native_logs_hidden
from t2t_keras.text_pipeline import Sampling, TextPipeline
from t2t_keras.tokenizer import Tokenizer

_MOST_WORKERS = 4  # Each holds a packed copy of the weights.


def litert_pipeline(
    model: bytes, manifest: Mapping[str, Any], tokenizer: Tokenizer, batch_size: int = BATCH_SIZE
) -> Pipeline:
    """Text to text with one batch on each core."""
    decoding = DecodingConfig(**manifest["decoding"])
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    idle: queue.SimpleQueue[Any] = queue.SimpleQueue()  # An interpreter serves one call at a time.
    with native_logs_hidden():
        for _ in range(workers):
            interpreter = Interpreter(model_content=model, num_threads=1)
            interpreter.allocate_tensors()
            idle.put(interpreter.get_signature_runner("translate"))

    def search(source_ids: Any, options: SearchOptions) -> tuple[Any, Any]:
        translate = idle.get()
        try:
            result = translate(source_ids=source_ids)
        finally:
            idle.put(translate)
        return result["target_ids"][:, None], result["score"][:, None]

    limit = manifest["max_source_length"]
    return Pipeline(tokenizer, search, decoding, limit, batch_size, workers, fixed_search=True)


def litert_text_pipeline(
    model: bytes, manifest: Mapping[str, Any], tokenizer: Tokenizer
) -> TextPipeline:
    with native_logs_hidden():
        interpreter, in_use = Interpreter(model_content=model, num_threads=1), threading.Lock()
        interpreter.allocate_tensors()
        runners = {name: interpreter.get_signature_runner(name) for name in ("sample", "score")}

    def call(signature: str, **inputs: Any) -> Any:
        with in_use:
            return runners[signature](**{name: np.asarray(x) for name, x in inputs.items()})

    def extend(ids: Any, sampling: Sampling) -> Any:
        return call("sample", ids=ids, **sampling._asdict())["output_ids"]

    return TextPipeline(
        tokenizer,
        extend,
        lambda ids: call("score", ids=ids)["log_probs"],
        manifest["max_source_length"],
        manifest["decoding"]["max_tokens"],
    )
