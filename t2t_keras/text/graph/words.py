"""Texts as words."""

import tensorflow as tf

from t2t_keras.text.graph.patterns import Parts, matches_of
from t2t_keras.text.graph.sentences import composed
from t2t_keras.text.words import IGNORED, UNIT


def units(texts: tf.Tensor) -> Parts:
    return matches_of(texts, UNIT)


def key(units: tf.Tensor) -> tf.Tensor:
    return tf.strings.lower(composed(tf.strings.regex_replace(units, IGNORED, "")), "utf-8")


def phrase_key(texts: tf.Tensor) -> tf.Tensor:
    found = units(texts)
    return found.joined(" " + key(found.values))
