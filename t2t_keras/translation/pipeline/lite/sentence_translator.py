"""Translates a sentence that needs no more masking, and retries a suspect result, in TFLite ops."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.text import casing, review
from t2t_keras.text.lite.patterns import contains, split_edges
from t2t_keras.text.lite.sentences import (
    has_letter_or_digit,
    separator_after,
    with_single_spaces,
)
from t2t_keras.text.lite.tokenizer import LiteSubwordModel
from t2t_keras.text.lite.vectors import for_each, joined, kept, loop, places, some, vector, when
from t2t_keras.translation.inference.decoding import Decoded
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.lite.status import NO_FLAGS, flags
from t2t_keras.translation.pipeline.retry import HAS_STOP, OUTER_MARKS
from t2t_keras.translation.pipeline.rules.lite import LITE

UNKNOWN = ord(casing.UNKNOWN.strip())


class TranslationResult(NamedTuple):
    translation: tf.Tensor
    status: tf.Tensor  # The bits of `Status` that report damage.
    is_suspect: tf.Tensor


class SentenceTranslator:
    """Tokenises, searches and detokenises one sentence, splitting it if it is too long."""

    def __init__(
        self, trained: Trained, search: Callable[[tf.Tensor, SearchOptions], Decoded]
    ) -> None:
        self._tokenizer, self._search = trained.tokenizer, search
        self._max_tokens = self._tokenizer.max_sentence_tokens(trained.config.model.max_length)
        self._source, self._target = (
            LiteSubwordModel(subwords, self._tokenizer.vocab_size)
            for subwords in (self._tokenizer.source, self._tokenizer.target)
        )

    def __call__(self, sentence: tf.Tensor, prefix: tf.Tensor, options: SearchOptions) -> Any:
        """Translates a sentence, and retries a suspect one as `translate_with_retry` does."""

        def turn(
            number: tf.Tensor, start: tf.Tensor, stop: tf.Tensor, earlier: TranslationResult
        ) -> Any:
            found = self.translate_once(sentence[start:stop], prefix, options)
            after = sentence[stop:]
            is_kept = tf.not_equal(after, ord(".")) | ~contains(found.translation, HAS_STOP)
            marked = joined(sentence[:start], found.translation, kept(after, is_kept))
            is_taken = (number < 1) | ~found.is_suspect
            result = when(is_taken, lambda: found._replace(translation=marked), earlier)
            start, stop = when(
                found.is_suspect, lambda: split_edges(sentence, *OUTER_MARKS), (start, stop)
            )
            return tf.where(stop - start < tf.size(sentence), number + 1, 2), start, stop, result

        state = 0, 0, tf.size(sentence), TranslationResult(vector(), NO_FLAGS, False)
        return loop(lambda number, *_: number < 2, turn, *state)[-1]

    def translate_once(
        self, sentence: tf.Tensor, prefix: tf.Tensor, options: SearchOptions
    ) -> TranslationResult:
        ids, max_tokens = self._source.encode(sentence), self._max_tokens
        size, reach = tf.size(ids), max_tokens // 4
        count = tf.where(
            size <= max_tokens, 1, (size + max_tokens - reach - 1) // (max_tokens - reach)
        )

        def translate_part(n: tf.Tensor, start: tf.Tensor, done: TranslationResult) -> Any:
            """Translates the next chunk, which ends where `split_into_chunks` would end it."""
            even, at = (n + 1) * size // count, places(ids)
            is_near = self._source.starts_word(ids) & (at <= even) & (at >= even - reach)
            nearest = tf.reduce_max(joined([-1], kept(at, is_near)))
            stop = tf.where((nearest < 0) | (even >= size), even, nearest)
            part = self.decode(ids[start:stop], prefix, options)
            gap = when(
                n > 0, lambda: vector(" ")[: separator_after(done.translation, vector())], vector()
            )
            text = joined(done.translation, gap, part.translation)
            return stop, TranslationResult(
                text, done.status | part.status, done.is_suspect | part.is_suspect
            )

        text, status, is_suspect = for_each(
            count, translate_part, 0, TranslationResult(vector(), NO_FLAGS, count > 1)
        )[1]
        ends = joined(text, [-1], sentence), joined(sentence, [-1], text)
        is_suspect |= tf.reduce_all(tf.equal(*ends))
        status = LITE.apply("retry", status, source=sentence, best=text)
        return TranslationResult(text, status, is_suspect | some(status))

    def decode(self, ids: tf.Tensor, prefix: tf.Tensor, options: SearchOptions) -> Any:
        tokenizer, source = self._tokenizer, self._source.decode(ids)
        source = with_single_spaces(source, tf.equal(source, ord(" ")))

        def translated() -> TranslationResult:
            source_ids = tf.expand_dims(joined(prefix, ids, [tokenizer.end_id]), 0)
            found = self._search(source_ids, options)
            best, omits = tf.reshape(found.ids, [-1]), tf.reduce_max(found.uncovered) > 0
            is_cut = ~some(tf.equal(best, tokenizer.end_id))
            text = self._target.decode(best)
            text = LITE.apply("hypothesis", text, source=source, subwords=tokenizer.target)
            length = tf.cast(tf.size(best) - 1, tf.float32)
            expected = tf.cast(tf.size(ids), tf.float32) * options.length_ratio
            least, most = (expected * factor + more for factor, more in (review.SHORT, review.LONG))
            is_suspect = (length < least) | (length > most)
            text = when(tf.size(text) > 0, lambda: text, source)
            return TranslationResult(text, flags(CUT=is_cut, OMISSION=omits), is_suspect)

        return when(
            has_letter_or_digit(source),
            translated,
            TranslationResult(source, flags(), tf.constant(False)),
        )
