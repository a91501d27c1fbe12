"""Normalises a text and splits it into sentences, in TFLite ops."""

import tensorflow as tf

from t2t_keras.text import sentences as rules
from t2t_keras.text.lite.patterns import contains, is_in, rewrite
from t2t_keras.text.lite.unicode import to_nfc
from t2t_keras.text.lite.vectors import joined, kept, offsets, some
from t2t_keras.text.patterns import SPACES


def normalize(text: tf.Tensor) -> tf.Tensor:
    text = to_nfc(text)
    return with_single_spaces(text, is_in(text, f"[{SPACES}]"))


def with_single_spaces(text: tf.Tensor, is_space: tf.Tensor) -> tf.Tensor:
    """Collapses each run of white space to one space, and strips both ends of `text`."""
    is_between = ~joined(is_space, [True])[1:] & (offsets(~is_space)[1:] > 0)
    return kept(tf.where(is_space, ord(" "), text), ~is_space | is_between)


def has_letter_or_digit(text: tf.Tensor) -> tf.Tensor:
    return some(is_in(text, rules.LETTER_OR_DIGIT))


def split(text: tf.Tensor) -> tf.Tensor:
    """Returns `text` with a CUT marker between its sentences."""
    return rewrite(text, (*rules.SPLITTING_RULES, *rules.BREAKING_RULES))


def separator_after(translation: tf.Tensor, trail: tf.Tensor) -> tf.Tensor:
    """Returns how many spaces to add to `trail` before the next sentence: -1, 0 or 1."""
    is_one_space = tf.equal(tf.size(trail), 1) & some(tf.equal(trail, ord(" ")))
    loose = tf.where(some(is_in(trail, rules.SEPARATOR)), 0, 1)
    return tf.where(contains(translation, rules.TIGHT_END), tf.where(is_one_space, -1, 0), loose)
