"""Implements Unicode case mapping and NFC normalisation in TFLite ops."""

import functools
import itertools
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.text.lite.vectors import (
    for_each,
    joined,
    lookup,
    offsets,
    places,
    range_of,
    some,
    spliced,
    vector,
    when,
)

_LAST = 0x2FFFF  # No later character has a case or a decomposition.
# Hangul composes by arithmetic: the first leading letter, vowel, trailing letter and syllable.
_L, _V, _T, _S = 0x1100, 0x1161, 0x11A8, 0xAC00
_LS, _VS, _TS = 19, 21, 27


def mapped(text: tf.Tensor, table: Mapping[str, str]) -> tf.Tensor:
    """Replaces each character that is a key of `table` with its value, as `str.translate` does."""
    keys, values = zip(*sorted({"\0": "\0", **table}.items()), strict=True)
    rows = tf.maximum(0, range_of(text, list(map(ord, keys))) - 1)
    is_key, own = tf.equal(lookup(list(map(ord, keys)), rows), text), places(text)
    at = np.cumsum([0, *map(len, values)])
    starts, stops = (tf.where(is_key, lookup(at, rows + n), at[-1] + own + n) for n in (0, 1))
    return spliced(joined(vector("".join(values)), text), starts, stops)


def lower(text: tf.Tensor) -> tf.Tensor:
    return mapped(text, changes(str.lower))


def upper(text: tf.Tensor) -> tf.Tensor:
    return mapped(text, changes(str.upper))


def to_nfc(text: tf.Tensor) -> tf.Tensor:
    return when(some(_by_range(_may_change(), text) > 0), lambda: _to_nfc(text), text)


def _to_nfc(text: tf.Tensor) -> tf.Tensor:
    """Decomposes, sorts the combining marks and recomposes, as Unicode's annex 15 specifies."""
    text = mapped(text, changes(_decomposed))
    classes = _by_range(_combining_classes(), text)
    keys = offsets(tf.equal(classes, 0))[1:] * 256 + classes
    order = tf.math.top_k(0 - keys, tf.size(keys)).indices
    text, classes = tf.gather(text, order), tf.gather(classes, order)

    def add(n: tf.Tensor, done: tf.Tensor, starter: tf.Tensor, blocking: tf.Tensor) -> Any:
        both = _composite(done[starter], text[n])
        is_merged = (both > 0) & (blocking < classes[n])
        is_starter = ~is_merged & tf.equal(classes[n], 0)
        done = tf.where(is_merged & tf.equal(places(done), starter), both, done)
        return (
            joined(done, text[n : n + tf.cast(~is_merged, tf.int32)]),
            tf.where(is_starter, tf.size(done), starter),
            tf.where(is_merged, blocking, tf.where(is_starter, -1, classes[n])),
        )

    return for_each(tf.size(text), add, vector([0]), 0, -1)[0][1:]


def _composite(one: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
    """Returns the character that `one` and `other` compose to, or 0 if they do not compose."""

    def is_among(point: tf.Tensor, start: int, count: int) -> tf.Tensor:
        return (point >= start) & (point < start + count)

    firsts, seconds, results = _pairs().T
    found = tf.reduce_max(tf.where(tf.equal(firsts, one) & tf.equal(seconds, other), results, 0))
    syllable = _S + ((one - _L) * _VS + other - _V) * (_TS + 1)
    found = tf.where(is_among(one, _L, _LS) & is_among(other, _V, _VS), syllable, found)
    is_open = is_among(one, _S, _LS * _VS * (_TS + 1)) & tf.equal((one - _S) % (_TS + 1), 0)
    return tf.where(is_open & is_among(other, _T, _TS), one + other - _T + 1, found)


def _by_range(values: Any, text: tf.Tensor) -> tf.Tensor:
    """Looks up each code point in `values`, which the graph stores as runs of equal entries."""
    bounds = np.flatnonzero(np.diff(values)) + 1
    return lookup(values[np.r_[0, bounds]], range_of(text, bounds))


@functools.cache
def changes(change: Callable[[str], str]) -> dict[str, str]:
    """Returns each character that `change` alters, with its replacement."""
    return {char: new for char in map(chr, range(_LAST)) if (new := change(char)) != char}


def _decomposed(char: str) -> str:
    return unicodedata.normalize("NFD", char) if unicodedata.decomposition(char) else char


@functools.cache
def _combining_classes() -> Any:
    return np.array([unicodedata.combining(chr(point)) for point in range(_LAST)])


@functools.cache
def _pairs() -> Any:
    """Returns a row for each NFC composition: two characters and the one that they compose to."""
    stable = filter(functools.partial(unicodedata.is_normalized, "NFC"), changes(_decomposed))
    parts = ((*unicodedata.decomposition(char).split(), f"{ord(char):X}") for char in stable)
    return np.array([[int(each, 16) for each in row] for row in parts if len(row) == 3], np.int32)


@functools.cache
def _may_change() -> Any:
    """Returns 1 for each code point that NFC may change, move or compose, and 0 for the others."""
    flags = np.sign(_combining_classes())
    unstable = (ord(x) for x in changes(_decomposed) if not unicodedata.is_normalized("NFC", x))
    flags[list(itertools.chain(unstable, _pairs()[:, 1], range(_V, _T + _TS)))] = 1
    return flags
