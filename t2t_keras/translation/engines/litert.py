"""Runs a `tflite` export, which holds a whole beam search over token ids, in LiteRT."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from t2t_keras.backends.litert import MOST_INTERPRETERS, Interpreters
from t2t_keras.backends.process import cores
from t2t_keras.config import DecodingConfig
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.capabilities import Capabilities
from t2t_keras.translation.inference.batching import BATCH_SIZE, BatchedSearch
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.stages import Pipeline

# LiteRT copies the KV cache at every step, which is cheap only while it fits in the CPU's cache.
# For a model of _MODEL_BYTES, that allows _BATCH_TOKENS source tokens times beams.
_MODEL_BYTES, _BATCH_TOKENS = 60e6, 1400
_SHARED_BYTES = 16e6  # A smaller model's matrix products end before a second thread wakes.


def litert_pipeline(
    model: bytes,
    manifest: Mapping[str, Any],
    tokenizer: Tokenizer,
    batch_size: int = BATCH_SIZE,
    threads: int | None = None,
) -> Pipeline:
    """Builds the LiteRT engine, which runs one batch on each core, or a lone batch on all cores."""
    threads, decoding = threads or cores(), DecodingConfig(**manifest["decoding"])
    workers = min(threads, MOST_INTERPRETERS)
    all_cores = per_core = Interpreters(model, threads // workers, size=workers)
    if workers > 1 and len(model) > _SHARED_BYTES:
        all_cores = Interpreters(model, workers, size=1)
    all_cores.signatures()

    def search(source_ids: Any, options: SearchOptions, pool: Interpreters = per_core) -> Any:
        found = pool.call("translate", source_ids=source_ids)
        # Exports before format 4 do not look for omissions.
        uncovered = found.get("uncovered", np.zeros((len(source_ids), 3), np.int32))
        return found["target_ids"][:, None], found["score"][:, None], uncovered

    def single_batch_search(source_ids: Any, options: SearchOptions) -> Any:
        return search(source_ids, options, per_core if all_cores.are_busy else all_cores)

    batch_tokens = int(_BATCH_TOKENS * max(1, (_MODEL_BYTES / len(model)) ** 0.5))
    searcher = BatchedSearch(
        search, tokenizer.pad_id, batch_size, workers, single_batch_search, batch_tokens
    )
    capabilities = Capabilities(
        "a TFLite export", fixed_search=decoding, languages=lambda: tokenizer.languages
    )
    return Pipeline(
        tokenizer, searcher, decoding, manifest["max_source_length"], None, capabilities
    )
