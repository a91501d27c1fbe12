"""Retries a suspect translation without its outer marks and then by clause, in TensorFlow ops."""

from typing import Any

import tensorflow as tf

from t2t_keras.config.schema import MAX_LENGTH
from t2t_keras.text.graph import review
from t2t_keras.text.graph.patterns import Parts, contains, where_rows
from t2t_keras.text.graph.sentences import split_edges
from t2t_keras.text.patterns import CUT
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline import retry as rules
from t2t_keras.translation.pipeline.graph.sentence_translator import (
    SentenceTranslator,
    TranslationResults,
    join_pieces,
    n_best_width,
    while_any,
)
from t2t_keras.translation.pipeline.rules.graph import GRAPH


def translate_with_retry(
    translate: SentenceTranslator,
    sentences: tf.Tensor,
    directions: tf.Tensor,
    options: SearchOptions,
    may_retry: tf.Tensor,
) -> Any:
    """Translates `sentences`, and where `may_retry` retries suspect ones as `pipeline.retry` does.

    All three tries are iterations of one loop, so that the graph holds `translate` only once.
    """
    before, cores, after = split_edges(sentences, *rules.OUTER_MARKS)

    def turn(number: tf.Tensor, state: tuple[tf.Tensor, TranslationResults]) -> Any:
        asked, earlier = state
        pieces = Parts.of(asked, CUT)  # Only the last try has more than one piece.
        found = translate(pieces.values, *pieces.spread((directions, options)))
        return number + 1, tf.cond(
            number < 2,
            lambda: after_whole(number < 1, asked, found, earlier),
            lambda: (tf.fill(tf.shape(asked), ""), after_clauses(pieces, found, earlier)),
        )

    def after_whole(is_first: Any, asked: Any, found: TranslationResults, earlier: Any) -> Any:
        best = found.translations[:, 0]
        is_suspect = tf.reduce_any(found.reasons > 0, 1) | tf.equal(best, asked)
        is_suspect = GRAPH.apply("retry", is_suspect, sources=asked, best=best)
        bare = tf.strings.regex_replace(after, r"\.", "")
        ends = tf.where(contains(found.translations, rules.HAS_STOP), bare[:, None], after[:, None])
        marked = found._replace(translations=before[:, None] + found.translations + ends)
        is_taken = is_first & tf.not_equal(asked, "")
        results = where_rows(is_taken, found, where_rows(is_suspect, earlier, marked))
        is_suspect &= tf.not_equal(asked, "") & may_retry
        # A sentence without outer marks sits the second try out as a lone stop, which is copied.
        second = tf.where(is_suspect, tf.where(tf.equal(cores, sentences), ".", cores), "")
        return tf.where(is_first, second, clauses_to_try(is_suspect, results)), results

    def clauses_to_try(is_suspect: tf.Tensor, results: TranslationResults) -> tf.Tensor:
        texts = tf.where(is_suspect & tf.equal(options.max_length, MAX_LENGTH), sentences, "")
        clauses = GRAPH.apply("clauses", texts, sources=texts)
        is_needed = (results.omitted_size >= rules.LARGE_OMISSION) | repeats(texts, results)
        return tf.where(is_needed & contains(clauses, CUT), clauses, "")

    def after_clauses(pieces: Parts, found: TranslationResults, earlier: Any) -> Any:
        texts = GRAPH.apply("fragment", found.translations, sources=pieces.values[:, None])
        whole = join_pieces(pieces, found._replace(translations=texts))
        is_copy = pieces.any(tf.equal(texts[:, 0], pieces.values))  # So is an unasked row.
        covers_more = 2 * whole.omitted_size <= earlier.omitted_size
        return where_rows(covers_more & ~is_copy & ~repeats(sentences, whole), whole, earlier)

    def repeats(sources: tf.Tensor, results: TranslationResults) -> tf.Tensor:
        best = tf.where(tf.equal(sources, ""), "", results.translations[:, 0])
        return review.has_repeats(sources, best)

    shape, no_texts = [tf.size(sentences), n_best_width(options)], tf.fill(tf.shape(sentences), "")
    reasons = 0 * review.reasons(cut=tf.equal(sentences, ""))
    nothing = TranslationResults(tf.fill(shape, ""), tf.zeros(shape), reasons, no_texts)
    return while_any(lambda state: tf.not_equal(state[0], ""), turn, (sentences, nothing))[1]
