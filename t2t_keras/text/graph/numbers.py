"""Checks that translations keep their sources' numbers and currencies, in TensorFlow ops."""

import tensorflow as tf

from t2t_keras.text import numbers as rules
from t2t_keras.text.graph.patterns import Parts, contains, index_in, mapped, matches_of, rewrite


def has_changed_numbers(sources: tf.Tensor, translations: tf.Tensor) -> tf.Tensor:
    sources, translations = map(_with_ascii_digits, (sources, translations))
    changed, has_sign = _changed_runs(sources, translations), contains(sources, rules.SIGN)
    has_sign &= contains(sources, rules.DIGITS)
    is_changed = changed.total(tf.ones_like(changed.rows)) > 0
    # Most sources have no currency, and empty texts are quick to search.
    sources, translations = (tf.where(has_sign, each, "") for each in (sources, translations))
    for sign, name in rules.CURRENCIES.items():
        has_name = contains(translations, name)
        is_changed |= tf.where(has_name, ~contains(sources, name), contains(sources, sign))
    return is_changed


def is_at_risk(amounts: Parts, sources: tf.Tensor, translations: tf.Tensor) -> tf.Tensor:
    """Returns which parts of `sources` have a changed number or a currency."""
    sources, translations = map(_with_ascii_digits, (sources, translations))
    changed = _changed_runs(sources, translations)
    own = _digit_runs(amounts.values, amounts.spread(sources + "\n" + translations))
    keys = own._replace(rows=tf.gather(amounts.rows, own.rows)).in_row(own.values)
    is_changed = index_in(changed.values, keys) < tf.size(changed.values)
    return own.any(is_changed) | contains(amounts.values, rules.SIGN)


def _with_ascii_digits(texts: tf.Tensor) -> tf.Tensor:
    # Most texts have nothing to change, and empty texts are quick to rewrite.
    is_wanted = contains(texts, f"[{''.join(rules.TO_ASCII)}]")
    wanted = rewrite(tf.where(is_wanted, texts, ""), rules.SCRIPT_RULES)
    return tf.where(is_wanted, mapped(wanted, rules.TO_ASCII), texts)


def _changed_runs(sources: tf.Tensor, translations: tf.Tensor) -> Parts:
    """Returns the sources' canonical numbers that were lost or multiplied, keyed by their row."""
    both = sources + "\n" + translations
    wanted, found = (_digit_runs(texts, both) for texts in (sources, translations))
    keys = wanted.in_row(wanted.values)
    firsts = [index_in(keys, each) for each in (keys, found.in_row(found.values))]
    needed, got = (
        tf.gather(tf.math.unsorted_segment_sum(tf.ones_like(x), x, tf.size(keys) + 1), firsts[0])
        for x in firsts
    )
    return wanted._replace(values=keys).only((got < needed) | (got > needed) & (needed > 1))


def _digit_runs(texts: tf.Tensor, both: tf.Tensor) -> Parts:
    has_digits = contains(texts, rules.DIGITS)
    texts = rewrite(tf.where(has_digits, texts, ""), rules.CANONICAL_RULES)
    for when, own in rules.CONTEXT_RULES.items():
        texts = rewrite(texts, own, where=contains(tf.where(has_digits, both, ""), when))
    return matches_of(texts, rules.DIGITS)
