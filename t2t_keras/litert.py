"""Runs a TFLite translator in LiteRT, without TensorFlow."""

import os
import queue
from collections.abc import Mapping
from typing import Any

from ai_edge_litert.interpreter import Interpreter

from t2t_keras.config import DecodingConfig
from t2t_keras.pipeline import BATCH_SIZE, Pipeline, SearchOptions
from t2t_keras.startup import native_logs_hidden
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
