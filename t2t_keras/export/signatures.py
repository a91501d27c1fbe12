"""The SavedModel's signatures. `pipeline` is their twin in Python.

Every input and output has the batch as its first axis, and a bad row gets an `error` and no
more: Serving merges different clients' rows into one batch.
"""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from t2t_keras.config.schema import MAX_BEAM_SIZE, MAX_LENGTH, MAX_LENGTH_PENALTY
from t2t_keras.decoding import SOURCE_IDS, up_to_end
from t2t_keras.directory import Trained
from t2t_keras.export import text_graph
from t2t_keras.export.batching import Found, search_in_batches
from t2t_keras.pipeline import SearchOptions
from t2t_keras.translator import Request

_TEXT = tf.TensorSpec([None], tf.string, name="text")
_OPTIONS = [
    tf.TensorSpec([None], tf.int32, name="beam_size"),
    tf.TensorSpec([None], tf.int32, name="n_best"),
    tf.TensorSpec([None], tf.float32, name="length_penalty"),
    tf.TensorSpec([None], tf.int32, name="max_length"),
    tf.TensorSpec([None], tf.bool, name="split_sentences"),
]


class Servable:
    """`search` is the model's `decoding_function`, which all the signatures share."""

    def __init__(self, trained: Trained, search: Any, max_bytes: int) -> None:
        config, self._tokenizer, model = trained
        self._max_bytes, self._max_source = max_bytes, config.model.max_length
        self._defaults = SearchOptions.of(Request(), config.decoding)
        self._search = search
        self._source, self._target = (
            text_graph.GraphSide(side, self._tokenizer.vocab_size)
            for side in (self._tokenizer.source, self._tokenizer.target)
        )
        # Only plain variables are saved. A Keras model here can reload in Python, and yet leave a
        # session unable to find its variables.
        self.root = tf.Module()
        self.root.weights = [weight.value for weight in model.weights]
        self.root.sides = [self._source, self._target]

    def signatures(self) -> dict[str, Any]:
        methods = {
            "serving_default": (self._translate, [_TEXT]),
            "translate_with_options": (self._translate_with_options, [_TEXT, *_OPTIONS]),
            "translate_ids": (self._translate_ids, [SOURCE_IDS]),
        }
        return {
            name: tf.function(method, input_signature=inputs, autograph=False)
            for name, (method, inputs) in methods.items()
        }

    def _translate(self, text: tf.Tensor) -> dict[str, tf.Tensor]:
        options = self._defaults_for(text)
        ranked = self._translate_with_options(text, *options, tf.fill(tf.shape(text), True))
        best = {"translation": ranked["translations"][:, 0], "score": ranked["scores"][:, 0]}
        return {**best, "error": ranked["error"]}

    def _translate_with_options(
        self,
        text: tf.Tensor,
        beam_size: tf.Tensor,
        n_best: tf.Tensor,
        length_penalty: tf.Tensor,
        max_length: tf.Tensor,
        split_sentences: tf.Tensor,
    ) -> dict[str, tf.Tensor]:
        """An option of -1 stands for the export's own."""
        given = (beam_size, n_best, length_penalty, max_length)
        pairs = zip(given, self._defaults, strict=True)
        options = SearchOptions(*(tf.where(tf.equal(x, -1), default, x) for x, default in pairs))
        error = _first_fault([*self._text_faults(text), *_option_faults(options)])
        good = tf.equal(error, "")
        text = tf.where(good, text, "")
        normalized = text_graph.normalize(text)
        has_words = text_graph.has_letter_or_digit(normalized)

        sentences = text_graph.split_sentences(tf.where(has_words, normalized, ""), split_sentences)
        encoded = self._source.encode(sentences.values)
        pieces, of_sentence = self._source.cut(encoded, self._tokenizer.room(self._max_source))
        rows = tf.cast(tf.gather(sentences.value_rowids(), of_sentence), tf.int32)
        found = self._found(self._framed(pieces), options, rows)
        texts, scores = self._texts(found, pieces)

        batch = tf.size(text)
        width = tf.maximum(1, tf.reduce_max(tf.where(good, options.n_best, 1)))
        cells = tf.gather(rows, found.source) * width + found.rank
        texts = tf.reshape(text_graph.join_sentences(texts, cells, batch * width), [batch, width])
        scores = tf.reshape(tf.math.unsorted_segment_sum(scores, cells, batch * width), [-1, width])
        first = tf.equal(tf.range(width), 0)
        real = first | (tf.not_equal(texts, "") & tf.math.is_finite(scores))
        copied = tf.where(tf.equal(normalized, ""), "", text)
        texts = tf.where(first & ~has_words[:, None], copied[:, None], texts)
        piece_counts = tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, batch)
        return {
            "translations": tf.where(real, texts, ""),
            "scores": tf.where(real, scores, 0.0),
            "count": tf.reduce_sum(tf.cast(real & good[:, None], tf.int32), axis=1),
            "was_cut": piece_counts > tf.cast(sentences.row_lengths(), tf.int32),
            "error": error,
        }

    def _translate_ids(self, source_ids: tf.Tensor) -> dict[str, tf.Tensor]:
        tokenizer = self._tokenizer
        mask = up_to_end(source_ids, tokenizer.end_id)
        ended = tf.reduce_any(tf.equal(source_ids, tokenizer.end_id), axis=1)
        unknown = tf.reduce_any(mask & ~_within(source_ids, 0, tokenizer.vocab_size - 1), axis=1)
        too_long = tf.reduce_sum(tf.cast(mask, tf.int32), axis=1) > self._max_source
        error = _first_fault(
            [
                (~ended, f"source_ids has no end token; add id {tokenizer.end_id}"),
                (unknown, f"source_ids should be from 0 to {tokenizer.vocab_size - 1}"),
                (too_long, f"source_ids is over {self._max_source} tokens; send it in parts"),
            ]
        )
        rows = tf.cast(tf.where(tf.equal(error, ""))[:, 0], tf.int32)
        sources = tf.gather(tf.ragged.boolean_mask(source_ids, mask), rows)
        found = self._found(sources, self._defaults_for(error), rows)
        batch, owners = tf.size(error), tf.gather(rows, found.ids.value_rowids())
        ids = tf.RaggedTensor.from_value_rowids(found.ids.values, owners, batch, validate=False)
        return {
            "target_ids": ids.to_tensor(tokenizer.pad_id),
            "score": tf.math.unsorted_segment_sum(found.score, rows, batch),
            "error": error,
        }

    def _defaults_for(self, rows: tf.Tensor) -> SearchOptions:
        return SearchOptions(*(tf.fill(tf.shape(rows), value) for value in self._defaults))

    def _text_faults(self, text: tf.Tensor) -> list[tuple[tf.Tensor, str]]:
        too_long = tf.strings.length(text) > self._max_bytes
        return [
            (too_long, f"text is over the limit of {self._max_bytes} bytes; send it in parts"),
            (~text_graph.is_utf8(tf.where(too_long, "", text)), "text is not UTF-8; convert it"),
        ]

    def _framed(self, pieces: tf.RaggedTensor) -> tf.RaggedTensor:
        """`Tokenizer.source_ids` of each piece."""
        prefix, end = (
            tf.tile(tf.constant([ids], tf.int32), [pieces.nrows(), 1])
            for ids in (self._tokenizer.prefix_ids, [self._tokenizer.end_id])
        )
        return tf.concat([prefix, pieces, end], axis=1)

    def _found(self, sources: tf.RaggedTensor, options: SearchOptions, rows: tf.Tensor) -> Found:
        own = SearchOptions(*(tf.gather(option, rows) for option in options))
        return search_in_batches(self._search, sources, own, self._tokenizer.pad_id)

    def _texts(self, found: Found, pieces: tf.RaggedTensor) -> tuple[tf.Tensor, tf.Tensor]:
        """The text and score of each hypothesis. One that would be blank is its source instead."""
        originals = text_graph.normalize(self._source.decode(pieces))
        has_words = tf.gather(text_graph.has_letter_or_digit(originals), found.source)
        texts = text_graph.normalize(self._target.decode(found.ids))
        texts = tf.where(
            has_words & tf.not_equal(texts, ""), texts, tf.gather(originals, found.source)
        )
        return texts, tf.where(has_words, found.score, 0.0)


def _option_faults(options: SearchOptions) -> list[tuple[tf.Tensor, str]]:
    ranges = {
        "beam_size": (1, MAX_BEAM_SIZE),
        "length_penalty": (0, MAX_LENGTH_PENALTY),
        "max_length": (1, MAX_LENGTH),
    }
    faults = [
        (~_within(getattr(options, name), low, high), f"{name} should be from {low} to {high}")
        for name, (low, high) in ranges.items()
    ]
    n_best = ~_within(options.n_best, 1, options.beam_size)
    return [*faults, (n_best, "n_best should be from 1 to the beam size; raise beam_size")]


def _within(values: tf.Tensor, low: Any, high: Any) -> tf.Tensor:
    return (values >= low) & (values <= high)


def _first_fault(faults: Sequence[tuple[tf.Tensor, str]]) -> tf.Tensor:
    """For each row, the message of the first fault that it has, or an empty string."""
    error = tf.constant("")
    for has_it, message in reversed(faults):
        error = tf.where(has_it, message, error)
    return error
