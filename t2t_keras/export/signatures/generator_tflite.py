"""Defines a language model's TFLite signatures, which generate and score token ids."""

from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.backends.signatures import Methods
from t2t_keras.export.outliers import output_layer_with_outliers_apart
from t2t_keras.generation.decoding import IDS, SAMPLING, Functions
from t2t_keras.generation.engines import litert_pipeline
from t2t_keras.generation.pipeline import Sampling
from t2t_keras.models.directory import Trained
from t2t_keras.models.scoring import score_targets
from t2t_keras.search.sampling import sample as sample_one
from t2t_keras.text.inputs import SAMPLES

_DRIFT_TOKENS, _DRIFT_TEXT_TOKENS = 512, 128


def methods(trained: Trained) -> Methods:
    """Returns the `sample` signature, which runs a whole generation, and the `score` signature."""
    functions = Functions(trained, output_layer_with_outliers_apart(trained))

    def sample(ids: tf.Tensor, *options: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"output_ids": functions.extend(ids, Sampling(*options))}

    return {
        "sample": (sample, [IDS, *SAMPLING]),
        "score": (lambda ids: {"log_probs": functions.log_probs(ids)}, [IDS]),
    }


def reference_samples(content: bytes, manifest: dict[str, Any], trained: Trained) -> list[Any]:
    """Returns the export's greedy output for a few prompts, for an app to test itself against."""
    pipeline = litert_pipeline(content, manifest, trained.tokenizer)
    greedy = Sampling(np.zeros(8, np.float32), np.float32(0), np.int32(0), np.float32(1))
    samples = []
    for text, ids in zip(SAMPLES, trained.tokenizer.target.encode(SAMPLES), strict=True):
        first_ids = pipeline.extend(np.array(ids, np.int32), greedy).tolist()
        samples.append({"text": text, "prompt_ids": ids, "first_output_ids": first_ids})
    return samples


def drift(content: bytes, manifest: dict[str, Any], trained: Trained) -> float:
    """Returns the mean difference between the export's and the model's token log-probabilities.

    The tokens are the export's own samples, since those are in the model's language. The converter
    rounds the `sample` signature differently, and it gives no probabilities. So the result is at
    least the share of its tokens that the model would not have drawn, which is about as large.
    """
    pipeline = litert_pipeline(content, manifest, trained.tokenizer, threads=1)
    options, banned = (np.float32(1), np.int32(0), np.float32(1)), trained.tokenizer.banned_ids
    draws = np.random.RandomState(0).rand(_DRIFT_TOKENS).astype(np.float32)
    length = min(_DRIFT_TEXT_TOKENS, pipeline.window)
    gaps: list[float] = []
    changed = []
    for own in np.split(draws, range(length, _DRIFT_TOKENS, length)):
        ids = pipeline.extend(np.zeros(0, np.int32), Sampling(own, *options))
        exact = score_targets(trained, tf.constant(ids[None]))
        gaps.extend(np.abs(pipeline.log_probs(ids) - exact.log_probs[0]))
        for token, logits, draw in zip(ids, exact.distributions[0], own, strict=True):
            changed.append(token != int(sample_one(logits, banned, draw, *options)[0]))
    return float(max(np.mean(gaps), np.mean(changed)))
