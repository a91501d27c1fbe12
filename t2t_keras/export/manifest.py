"""What an export says about itself."""

from typing import Any

from t2t_keras.directory import Trained
from t2t_keras.formats import FORMAT_VERSION

# Made up, so that no line of the user's corpus ships in an export. The last needs byte fallback.
SAMPLES = ("A dog runs.", "Two people are talking in the street.", "½ café 😀")


def manifest_of(trained: Trained, precision: str) -> dict[str, Any]:
    config, tokenizer, _ = trained
    return {
        "format_version": FORMAT_VERSION,
        "language_model": config.model.is_language_model,
        "precision": precision,
        "pad_id": tokenizer.pad_id,
        "end_id": tokenizer.end_id,
        "prefix_ids": tokenizer.prefix_ids,
        "vocab_size": tokenizer.vocab_size,
        "max_source_length": config.model.max_length,
        "decoding": config.decoding.model_dump(),
    }
