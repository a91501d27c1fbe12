"""Lowercases and uppercases texts as their language does, in TensorFlow ops."""

from typing import Any

import tensorflow as tf

from t2t_keras.text import case_mapping as rules
from t2t_keras.text.graph.patterns import contains, mapped, rewrite, split_by_pattern


def lower(texts: tf.Tensor, is_turkic: Any = False) -> tf.Tensor:
    texts = rewrite(texts, [rules.TURKIC_LOWER], contains(texts, rules.LOOKS_TURKIC) | is_turkic)
    texts = mapped(rewrite(texts, [rules.FINAL_SIGMA]), rules.SMALL_LETTERS)
    return tf.strings.lower(texts, "utf-8")


def upper(texts: tf.Tensor, is_turkic: Any = False) -> tf.Tensor:
    texts = rewrite(texts, [rules.TURKIC_UPPER], contains(texts, rules.LOOKS_TURKIC) | is_turkic)
    texts = mapped(rewrite(texts, rules.GREEK_RULES), rules.capitals())
    parts = split_by_pattern(texts, rules.UNICAMERAL)
    in_capitals = tf.strings.upper(parts.values, "utf-8")
    return parts.joined(tf.where(parts.is_match, parts.values, in_capitals))
