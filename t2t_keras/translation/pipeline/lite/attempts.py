"""Tries other placeholder tokens until every span comes back, in TFLite's ops."""

from typing import Any

import tensorflow as tf

from t2t_keras.text.lite import placeholders
from t2t_keras.text.lite.patterns import split_edges
from t2t_keras.text.lite.sentences import has_letter_or_digit
from t2t_keras.text.lite.vectors import for_each, indices_of, joined, loop, some, vector, when
from t2t_keras.text.sentences import LEAD, TRAIL
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.attempts import ATTEMPTS, FALLBACK
from t2t_keras.translation.pipeline.lite.sentence_translator import UNKNOWN, SentenceTranslator
from t2t_keras.translation.pipeline.lite.status import NO_FLAGS, flags
from t2t_keras.translation.pipeline.rules.lite import LITE

_ATTEMPT_TABLE = [
    (ord(attempt.style.before), ord(attempt.style.after or "\0"), int(attempt.may_write_unknown))
    for attempt in (*ATTEMPTS, FALLBACK)
]


def translate_with_attempts(
    translate: SentenceTranslator,
    source: tf.Tensor,
    spans: placeholders.Spans,
    prefix: tf.Tensor,
    options: SearchOptions,
) -> Any:
    """Returns the translation of `source`, whose markers are numbered, and its status bits.

    The attempts and the fallback are iterations of one loop, so that the file holds the search only
    once.
    """
    has_spans = tf.size(spans.starts) > 0

    def turn(number: tf.Tensor, *_: Any) -> Any:
        before, after, allow_unknown = tf.unstack(tf.gather(_ATTEMPT_TABLE, number))
        style, is_fallback = placeholders.PlaceholderStyle(before, after), number >= len(ATTEMPTS)
        is_swapped = has_spans & ~is_fallback
        text = when(is_swapped, lambda: placeholders.insert_placeholders(source, style), source)
        own = options._replace(may_write_unknown=allow_unknown)
        output, status = _translate_fragments(translate, text, prefix, own, is_fallback)
        is_good = (tf.size(text) > 0) & ((allow_unknown < 1) | ~some(tf.equal(output, UNKNOWN)))
        output, is_good = when(
            is_swapped & is_good,
            lambda: placeholders.restore_placeholders(output, source, spans, style),
            (output, is_good),
        )
        return tf.where(is_good, len(_ATTEMPT_TABLE), number + 1), output, status

    first = tf.where(has_letter_or_digit(source), 0, len(_ATTEMPT_TABLE))
    return loop(lambda number, *_: number < len(_ATTEMPT_TABLE), turn, first, source, NO_FLAGS)[1:]


def _translate_fragments(
    translate: SentenceTranslator,
    text: tf.Tensor,
    prefix: tf.Tensor,
    options: SearchOptions,
    is_fallback: tf.Tensor,
) -> Any:
    """Translates each fragment between the markers. Only the fallback's text has markers."""
    bounds = joined([-1], indices_of(text < 0), [tf.size(text)])

    def add(n: tf.Tensor, done: tf.Tensor, status: tf.Tensor) -> Any:
        run, marker = text[bounds[n] + 1 : bounds[n + 1]], text[bounds[n + 1] : bounds[n + 1] + 1]
        whole = tf.constant(0), tf.size(run)
        start, stop = when(is_fallback, lambda: split_edges(run, LEAD, TRAIL), whole)
        core = run[start:stop]
        found, own = when(
            has_letter_or_digit(core),
            lambda: translate(core, prefix, options)[:2],
            (core, flags()),
        )
        found = when(is_fallback, lambda: LITE.apply("fragment", found, source=core), found)
        return joined(done, run[:start], found, run[stop:], marker), status | own

    output, status = for_each(tf.size(bounds) - 1, add, vector(), NO_FLAGS)
    return when(is_fallback, lambda: LITE.apply("fallback", output, source=text), output), status
