"""Masks tags, literals and unknown words in TFLite ops.

A marker is a negative element that encodes its kind and the length of the span that it replaces.
"""

from typing import Any

import tensorflow as tf

from t2t_keras.text.lite.case_mapping import lower
from t2t_keras.text.lite.patterns import KINDS, contains, ends, is_in, matches, replaced
from t2t_keras.text.lite.sentences import normalize
from t2t_keras.text.lite.syntax import bounds_of
from t2t_keras.text.lite.unicode import mapped
from t2t_keras.text.lite.vectors import for_each, joined, kept, offsets, places, some, vector, when
from t2t_keras.text.masking import literals, markup
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.patterns import BLOCK, MARKERS, SPAN, TAG

_SPAN = ord(SPAN)


def marker(number: Any, kind: Any = _SPAN) -> tf.Tensor:
    """Returns the negative element that encodes `number` and the marker character `kind`."""
    return _SPAN - kind - KINDS * number


def origins(masked: tf.Tensor) -> tf.Tensor:
    """Returns the offset in the unmasked text of each element of `masked`, and of its end."""
    return offsets(tf.where(masked < 0, (0 - masked) // KINDS, 1))


def mask_markers(text: tf.Tensor) -> tf.Tensor:
    """Turns each marker character among the code points `text` into a span's negative marker."""
    return tf.where(is_in(text, f"[{MARKERS}]"), marker(1), text)


def mask_literals(masked: tf.Tensor) -> tf.Tensor:
    starts, stops = matches(masked, literals.LITERAL)

    def hidden() -> tf.Tensor:
        is_literal = tf.not_equal(tf.gather(ends(masked, literals.ORDINARY), starts), stops)
        is_literal &= ends(masked, literals.LABEL)[0] < 0
        has_percentages = contains(masked, literals.LIKE_PERCENTAGES)
        has_percentages &= ~contains(masked, literals.FIRST_ARGUMENT)
        is_argument = tf.equal(tf.gather(ends(masked, literals.QT_ARGUMENT), starts), stops)
        is_literal &= ~(is_argument & has_percentages)
        return mask_matches(masked, kept(starts, is_literal), kept(stops, is_literal))

    return when(tf.size(starts) > 0, hidden, masked)


def mask_matches(masked: tf.Tensor, starts: tf.Tensor, stops: tf.Tensor, kinds: Any = _SPAN) -> Any:
    """Replaces each slice from `starts` to `stops` with one marker."""
    at, own = origins(masked), tf.size(masked) + places(starts)
    markers = marker(tf.gather(at, stops) - tf.gather(at, starts), kinds)
    return replaced(masked, starts, stops, [(own, own + 1)], markers)


def simplify(alphabet: Alphabet, text: tf.Tensor) -> tf.Tensor:
    """Normalises `text` and simplifies its typography, as `Alphabet.simplify` does."""
    table = {
        chr(point): plain
        for character, plain in alphabet.cleaning_rules
        for start, stop in bounds_of(character).reshape(-1, 2)
        for point in range(start, stop)
    }
    return normalize(when(some(text > 127), lambda: mapped(text, table), text))


def mask_unknown_words(alphabet: Alphabet, masked: tf.Tensor, in_lower_case: tf.Tensor) -> Any:
    def hidden() -> tf.Tensor:
        starts, stops = matches(masked, alphabet.unknown_word)

        def check(n: tf.Tensor, counts: tf.Tensor) -> Any:
            word = masked[starts[n] : stops[n]]
            read = simplify(alphabet, when(in_lower_case, lambda: lower(word), word))
            return [joined(counts, [tf.cast(some(is_in(read, alphabet.unknown)), tf.int32)])]

        is_unknown = for_each(tf.size(starts), check, vector([0]))[0][1:] > 0
        return mask_matches(masked, kept(starts, is_unknown), kept(stops, is_unknown))

    return when(some(is_in(masked, alphabet.unknown)), hidden, masked)


def mask_markup(masked: tf.Tensor) -> tf.Tensor:
    starts, stops = matches(masked, markup.ANY_TAG)
    is_tag = tf.gather(ends(masked, markup.LIKE_TITLE), starts) < 0
    starts, stops = kept(starts, is_tag), kept(stops, is_tag)
    is_block = tf.gather(ends(masked, markup.BLOCK_TAG.replace("^", "")), starts) >= 0
    masked = mask_matches(masked, starts, stops, tf.where(is_block, ord(BLOCK), ord(TAG)))
    return mask_matches(masked, *matches(masked, markup.ENTITY))
