"""Placeholders, addresses and code."""

import tensorflow as tf

from t2t_keras.text.graph.masked import Masked
from t2t_keras.text.literals import LITERAL, PERCENTAGE


def hidden(masked: Masked) -> Masked:
    return masked.hiding(
        LITERAL, lambda found: tf.strings.regex_full_match(found.values, PERCENTAGE)
    )
