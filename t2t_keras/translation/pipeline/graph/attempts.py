"""Tries other placeholder tokens until every span comes back, in TensorFlow's ops."""

import dataclasses
import math
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.text.casing import UNKNOWN
from t2t_keras.text.graph import glossary, placeholders, review
from t2t_keras.text.graph.masked import MaskedText
from t2t_keras.text.graph.patterns import Parts, contains, gather_rows, where_rows
from t2t_keras.text.graph.sentences import has_letter_or_digit, split_edges
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.patterns import SPAN
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.attempts import ATTEMPTS, FALLBACK, Attempt
from t2t_keras.translation.pipeline.graph.retry import translate_with_retry
from t2t_keras.translation.pipeline.graph.sentence_translator import (
    SentenceTranslator,
    TranslationResults,
    for_each_rank,
    n_best_width,
    while_any,
)
from t2t_keras.translation.pipeline.rules.graph import GRAPH, MaskedSentences


class MaskedResults(NamedTuple):
    texts: tf.Tensor  # [B, N]
    spans: tf.Tensor  # [B, N]
    scores: tf.Tensor  # [B, N]
    reasons: tf.Tensor
    omitted: tf.Tensor
    is_waiting: tf.Tensor


def untranslated(
    masked: MaskedText, is_waiting: tf.Tensor, options: SearchOptions
) -> MaskedResults:
    """Returns results in which every hypothesis is the sentence itself."""
    shape = [tf.size(is_waiting), n_best_width(options)]
    texts, spans = (tf.broadcast_to(each[:, None], shape) for each in masked[:2])
    no_flags = 0 * review.reasons(cut=is_waiting), tf.fill(tf.shape(is_waiting), "")
    return MaskedResults(texts, spans, tf.zeros(shape), *no_flags, is_waiting)


@dataclasses.dataclass(frozen=True)
class Attempts:
    """Tries each of `ATTEMPTS` until a sentence passes its check, and then uses the fallback."""

    translator: SentenceTranslator
    alphabet: Alphabet

    def __call__(
        self,
        sentences: MaskedSentences,
        wanted: tf.Tensor,
        options: SearchOptions,
        protect: tf.Tensor,
    ) -> MaskedResults:
        """Translates the `wanted` sentences, and returns the others unchanged.

        The attempts and the fallback are iterations of one loop, so that the graph holds the search
        only once.
        """
        attempts = tf.nest.map_structure(lambda *each: tf.constant(each), *ATTEMPTS, FALLBACK)

        def turn(number: tf.Tensor, earlier: MaskedResults) -> Any:
            attempt, is_attempt = gather_rows(attempts, number), number < len(ATTEMPTS)
            source = self.source(sentences, attempt.terms)
            texts = tf.where(
                is_attempt, placeholders.insert_placeholders(source, attempt.style), source.text
            )
            is_asked = earlier.is_waiting & has_letter_or_digit(source.text)
            runs = Parts.of(texts, SPAN)  # Outside the fallback, each run is a whole sentence.
            cores = tf.where(is_attempt, runs.values, split_edges(runs.values)[1])
            asked = tf.where(runs.spread(is_asked) & has_letter_or_digit(cores), cores, "")
            allow_unknown = tf.fill(tf.shape(wanted), tf.cast(attempt.may_write_unknown, tf.int32))
            directions, own = runs.spread(
                (sentences.direction, options._replace(may_write_unknown=allow_unknown))
            )
            results = translate_with_retry(
                self.translator, asked, directions, own, runs.spread(protect)
            )
            masked_results = tf.cond(
                is_attempt,
                lambda: self.check(results, sentences, source, attempt, tf.not_equal(asked, "")),
                lambda: self.reassemble(results, sentences, source, runs),
            )
            masked_results = masked_results._replace(
                reasons=masked_results.reasons
                + review.text_flags(source.text, masked_results.texts[:, 0])
            )
            return number + 1, where_rows(
                earlier.is_waiting & ~masked_results.is_waiting, masked_results, earlier
            )

        first = untranslated(sentences.masked, wanted, options)
        return MaskedResults(
            *while_any(lambda masked_results: masked_results.is_waiting, turn, first)
        )

    def source(self, sentences: MaskedSentences, terms: tf.Tensor) -> MaskedText:
        masked = placeholders.insert_terms(sentences.masked, sentences.terms, terms)
        context = {"alphabet": self.alphabet, "subwords": self.translator.source}
        context["has_turkic_source"] = tf.gather(
            self.translator.directions.has_turkic_source, sentences.direction
        )
        text = GRAPH.apply("source", masked.text, is_all_caps=sentences.is_all_caps, **context)
        return masked._replace(text=text)

    def check(
        self,
        results: TranslationResults,
        sentences: MaskedSentences,
        source: MaskedText,
        attempt: Attempt,
        is_asked: tf.Tensor,
    ) -> MaskedResults:
        """Restores each hypothesis's spans. A sentence whose best one fails stays waiting."""
        shape, texts = tf.shape(results.scores), tf.reshape(results.translations, [-1])
        wanted = tf.where(
            is_asked & tf.not_equal(attempt.terms, "span"), sentences.terms.target, ""
        )
        sources, wanted = for_each_rank((source, wanted), shape[1])
        outputs, is_good = placeholders.restore_placeholders(texts, sources, attempt.style)
        is_good &= glossary.contains_terms(wanted, texts)
        is_good &= ~(attempt.may_write_unknown & contains(texts, UNKNOWN.strip()))
        texts, spans, _ = (
            tf.reshape(each, shape) for each in where_rows(is_good, outputs, sources)
        )
        is_good = is_asked[:, None] & tf.reshape(is_good, shape)
        scores = tf.where(is_good, results.scores, -math.inf)
        return MaskedResults(texts, spans, scores, results.reasons, results.omitted, ~is_good[:, 0])

    def reassemble(
        self,
        results: TranslationResults,
        sentences: MaskedSentences,
        source: MaskedText,
        runs: Parts,
    ) -> MaskedResults:
        """Joins the fallback's translated fragments with the spans between them."""
        lead, core, trail = (each[:, None] for each in split_edges(runs.values))
        is_run = has_letter_or_digit(core)
        found = tf.where(is_run, GRAPH.apply("fragment", results.translations, sources=core), core)
        texts = runs.joined(tf.where(runs.places > 0, SPAN, "")[:, None] + lead + found + trail)
        texts = GRAPH.apply("fallback", texts, sources=source.text[:, None])
        is_used, has_terms = runs.any(is_run[:, 0]), tf.not_equal(sentences.terms.target, "")
        reasons = review.reasons(fallback=is_used, term_missing=is_used & has_terms)
        spans = tf.broadcast_to(source.spans[:, None], tf.shape(texts))
        reasons += runs.total(results.reasons)
        scores, omitted = runs.total(results.scores), runs.joined(results.omitted)
        return MaskedResults(texts, spans, scores, reasons, omitted, is_used & False)
