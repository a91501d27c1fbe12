"""Text to text as TensorFlow ops, in the stages of `pipeline`. Tests hold the two equal."""

from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.search.beam import Hypotheses
from t2t_keras.text import graph as text_graph
from t2t_keras.text.faults import Fault
from t2t_keras.text.tokenizer import LANGUAGE_TAG
from t2t_keras.translation.graph_batches import Found, search_in_batches
from t2t_keras.translation.options import SearchOptions


class Answers(NamedTuple):
    """One row for each text."""

    translations: tf.Tensor  # [B, N], of which the first `count` are real.
    scores: tf.Tensor
    count: tf.Tensor
    in_pieces: tf.Tensor
    reasons: tf.Tensor  # With commas between them.


class _Parts(NamedTuple):
    rows: tf.Tensor
    ids: tf.RaggedTensor
    is_whole: tf.Tensor


class _Decoded(NamedTuple):
    """One entry for each hypothesis."""

    rows: tf.Tensor
    ranks: tf.Tensor
    texts: tf.Tensor
    scores: tf.Tensor
    is_cut: tf.Tensor


class GraphPipeline:
    def __init__(
        self, trained: Trained, search: Callable[[tf.Tensor, SearchOptions], Hypotheses]
    ) -> None:
        self._tokenizer, self._search = trained.tokenizer, search
        self._room = self._tokenizer.room(trained.config.model.max_length)
        self.sides = self._source, self._target = [
            text_graph.GraphSide(side, self._tokenizer.vocab_size)
            for side in (self._tokenizer.source, self._tokenizer.target)
        ]

    def __call__(self, texts: tf.Tensor, options: SearchOptions, split: tf.Tensor) -> Answers:
        """Each text has options of its own, and no fault."""
        tags, rest = self.normalize(texts)
        sentences = self.split(rest, split)
        parts = self.encode(sentences)
        found = self.search(parts, tags, options)
        decoded = self.decode(parts, found)
        copied = tf.where(tf.equal(tags, "") & tf.not_equal(rest, ""), texts, rest)
        return self.join(copied, parts, decoded)

    def tag_fault(self, texts: tf.Tensor) -> Fault:
        tags, known = self.normalize(texts)[0], tf.constant(["", *self._tokenizer.language_tags])
        unknown = ~tf.reduce_any(tf.equal(tags[:, None], known), axis=1)
        return unknown, "the model has no such language tag; see its tokenizer.json"

    def normalize(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        whole = text_graph.normalize(texts)
        if not self._tokenizer.language_tags:
            return tf.fill(tf.shape(whole), ""), whole
        tags = tf.strings.regex_replace(whole, f"^({LANGUAGE_TAG})?.*", "\\1")
        return tags, tf.strings.regex_replace(whole, f"^{LANGUAGE_TAG} ?", "")

    def split(self, texts: tf.Tensor, wanted: tf.Tensor) -> tf.RaggedTensor:
        has_words = text_graph.has_letter_or_digit(texts)
        return text_graph.split_sentences(tf.where(has_words, texts, ""), wanted)

    def encode(self, sentences: tf.RaggedTensor) -> _Parts:
        encoded = self._source.encode(sentences.values)
        ids, origins = self._source.cut(encoded, self._room)
        rows = tf.cast(tf.gather(sentences.value_rowids(), origins), tf.int32)
        return _Parts(rows, ids, tf.gather(encoded.row_lengths() <= self._room, origins))

    def search(self, parts: _Parts, tags: tf.Tensor, options: SearchOptions) -> Found:
        tokenizer = self._tokenizer
        prefixes = tf.gather(
            tf.where(tf.equal(tags, ""), tokenizer.source_prefix, tags), parts.rows
        )
        end = tf.fill([parts.ids.nrows(), 1], tokenizer.end_id)
        sources = tf.concat([self._source.encode(prefixes), parts.ids, end], axis=1)
        own = SearchOptions(*(tf.gather(option, parts.rows) for option in options))
        return search_in_batches(self._search, sources, own, tokenizer.pad_id)

    def decode(self, parts: _Parts, found: Found) -> _Decoded:
        originals = tf.gather(text_graph.normalize(self._source.decode(parts.ids)), found.source)
        has_words = text_graph.has_letter_or_digit(originals)
        texts = text_graph.normalize(self._target.decode(found.ids))
        ended = tf.reduce_any(tf.equal(found.ids, self._tokenizer.end_id), axis=1)
        return _Decoded(
            tf.gather(parts.rows, found.source),
            found.rank,
            tf.where(has_words & tf.not_equal(texts, ""), texts, originals),
            tf.where(has_words, found.score, 0.0),
            has_words & ~ended & tf.equal(found.rank, 0),
        )

    def join(self, copied: tf.Tensor, parts: _Parts, decoded: _Decoded) -> Answers:
        batch, width = tf.size(copied), tf.maximum(0, tf.reduce_max(decoded.ranks)) + 1
        cells, shape = decoded.rows * width + decoded.ranks, [batch, width]
        texts = tf.reshape(text_graph.join_sentences(decoded.texts, cells, batch * width), shape)
        scores = tf.reshape(
            tf.math.unsorted_segment_sum(decoded.scores, cells, batch * width), shape
        )
        first = tf.equal(tf.range(width), 0)
        real = first | (tf.not_equal(texts, "") & tf.math.is_finite(scores))
        texts = tf.where(first & tf.equal(texts, ""), copied[:, None], texts)

        def in_any(flags: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(tf.cast(flags, tf.int32), rows, batch) > 0

        return Answers(
            tf.where(real, texts, ""),
            tf.where(real, scores, 0.0),
            tf.reduce_sum(tf.cast(real, tf.int32), axis=1),
            in_any(~parts.is_whole, parts.rows),
            tf.where(in_any(decoded.is_cut, decoded.rows), "cut", ""),
        )
