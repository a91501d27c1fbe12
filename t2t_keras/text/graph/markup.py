"""Masks HTML and XML tags and decodes entities, in TensorFlow ops."""

import numpy as np
import tensorflow as tf

from t2t_keras.text.graph.masked import MaskedText
from t2t_keras.text.graph.patterns import Parts, at, contains, index_in, shifted, split_by_pattern
from t2t_keras.text.masking import markup as rules
from t2t_keras.text.patterns import BLOCK, SPAN, TAG

_DIGITS = 7  # The most that a numbered entity has.
_VALUE_OF_BYTE = np.array(["0123456789abcdef".find(chr(n).lower()) for n in range(128)], np.int32)


def mask_markup(masked: MaskedText, format: tf.Tensor) -> MaskedText:
    read = _read_entities(_mask_tags(masked, format), format)
    return read._replace(is_markup=tf.not_equal(format, "text"))


def _mask_tags(masked: MaskedText, format: tf.Tensor) -> MaskedText:
    parts = split_by_pattern(masked.text, rules.ANY_TAG)
    is_title = parts.spread(tf.equal(format, "text")) & contains(
        parts.values, f"^{rules.LIKE_TITLE}"
    )
    is_tag = parts.is_match & ~is_title
    tags = tf.where(is_tag, parts.values, "")
    changes = _untranslatable_elements(parts, tags)
    before, after = tf.cumsum(changes, exclusive=True), tf.cumsum(changes)
    is_block = (tf.minimum(before, after) < 1) & contains(tags, rules.BLOCK_TAG)
    inline = tf.where(before + after > 0, SPAN, tf.where(is_tag, TAG, ""))
    return masked.mask_parts(parts, tf.where(is_block, BLOCK, inline))


def _untranslatable_elements(parts: Parts, tags: tf.Tensor) -> tf.Tensor:
    """Returns 1 at the opening tag of each untranslatable element, and -1 at its closing tag.

    The closing tag is the next tag with the same name and depth.
    """
    opens, closes = (
        tf.cast(contains(tags, each), tf.int32) for each in (rules.OPENING, rules.CLOSING)
    )
    names = tf.strings.lower(tf.strings.regex_replace(tags, rules.NAMED, "\\1"), "utf-8")
    kinds = parts.in_row(tf.where(opens + closes > 0, names, ""))
    order = _grouped(kinds)
    depths = tf.cumsum(tf.gather(opens - closes, order)) + tf.gather(closes, order)
    kinds = tf.strings.join([tf.gather(kinds, order), tf.strings.as_string(depths)], " ")
    order, kinds = (tf.gather(each, _grouped(kinds)) for each in (order, kinds))

    keeps = tf.gather(opens * tf.cast(contains(tags, rules.UNTRANSLATABLE_TAG), tf.int32), order)
    starts = keeps * tf.cast(tf.equal(kinds, shifted(kinds, -1, "")), tf.int32)
    return tf.math.unsorted_segment_sum(starts - shifted(starts, 1, 0), order, tf.size(order))


def _grouped(keys: tf.Tensor) -> tf.Tensor:
    """Returns a stable permutation that brings equal keys together."""
    return tf.argsort(tf.unique(keys).idx, stable=True)


def _read_entities(masked: MaskedText, format: tf.Tensor) -> MaskedText:
    parts = split_by_pattern(masked.text, rules.ENTITY)
    entities, format = tf.where(parts.is_match, parts.values, ""), parts.spread(format)
    table = {
        own + name: text for own in rules.ENTITIES for name, text in rules.ENTITIES[own].items()
    }
    named = at(list(table.values()), index_in(list(table), format + entities), "")
    read = tf.where(tf.equal(format, "text"), "", named + _numbered(entities))
    is_read = tf.not_equal(read, "")
    parts = parts._replace(values=tf.where(is_read, read, parts.values))
    return masked.mask_parts(parts, tf.where(parts.is_match & ~is_read, SPAN, ""))


def _numbered(entities: tf.Tensor) -> tf.Tensor:
    """Decodes each numeric entity that is in `READ_NUMBERS`, and gives "" for any other entity."""
    digits = tf.strings.regex_replace(entities, "^&#[xX]?(.*);$|^.+", "\\1")
    padded = tf.strings.substr("0" * _DIGITS + digits, -_DIGITS, _DIGITS)
    codes = tf.reshape(tf.cast(tf.io.decode_raw(padded, tf.uint8), tf.int32), [-1, _DIGITS])
    bases = tf.where(contains(entities, "^&#[xX]"), 16, 10)[:, None]
    numbers = tf.reduce_sum(tf.gather(_VALUE_OF_BYTE, codes) * bases ** tf.range(_DIGITS)[::-1], 1)
    low, high = np.array(rules.READ_NUMBERS, np.int32).T
    is_read = tf.reduce_any((numbers[:, None] >= low) & (numbers[:, None] <= high), axis=1)
    characters = tf.raw_ops.UnicodeEncode(
        input_values=numbers, input_splits=tf.range(tf.size(numbers) + 1), output_encoding="UTF-8"
    )
    return tf.where(is_read, characters, "")
