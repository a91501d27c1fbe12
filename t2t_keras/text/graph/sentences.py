"""Normalises texts and splits them into sentences, in TensorFlow ops."""

import tensorflow as tf
import tensorflow_text

from t2t_keras.text import sentences as rules
from t2t_keras.text.graph.patterns import Parts, contains, rewrite
from t2t_keras.text.patterns import CUT


def to_nfc(texts: tf.Tensor) -> tf.Tensor:
    return tensorflow_text.normalize_utf8(texts, "NFC")


def normalize(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.strip(tf.strings.regex_replace(to_nfc(texts), rules.WHITE_SPACE, " "))


def has_letter_or_digit(texts: tf.Tensor) -> tf.Tensor:
    return contains(texts, rules.LETTER_OR_DIGIT)


def split(texts: tf.Tensor, into_sentences: tf.Tensor) -> Parts:
    texts = rewrite(texts, rules.SPLITTING_RULES, where=into_sentences)
    return Parts.of(rewrite(texts, rules.BREAKING_RULES), CUT)


def split_edges(
    sentences: tf.Tensor, leading: str = rules.LEAD, trailing: str = rules.TRAIL
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    rest = tf.strings.regex_replace(sentences, leading, "", replace_global=False)
    core = tf.strings.regex_replace(rest, trailing, "")
    whole, after_lead, before_trail = map(tf.strings.length, (sentences, rest, core))
    lead = tf.strings.substr(sentences, 0 * whole, whole - after_lead)
    return lead, core, tf.strings.substr(rest, before_trail, after_lead)


def separator_after(translations: tf.Tensor, trails: tf.Tensor) -> tf.Tensor:
    tight = tf.where(tf.equal(trails, " "), "", trails)
    loose = tf.where(contains(trails, rules.SEPARATOR), trails, trails + " ")
    return tf.where(contains(translations, rules.TIGHT_END), tight, loose)
