"""Defines a translator's TFLite signatures, which run a whole beam search over token ids."""

from typing import Any

import tensorflow as tf

from t2t_keras.backends.signatures import Methods
from t2t_keras.models.directory import Trained
from t2t_keras.text.inputs import SAMPLES
from t2t_keras.translation.engines.litert import litert_pipeline
from t2t_keras.translation.inference.decoding import (
    SOURCE_IDS,
    decode,
    with_tagged_ratios,
)
from t2t_keras.translation.inference.shortlist_fitting import fit_shortlists
from t2t_keras.translation.options import Request, SearchOptions


def methods(trained: Trained) -> Methods:
    """Returns the `translate` signature, whose search options are fixed at export time."""
    options = SearchOptions.of(Request(), trained.config.decoding)
    shortlists = fit_shortlists(trained)

    def translate(source_ids: tf.Tensor) -> dict[str, tf.Tensor]:
        best = decode(
            trained, source_ids, with_tagged_ratios(trained, source_ids, options), shortlists
        )
        ids, score = best.ids[:, 0], best.scores[:, 0]
        return {"target_ids": ids, "score": score, "uncovered": best.uncovered}

    return {"translate": (translate, [SOURCE_IDS])}


def reference_samples(content: bytes, manifest: dict[str, Any], trained: Trained) -> list[Any]:
    """Returns the export's translations of a few texts, for an app to test itself against."""
    tokenizer = trained.tokenizer
    search = litert_pipeline(content, manifest, tokenizer).searcher
    options = SearchOptions.of(Request(), trained.config.decoding)
    samples = []
    for text in tokenizer.languages.tagged_in_turn(SAMPLES):
        [source_ids] = tokenizer.encode_sources([text])
        target_ids = search([source_ids], options)[0][0].ids
        translation = tokenizer.target.decode(target_ids)
        samples.append(
            {
                "text": text,
                "source_ids": source_ids,
                "target_ids": target_ids,
                "translation": translation,
            }
        )
    return samples
