"""Lowercases and uppercases a text as its language does, in TFLite ops."""

from typing import Any

import tensorflow as tf

from t2t_keras.text import case_mapping as rules
from t2t_keras.text import patterns
from t2t_keras.text.lite.patterns import contains, is_in, rewrite
from t2t_keras.text.lite.unicode import changes, mapped
from t2t_keras.text.lite.vectors import some, when


def lower(text: tf.Tensor, is_turkic: Any = False) -> tf.Tensor:
    text = _with_turkic_letter(text, is_turkic, *rules.TURKIC_LOWER)
    return mapped(rewrite(text, [rules.FINAL_SIGMA]), changes(str.lower) | rules.SMALL_LETTERS)


def upper(text: tf.Tensor, is_turkic: Any = False) -> tf.Tensor:
    text = _with_turkic_letter(text, is_turkic, *rules.TURKIC_UPPER)
    text = when(some(is_in(text, r"\p{Greek}")), lambda: rewrite(text, rules.GREEK_RULES), text)
    usual = changes(str.upper).items()
    table = {old: new for old, new in usual if not patterns.contains(old, rules.UNICAMERAL)}
    return mapped(text, table | rules.capitals())


def _with_turkic_letter(text: tf.Tensor, is_turkic: Any, old: str, new: str) -> tf.Tensor:
    is_turkic = contains(text, rules.LOOKS_TURKIC) | is_turkic
    return when(is_turkic, lambda: mapped(text, {old: new}), text)
