"""Runs a model directory's int8 conversion in LiteRT, with continuous batching."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from t2t_keras.backends.compiled_model import Model
from t2t_keras.backends.process import cores
from t2t_keras.config import DecodingConfig
from t2t_keras.files.formats import PACKED_WEIGHTS
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.capabilities import PIPELINE_OPTIONS, Capabilities
from t2t_keras.translation.continuous.layout import ProgramLayout
from t2t_keras.translation.continuous.search import ContinuousSearch
from t2t_keras.translation.inference.batching import BATCH_SIZE
from t2t_keras.translation.markup.alignment import Aligner
from t2t_keras.translation.pipeline.stages import Pipeline


def int8_pipeline(
    file: Path,
    manifest: Mapping[str, Any],
    tokenizer: Tokenizer,
    batch_size: int = BATCH_SIZE,
    threads: int | None = None,
) -> Pipeline:
    """Builds the engine, which runs one batch on each core, or a lone batch on all cores."""
    model, decoding = (
        Model(file, file.with_name(PACKED_WEIGHTS)),
        DecodingConfig(**manifest["decoding"]),
    )
    layout, max_length = (
        ProgramLayout.from_json(manifest["programs"]),
        manifest["max_source_length"],
    )
    searcher = ContinuousSearch(model, layout, tokenizer, decoding, batch_size, threads or cores())
    aligner = Aligner(tokenizer, searcher.attend, searcher, max_length)
    options = PIPELINE_OPTIONS | {"alignments"}
    capabilities = Capabilities("int8", options, languages=lambda: tokenizer.languages)
    return Pipeline(tokenizer, searcher, decoding, max_length, aligner, capabilities)
