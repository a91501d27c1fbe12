"""Chooses a text's row of a `DirectionTable` from its language tag, in TFLite ops."""

import numpy as np
import tensorflow as tf

from t2t_keras.text.direction_table import DirectionTable
from t2t_keras.text.directions import NOT_BLANK, TAG_AT_START
from t2t_keras.text.lite.patterns import is_in, matches, rewrite
from t2t_keras.text.lite.vectors import first, joined, lookup, some


def choose_direction(
    table: DirectionTable, text: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the text's row of `table`, the text after its tag, and whether the row is valid."""
    if not table.reads_tags:
        return tf.constant(0), text, tf.constant(True)
    stop = tf.reduce_max(joined([0], matches(text, TAG_AT_START)[1]))
    source, target = (
        _index_in(names, rewrite(text[:stop], [(TAG_AT_START, group)]))
        for names, group in zip(table.in_tags, ("\\1", "\\2"), strict=True)
    )
    is_known = (source < len(table.sources)) & (target < len(table.targets))
    row = tf.where(is_known, table.row(source, target), 0)
    is_valid = (lookup(table.is_valid, row) > 0) | ~some(is_in(text, NOT_BLANK))
    return row, text[stop:], is_known & is_valid


def _index_in(names: list[str], name: tf.Tensor) -> tf.Tensor:
    """Returns the index in `names` of the code points `name`, or the number of names."""
    width = max(map(len, names)) + 1
    spellings = np.array([[*map(ord, x), *[-1] * (width - len(x))] for x in names], np.int32)
    spelt = joined(name, np.full(width, -1, np.int32))[:width]
    return first(tf.reduce_all(tf.equal(spellings, spelt), axis=1))
