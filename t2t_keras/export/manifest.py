"""Builds the manifest, which tells a client how to call an export."""

from typing import Any

from t2t_keras.files.formats import FORMAT_VERSION
from t2t_keras.models.directory import Trained


def build_manifest(trained: Trained, precision: str) -> dict[str, Any]:
    """Returns the export's format version, special ids, languages, limits and search settings."""
    config, tokenizer, _ = trained
    languages = tokenizer.languages
    return {
        "format_version": FORMAT_VERSION,
        "language_model": config.model.is_language_model,
        "precision": precision,
        "pad_id": tokenizer.pad_id,
        "end_id": tokenizer.end_id,
        "prefix_ids": [] if languages.needs_choice else tokenizer.prefix_for(languages.resolve()),
        "languages": languages.to_json(),
        "vocab_size": tokenizer.vocab_size,
        "max_source_length": config.model.max_length,
        "decoding": config.decoding.model_dump(),
    }
