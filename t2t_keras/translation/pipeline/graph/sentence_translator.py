"""Translates sentences that need no more masking, in TensorFlow's ops."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.text.direction_table import NO_ID, DirectionTable
from t2t_keras.text.graph import review
from t2t_keras.text.graph.byte_pairs import graph_subword_model
from t2t_keras.text.graph.patterns import Parts, gather_rows, indices_of
from t2t_keras.text.graph.sentences import has_letter_or_digit, normalize, separator_after
from t2t_keras.translation.inference.decoding import Decoded
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.graph.batching import FlatHypotheses, search_in_batches
from t2t_keras.translation.pipeline.rules.graph import GRAPH
from t2t_keras.translation.results import GAP


class TranslationResults(NamedTuple):
    translations: tf.Tensor  # [B, N]
    scores: tf.Tensor  # [B, N]
    reasons: tf.Tensor  # [B, reasons]. The count for `omission` is the omission's size.
    omitted: tf.Tensor  # [B]: each run of omitted source words, after a `GAP`.

    @property
    def omitted_size(self) -> tf.Tensor:
        return review.count_of("omission", self.reasons)


class SentenceTranslator:
    """Tokenises, searches and detokenises sentences, splitting any that is too long."""

    def __init__(
        self,
        trained: Trained,
        search: Callable[[tf.Tensor, SearchOptions], Decoded],
        directions: DirectionTable,
    ) -> None:
        self._tokenizer, self._search = trained.tokenizer, search
        self._max_tokens = self._tokenizer.max_sentence_tokens(trained.config.model.max_length)
        self.directions = directions
        self.source, self.target = (
            graph_subword_model(subwords, self._tokenizer.vocab_size)
            for subwords in (self._tokenizer.source, self._tokenizer.target)
        )

    def __call__(
        self, sentences: tf.Tensor, directions: tf.Tensor, options: SearchOptions
    ) -> TranslationResults:
        """Returns each sentence's n-best list and review flags. An empty one is not searched."""
        parts, ids = self.encode(sentences)
        sources = self.model_inputs(parts, ids, directions)
        found = self.search(parts, sources, options)
        whole = join_pieces(parts, self.decode(parts, ids, sources, found, options))
        in_pieces = review.reasons(in_pieces=parts.any(parts.places > 0))
        return whole._replace(reasons=whole.reasons + in_pieces)

    def encode(self, sentences: tf.Tensor) -> tuple[Parts, tf.RaggedTensor]:
        ids = self.source.encode(sentences)
        ids, rows, places = self.source.split_into_chunks(ids, self._max_tokens)
        return Parts(normalize(self.source.decode(ids)), rows, places, tf.size(sentences)), ids

    def model_inputs(
        self, parts: Parts, ids: tf.RaggedTensor, directions: tf.Tensor
    ) -> tf.RaggedTensor:
        prefixes = tf.gather(self.directions.prefix_ids, parts.spread(directions))
        end = tf.fill([tf.size(parts.values), 1], self._tokenizer.end_id)
        return tf.concat([tf.ragged.boolean_mask(prefixes, prefixes > NO_ID), ids, end], axis=1)

    def search(self, parts: Parts, sources: Any, options: SearchOptions) -> FlatHypotheses:
        wanted = indices_of(has_letter_or_digit(parts.values))
        sources, own = gather_rows((sources, parts.spread(options)), wanted)
        found = search_in_batches(self._search, sources, own, self._tokenizer.pad_id)
        return found._replace(source=tf.gather(wanted, found.source))

    def decode(
        self,
        parts: Parts,
        ids: Any,
        model_inputs: Any,
        found: FlatHypotheses,
        options: SearchOptions,
    ) -> TranslationResults:
        tokenizer, sources = self._tokenizer, tf.gather(parts.values, found.source)
        rows = tf.cast(found.ids.value_rowids(), tf.int32)
        tokens = Parts(found.ids.values, rows, None, tf.size(sources))
        is_end = tf.equal(tokens.values, tokenizer.end_id)
        is_cut = ~tokens.any(is_end)
        context = {"sources": sources, "is_cut": is_cut, "subwords": tokenizer.target}
        texts = GRAPH.apply("hypothesis", self.target.decode(found.ids), **context)
        expected = tf.cast(tf.gather(ids.row_lengths(), found.source), tf.float64)
        lengths = tokens.total(~is_end & tf.not_equal(tokens.values, tokenizer.pad_id))
        ratios = tf.gather(parts.spread(options.length_ratio), found.source)
        reasons = review.length_flags(expected * tf.cast(ratios, tf.float64), lengths)
        start, stop, size = tf.unstack(found.uncovered, 3, axis=1)
        reasons += review.reasons(cut=is_cut, omission=size)
        first = tf.cast(tf.gather(model_inputs.row_starts(), found.source), tf.int32)
        left_out = tf.gather(model_inputs.values, tf.ragged.range(first + start, first + stop))
        omitted = tf.where(size > 0, GAP + self.source.decode(left_out), "")
        cells, shape = (
            tf.stack([found.source, found.rank], 1),
            [tf.size(parts.values), n_best_width(options)],
        )
        texts = tf.scatter_nd(cells, texts, shape)
        return TranslationResults(
            tf.where(tf.equal(texts, ""), parts.values[:, None], texts),
            tf.scatter_nd(cells, found.score, shape),
            tf.scatter_nd(cells, reasons, [*shape, reasons.shape[1]])[:, 0],
            tf.scatter_nd(cells, omitted, shape)[:, 0],
        )


def join_pieces(pieces: Parts, results: TranslationResults) -> TranslationResults:
    """Joins the results for the pieces of each sentence, spaced as the target's script needs."""
    texts, scores, reasons, omitted = results
    gaps = tf.where(pieces.is_last[:, None], "", separator_after(texts, tf.constant("")))
    totals = pieces.total(scores), pieces.total(reasons)
    return TranslationResults(pieces.joined(texts + gaps), *totals, pieces.joined(omitted))


def n_best_width(options: SearchOptions) -> tf.Tensor:
    """Returns N, the largest `n_best` in the batch."""
    return tf.maximum(1, tf.reduce_max(options.n_best))


def for_each_rank(tensors: Any, width: tf.Tensor) -> Any:
    """Repeats each row of `tensors` [B] `width` times, to match a flattened [B, N]."""
    return gather_rows(tensors, tf.range(tf.size(tf.nest.flatten(tensors)[0]) * width) // width)


def while_any(waiting: Callable[[Any], tf.Tensor], turn: Callable[..., Any], first: Any) -> Any:
    """Runs `state = turn(number, state)[1]` from `first` until no row is `waiting`."""
    shapes = tf.nest.map_structure(lambda x: tf.TensorShape([None] * x.shape.rank), first)
    return tf.while_loop(
        lambda _, state: tf.reduce_any(waiting(state)),
        turn,
        (0, first),
        (tf.TensorShape([]), shapes),
        parallel_iterations=1,
    )[1]
