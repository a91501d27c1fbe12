"""Lowercases all-caps sentences and emphasised words, in TensorFlow ops."""

import tensorflow as tf

from t2t_keras.text import casing as rules
from t2t_keras.text.case_mapping import LOOKS_TURKIC
from t2t_keras.text.graph.case_mapping import lower
from t2t_keras.text.graph.patterns import contains, shifted, split_by_pattern
from t2t_keras.text.graph.tokenizer import GraphSubwordModel


def to_sentence_case(sentences: tf.Tensor, is_turkic: tf.Tensor) -> tf.Tensor:
    first = tf.strings.regex_replace(sentences, f"(?s)({rules.THROUGH_FIRST_CAPITAL}).*", "\\1")
    start, end = tf.strings.length(first, unit="UTF8_CHAR"), tf.strings.length(sentences)
    # The space keeps `start` inside the text, as `substr` demands.
    rest = tf.strings.substr(lower(sentences, is_turkic) + " ", start, end + 1, unit="UTF8_CHAR")
    return first + tf.strings.regex_replace(rest, " $", "")


def lowercase_emphasis(
    sentences: tf.Tensor, subwords: GraphSubwordModel, is_turkic: tf.Tensor
) -> tf.Tensor:
    parts = split_by_pattern(sentences, rules.IN_CAPITALS)
    words = tf.where(parts.is_match, parts.values, "")
    is_turkic = parts.spread(is_turkic | contains(sentences, LOOKS_TURKIC))
    small = lower(words, is_turkic)
    is_emphasis = tf.equal(subwords.encode(small).row_lengths(), 1) & (
        subwords.encode(words).row_lengths() > 1
    )
    is_foreign = parts.spread(contains(sentences, rules.NOT_LATIN)) & contains(words, rules.LATIN)
    is_emphasis &= ~is_foreign
    is_emphasis &= parts.spread(parts.total(is_emphasis) >= rules.EMPHASISED_WORDS)
    is_first = tf.equal(parts.places, 1) & tf.equal(shifted(parts.values, 1, ""), "")
    lowered = tf.where(is_first, to_sentence_case(words, is_turkic), small)
    return parts.joined(tf.where(is_emphasis, lowered, parts.values))
