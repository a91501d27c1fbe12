"""Computes review flags in TensorFlow ops, as a matrix of counts [texts, reasons]."""

import tensorflow as tf

from t2t_keras.text import review as rules
from t2t_keras.text.graph import numbers, words
from t2t_keras.text.graph.patterns import contains, index_in, shifted


def reasons(**flags: tf.Tensor) -> tf.Tensor:
    """Builds the counts [texts, reasons] from a vector of flags or counts for each reason."""
    columns = tf.one_hot(list(map(rules.REASONS.index, flags)), len(rules.REASONS), dtype=tf.int32)
    return tf.matmul(tf.stack([tf.cast(x, tf.int32) for x in flags.values()], axis=1), columns)


def count_of(reason: str, counts: tf.Tensor) -> tf.Tensor:
    return counts[:, rules.REASONS.index(reason)]


def join_names(counts: tf.Tensor) -> tf.Tensor:
    """Returns the names of each text's review flags, separated by commas."""
    names = tf.where(counts > 0, [f",{why}" for why in rules.REASONS], "")
    return tf.strings.regex_replace(tf.strings.reduce_join(names, axis=1), "^,", "")


def text_flags(sources: tf.Tensor, translations: tf.Tensor) -> tf.Tensor:
    return reasons(
        number_changed=numbers.has_changed_numbers(sources, translations),
        repeats=has_repeats(sources, translations),
    )


def has_repeats(sources: tf.Tensor, translations: tf.Tensor) -> tf.Tensor:
    (triples, doubles), (more_triples, more_doubles) = map(_repeats, (sources, translations))
    return (more_triples - triples >= rules.REPEATED_TRIPLES) | (more_doubles > doubles)


def length_flags(expected: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
    lengths = tf.cast(lengths, expected.dtype)
    return reasons(
        too_short=lengths < expected * rules.SHORT[0] + rules.SHORT[1],
        too_long=lengths > expected * rules.LONG[0] + rules.LONG[1],
    )


def _repeats(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    units = words.split_words(texts)
    keys = words.key(units.values)
    one_back, two_back = shifted(keys, 1, ""), shifted(keys, 2, "")
    triples = tf.where(
        units.places > 1, units.in_row(tf.strings.join([two_back, one_back, keys], " ")), ""
    )
    is_again = (units.places > 1) & (index_in(triples, triples) < tf.range(tf.size(triples)))
    earlier = tf.cumsum(tf.cast(is_again, tf.int32), exclusive=True)
    in_a_row = earlier - shifted(earlier, rules.LETTERS_IN_PHRASE, 0)
    is_again &= ~contains(units.values, rules.LETTER_UNIT) | (in_a_row >= rules.LETTERS_IN_PHRASE)
    is_doubled = (units.places > 0) & tf.equal(keys, one_back)
    return units.total(is_again), units.total(
        is_doubled & (tf.strings.length(keys) >= rules.DOUBLED_BYTES)
    )
