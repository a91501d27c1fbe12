"""Matches, rewrites and splits vectors of texts by regular expressions, in TensorFlow ops."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeVar, cast

import tensorflow as tf

from t2t_keras.text.patterns import Rewrites

DIVIDER = b"\xff"  # No UTF-8 text has this byte.
_Nest = TypeVar("_Nest")


class Parts(NamedTuple):
    """Holds a ragged list of strings for each of `height` texts, flattened in order."""

    values: tf.Tensor
    rows: tf.Tensor  # The index of the text that each part comes from.
    places: tf.Tensor  # The index of each part within its text.
    height: tf.Tensor

    @classmethod
    def of(cls, texts: tf.Tensor, divider: str | bytes = DIVIDER) -> Self:
        """Splits each text at `divider`, as `str.split` does."""
        found = tf.raw_ops.StringSplitV2(input=texts, sep=divider)
        rows, places = tf.unstack(tf.cast(found.indices, tf.int32), 2, axis=1)
        return cls(found.values, rows, places, tf.size(texts))

    @property
    def is_match(self) -> tf.Tensor:
        """Returns which parts are matches, if the parts came from `split_by_pattern`."""
        return tf.equal(self.places % 2, 1)

    @property
    def is_last(self) -> tf.Tensor:
        """Returns which parts are the last of their text."""
        return tf.not_equal(self.rows, shifted(self.rows, -1, -1))

    def only(self, wanted: tf.Tensor) -> "Parts":
        """Keeps the parts for which `wanted` is true."""
        values, rows, places = gather_rows(self[:3], indices_of(wanted))
        return Parts(values, rows, places, self.height)

    def spread(self, of_texts: Any) -> Any:
        """Returns, for each part, the entry of `of_texts` that belongs to the part's text."""
        return gather_rows(of_texts, self.rows)

    def joined(self, values: tf.Tensor) -> tf.Tensor:
        """Concatenates `values`, one for each part, into one string for each text."""
        return tf.strings.unsorted_segment_join(values, self.rows, self.height)

    def total(self, values: tf.Tensor) -> tf.Tensor:
        """Sums `values`, one for each part, into one number for each text."""
        values = tf.cast(values, tf.int32) if values.dtype == tf.bool else values
        return tf.math.unsorted_segment_sum(values, self.rows, self.height)

    def any(self, flags: tf.Tensor) -> tf.Tensor:
        """Returns whether each text has a part whose flag is true."""
        return self.total(flags) > 0

    def maximum(self, numbers: tf.Tensor) -> tf.Tensor:
        """Returns the maximum of `numbers` over each text's parts, and never less than 0."""
        return tf.maximum(0, tf.math.unsorted_segment_max(numbers, self.rows, self.height))

    def in_row(self, values: tf.Tensor) -> tf.Tensor:
        """Prefixes each part's value with its row, so that keys of different texts never match."""
        return tf.strings.join([tf.strings.as_string(self.rows), values], " ")


def contains(texts: tf.Tensor, pattern: str) -> tf.Tensor:
    return tf.not_equal(tf.strings.regex_replace(texts, pattern, DIVIDER, False), texts)


def rewrite(texts: tf.Tensor, rules: Rewrites, where: tf.Tensor | None = None) -> tf.Tensor:
    """Applies the rewrites in order to every text, or to the texts that `where` selects."""
    changed = texts
    for pattern, replacement in rules:
        changed = tf.strings.regex_replace(changed, pattern, replacement)
    return changed if where is None else tf.where(where, changed, texts)


def mapped(texts: tf.Tensor, table: Mapping[str, str]) -> tf.Tensor:
    """Replaces each character that is a key of `table` with its value, which must be no key."""
    olds = {new: "".join(old for old in table if table[old] == new) for new in table.values()}
    return rewrite(texts, [(f"[{own}]", new) for new, own in olds.items()])


def split_by_pattern(texts: tf.Tensor, pattern: str) -> Parts:
    """Splits each text into parts that alternate between unmatched text and a match."""
    return Parts.of(tf.strings.regex_replace(texts, pattern, DIVIDER + rb"\0" + DIVIDER))


def matches_of(texts: tf.Tensor, pattern: str) -> Parts:
    parts = split_by_pattern(texts, pattern)
    found = parts.only(parts.is_match)
    return found._replace(places=found.places // 2)


def index_in(table: Any, keys: tf.Tensor) -> tf.Tensor:
    """Returns each key's first index in `table`, or the table's size if the key is absent."""
    size = tf.size(table)
    ids = tf.unique(tf.concat([table, keys], 0)).idx
    firsts = tf.math.unsorted_segment_min(tf.range(size), ids[:size], tf.size(ids))
    return tf.minimum(tf.gather(firsts, ids[size:]), size)


def at(values: Any, indices: tf.Tensor, otherwise: Any) -> tf.Tensor:
    """Gathers `values` at `indices`, where the index just past the end gives `otherwise`."""
    return tf.gather(tf.concat([values, [otherwise]], 0), indices)


def shifted(values: tf.Tensor, by: int, filling: Any) -> tf.Tensor:
    """Shifts `values` right by `by` places (left if negative), and pads with `filling`."""
    edge = [filling] * abs(by)
    return tf.concat([edge, values], 0)[:-by] if by > 0 else tf.concat([values, edge], 0)[-by:]


def indices_of(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.reshape(tf.where(flags), [-1]), tf.int32)


def gather_rows(tensors: Any, indices: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda tensor: tf.gather(tensor, indices), tensors)


def where_rows(flags: tf.Tensor, one: _Nest, other: _Nest) -> _Nest:
    """Takes each row from the nest `one` where `flags` is true, and from `other` elsewhere."""

    def choose(first: Any, second: tf.Tensor) -> tf.Tensor:
        return tf.where(flags if second.shape.rank == 1 else flags[:, None], first, second)

    return cast(_Nest, tf.nest.map_structure(choose, one, other))
