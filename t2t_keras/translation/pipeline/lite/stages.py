"""Runs the text pipeline in TFLite ops, from bytes to bytes. A status reports any lost text."""

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.text.direction_table import NO_ID, DirectionTable
from t2t_keras.text.lite import masked, placeholders, sentences, utf8
from t2t_keras.text.lite.directions import choose_direction
from t2t_keras.text.lite.patterns import is_in, split_edges
from t2t_keras.text.lite.vectors import (
    alike,
    for_each,
    indices_of,
    joined,
    kept,
    lookup,
    places,
    some,
    vector,
    when,
)
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.patterns import CUT
from t2t_keras.text.sentences import LEAD, TRAIL
from t2t_keras.translation.inference.decoding import Decoded
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.pipeline.lite.attempts import translate_with_attempts
from t2t_keras.translation.pipeline.lite.sentence_translator import SentenceTranslator
from t2t_keras.translation.pipeline.lite.status import NO_FLAGS, flags, status_of
from t2t_keras.translation.pipeline.rules.lite import LITE, MaskedSentence
from t2t_keras.translation.pipeline.rules.table import NEEDS_MODEL


class Pipeline:
    """Masks, splits, translates, restores and joins one text inside a `tflite_text` export."""

    def __init__(
        self, trained: Trained, search: Callable[[tf.Tensor, SearchOptions], Decoded]
    ) -> None:
        self._translator = SentenceTranslator(trained, search)
        self._directions = DirectionTable.of(
            trained.tokenizer, trained.config.decoding.length_ratio
        )
        self._alphabet = Alphabet(trained.tokenizer.source)
        self._options = SearchOptions.of(Request(), trained.config.decoding)

    def __call__(self, text: tf.Tensor, length: tf.Tensor) -> dict[str, tf.Tensor]:
        room = 2 * text.shape[0]
        source, status = self.read(text, length[0])
        direction, source, is_known = choose_direction(self._directions, source)
        status |= flags(UNKNOWN_TAG=~is_known)
        source = kept(source, alike(source, status_of(status)) < 1)
        translation, damage = self.translate(source, direction)
        data = utf8.encode(translation)
        whole = indices_of(~utf8.is_continuing(joined(data, [0])[: room + 1]))[-1]
        status |= damage | flags(DID_NOT_FIT=whole < tf.size(data))
        written = tf.gather(
            joined([0], data), tf.where(tf.range(room) < whole, tf.range(room) + 1, 0)
        )
        return {
            "translation": tf.reshape(written, [room]),
            "translation_length": tf.reshape(whole, [1]),
            "status": tf.reshape(status_of(status), [1]),
        }

    def read(self, text: tf.Tensor, length: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Decodes the first `length` bytes as UTF-8, and returns the code points and a status."""
        is_possible = (length >= 0) & (length <= text.shape[0])
        data = text[: tf.where(is_possible, length, 0)]
        source, is_utf8 = utf8.decode(tf.where((data < 0) | (data > 255), 255, data))
        return source, flags(BAD_LENGTH=~is_possible, NOT_UTF8=~is_utf8)

    def translate(self, source: tf.Tensor, direction: tf.Tensor) -> Any:
        """Returns the translation of a whole text, and the status bits of all its sentences."""
        marked = sentences.split(LITE.apply("text", masked.mask_markers(source)))
        bounds = joined([-1], indices_of(tf.equal(marked, ord(CUT))), [tf.size(marked)])
        count = tf.size(bounds) - 1

        def add(n: tf.Tensor, rest: tf.Tensor, done: tf.Tensor, status: tf.Tensor) -> Any:
            sentence = marked[bounds[n] + 1 : bounds[n + 1]]
            size = masked.origins(sentence)[-1]
            found, own_status = self.translate_one(rest[:size], sentence, direction, n + 1 < count)
            return rest[size:], joined(done, found), status | own_status

        return for_each(count, add, source, vector(), NO_FLAGS)[1:]

    def translate_one(
        self, source: tf.Tensor, sentence: tf.Tensor, direction: tf.Tensor, is_followed: tf.Tensor
    ) -> Any:
        """Translates one masked `sentence`, whose unmasked text is `source`."""
        start, stop = split_edges(sentence, LEAD, TRAIL)
        at, core = masked.origins(sentence), sentence[start:stop]
        prepared = LITE.apply("sentence", MaskedSentence(core), alphabet=self._alphabet)
        core, is_all_caps, mark, mark_offset = prepared
        unmasked = source[at[start] :]
        unmasked = kept(unmasked, tf.not_equal(places(unmasked), mark_offset))
        own, hidden = masked.origins(core), indices_of(core < 0)
        spans = placeholders.Spans(unmasked, tf.gather(own, hidden), tf.gather(own, hidden + 1))

        def translated() -> Any:
            table, prefix = self._directions, lookup(self._directions.prefix_ids, direction)
            options = self._options._replace(length_ratio=tf.gather(table.length_ratio, direction))
            context = {
                "is_all_caps": is_all_caps,
                "has_turkic_source": lookup(table.has_turkic_source, direction) > 0,
                "has_turkic_target": lookup(table.has_turkic_target, direction) > 0,
            }
            text = LITE.apply(
                "source", placeholders.numbered(core), alphabet=self._alphabet, **context
            )
            output, status = translate_with_attempts(
                self._translator, text, spans, kept(prefix, prefix > NO_ID), options
            )
            more = when(
                is_followed,
                lambda: sentences.separator_after(output, sentence[stop:]),
                tf.constant(0),
            )
            trail = joined(source[at[stop] :], vector(" "))[: at[-1] - at[stop] + more]
            output = LITE.apply("translation", output, accelerator=mark, **context)
            return joined(source[: at[start]], spans.unmask(output), trail), status

        return when(some(is_in(core, NEEDS_MODEL)), translated, (source, flags()))
