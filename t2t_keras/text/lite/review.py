"""Looks for changed numbers and for repeats in TFLite ops, comparing words by their hashes."""

import functools
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.text import numbers, review
from t2t_keras.text.lite import unicode
from t2t_keras.text.lite.patterns import contains, is_in, rewrite
from t2t_keras.text.lite.vectors import indices_of, joined, offsets, places, some, when
from t2t_keras.text.patterns import IN_WORD, SOUTHEAST_ASIAN, SPACES

# A hash is a weighted sum of this many code points. Small weights keep it within int32.
_WEIGHTS = np.random.RandomState(0).permutation(np.arange(101, 2000, dtype=np.int32))[:20]


def has_changed_numbers(source: tf.Tensor, translation: tf.Tensor) -> Any:
    both = _with_ascii_digits(joined(source, [ord("\n")], translation))

    def changed() -> Any:
        # One pass over both texts keeps a single copy of each rewrite in the file.
        text = rewrite(both, numbers.CANONICAL_RULES)
        for pattern, rules in numbers.CONTEXT_RULES.items():
            text = when(contains(both, pattern), functools.partial(rewrite, text, rules), text)
        is_digit = is_in(text, "[0-9]")
        starts, hashes, _ = _runs(text, is_digit, is_digit)
        is_source = starts < indices_of(tf.equal(text, ord("\n")))[0]
        needed, got = (_matches(hashes, among) for among in (is_source, ~is_source))
        is_wrong = some(is_source & ((got < needed) | (got > needed) & (needed > 1)))
        return is_wrong | when(some(is_in(source, numbers.SIGN)), changed_currency, is_wrong)

    def changed_currency() -> Any:
        changes = [
            tf.where(
                contains(translation, name), ~contains(source, name), some(is_in(source, sign))
            )
            for sign, name in numbers.CURRENCIES.items()
        ]
        return some(tf.stack(changes))

    has_digits = some(is_in(both[: tf.size(source)], "[0-9]"))
    return when(has_digits, changed, tf.constant(False))


def _with_ascii_digits(text: tf.Tensor) -> Any:
    return when(
        some(is_in(text, f"[{''.join(numbers.TO_ASCII)}]")),
        lambda: unicode.mapped(rewrite(text, numbers.SCRIPT_RULES), numbers.TO_ASCII),
        text,
    )


def has_repeats(source: tf.Tensor, translation: tf.Tensor) -> Any:
    (triples, doubles), (more_triples, more_doubles) = map(_repeats, (source, translation))
    return (more_triples - triples >= review.REPEATED_TRIPLES) | (more_doubles > doubles)


def _repeats(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    text = unicode.lower(text)
    starts, keys, sizes = _runs(text, ~is_in(text, f"[{SPACES}]"), is_in(text, IN_WORD))
    # Distinct fillers make the first two trigrams unlike all the others.
    padded = joined([-2, -3], keys % 1_000_003)
    triples = padded[:-2] * 1009 + padded[1:-1] * 31 + padded[2:]
    is_earlier = tf.expand_dims(places(keys), 0) < tf.expand_dims(places(keys), 1)
    is_same = tf.equal(tf.expand_dims(triples, 0), tf.expand_dims(triples, 1))
    is_again = tf.reduce_sum(tf.cast(is_same & is_earlier, tf.int32), axis=1) > 0
    is_letter = tf.gather(is_in(joined(text, [0]), f"[{SOUTHEAST_ASIAN}]"), starts)
    before = tf.maximum(0, places(keys) - review.LETTERS_IN_PHRASE)
    in_a_row = offsets(is_again)[:-1] - tf.gather(offsets(is_again), before)
    is_again &= ~is_letter | (in_a_row >= review.LETTERS_IN_PHRASE)
    is_doubled = tf.equal(padded[1:-1], padded[2:]) & (sizes >= review.DOUBLED_BYTES)
    return offsets(is_again)[-1], offsets(is_doubled)[-1]


def _runs(text: tf.Tensor, is_wanted: tf.Tensor, joins: tf.Tensor) -> Any:
    """Returns the start, hash and UTF-8 size of each unit, after which comes one empty filler.

    A unit is a wanted character, with its neighbours if both it and they are among `joins`.
    """
    is_joined = joined([False], joins) & joined(joins, [False])
    starts = indices_of(joined(is_wanted, [True]) & ~is_joined)
    stops = joined(indices_of(joined([False], is_wanted) & ~is_joined), [tf.size(text)])
    at = tf.expand_dims(starts, 1) + np.arange(len(_WEIGHTS), dtype=np.int32)
    at = tf.where(at < tf.expand_dims(stops, 1), at, tf.size(text))
    points = tf.gather(joined(text % 65_536, [0]), at)
    sizes = sum(tf.cast(points > least, tf.int32) for least in (0, 0x7F, 0x7FF))
    return starts, tf.reduce_sum(points * _WEIGHTS, axis=1), tf.reduce_sum(sizes, axis=1)


def _matches(hashes: tf.Tensor, among: tf.Tensor) -> tf.Tensor:
    """Counts, for each hash, the equal ones that `among` selects."""
    is_same = tf.equal(tf.expand_dims(hashes, 1), tf.expand_dims(hashes, 0))
    return tf.reduce_sum(tf.cast(is_same & tf.expand_dims(among, 0), tf.int32), axis=1)
