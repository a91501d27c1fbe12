"""Runs a summariser in TensorFlow ops, as `pipeline.summaries` does in Python."""

import math

import tensorflow as tf

from t2t_keras.text.graph.sentences import normalize
from t2t_keras.text.review import REASONS
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.graph.sentence_translator import (
    SentenceTranslator,
    TranslationResults,
)
from t2t_keras.translation.pipeline.summaries import SUMMARY_FLAGS


def summarize(
    translator: SentenceTranslator, texts: tf.Tensor, directions: tf.Tensor, options: SearchOptions
) -> TranslationResults:
    """Searches once for each text, with no sentence splitting, masking or retry."""
    summaries, scores, reasons, _ = translator(normalize(texts), directions, options)
    is_real = tf.equal(tf.range(tf.shape(scores)[1]), 0) | ((scores > -math.inf) & (scores < 0))
    return TranslationResults(
        tf.where(is_real, summaries, ""),
        tf.where(is_real, scores, -math.inf),
        reasons * [int(why in SUMMARY_FLAGS) for why in REASONS],
        tf.fill(tf.shape(texts), ""),
    )
