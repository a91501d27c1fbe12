"""The guarantee: translate, check, try again another way, and end in a fallback."""

import dataclasses
import math
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.text.alphabet import Alphabet
from t2t_keras.text.capitals import UNKNOWN
from t2t_keras.text.graph import alphabet, capitals, glossary, repairs, review, stand_ins
from t2t_keras.text.graph.masked import Masked
from t2t_keras.text.graph.patterns import Parts, chosen, contains, picked
from t2t_keras.text.graph.sentences import edges, has_letter_or_digit
from t2t_keras.text.graph.tokenizer import GraphSide
from t2t_keras.text.patterns import SPAN
from t2t_keras.translation.attempts import ATTEMPTS, FALLBACK, Attempt
from t2t_keras.translation.graph.plain import Answers, Translate, for_each_rank, while_any, width_of
from t2t_keras.translation.options import SearchOptions


class Guarded(NamedTuple):
    masked: Masked
    terms: glossary.Terms
    is_shouted: tf.Tensor
    tag: tf.Tensor


class Outcomes(NamedTuple):
    texts: tf.Tensor  # [B, N]
    spans: tf.Tensor  # [B, N]
    scores: tf.Tensor  # [B, N]
    reasons: tf.Tensor
    is_waiting: tf.Tensor


@dataclasses.dataclass(frozen=True)
class Attempts:
    plain: Translate
    alphabet: Alphabet
    side: GraphSide

    def __call__(self, sentences: Guarded, wanted: tf.Tensor, options: SearchOptions) -> Outcomes:
        """The attempts and the fallback are turns of one loop, so that the graph holds one search.

        A sentence that is not `wanted` is its own outcome.
        """
        ways = tf.nest.map_structure(lambda *each: tf.constant(each), *ATTEMPTS, FALLBACK)

        def turn(number: tf.Tensor, earlier: Outcomes) -> Any:
            way, is_attempt = picked(ways, number), number < len(ATTEMPTS)
            source = self.source(sentences, way.terms)
            texts = tf.where(is_attempt, stand_ins.swapped_in(source, way.style), source.text)
            is_asked = earlier.is_waiting & has_letter_or_digit(source.text)
            runs = Parts.of(texts, SPAN)  # In an attempt, each is a whole sentence.
            cores = tf.where(is_attempt, runs.values, edges(runs.values)[1])
            asked = tf.where(runs.spread(is_asked) & has_letter_or_digit(cores), cores, "")
            pardon = tf.fill(tf.shape(wanted), tf.cast(way.may_write_unknown, tf.int32))
            own = runs.spread((sentences.tag, options._replace(may_write_unknown=pardon)))
            answers = self.plain(asked, *own)
            outcomes = tf.cond(
                is_attempt,
                lambda: self.check(answers, sentences, source, way, tf.not_equal(asked, "")),
                lambda: self.reassembled(answers, sentences, source, runs),
            )
            outcomes = outcomes._replace(
                reasons=outcomes.reasons + review.of_text(source.text, outcomes.texts[:, 0])
            )
            return number + 1, chosen(earlier.is_waiting & ~outcomes.is_waiting, outcomes, earlier)

        shape = [tf.size(wanted), width_of(options)]
        texts, spans = (tf.broadcast_to(each[:, None], shape) for each in sentences.masked[:2])
        first = Outcomes(texts, spans, tf.zeros(shape), 0 * review.reasons(cut=wanted), wanted)
        return Outcomes(*while_any(lambda outcomes: outcomes.is_waiting, turn, first))

    def source(self, sentences: Guarded, terms: tf.Tensor) -> Masked:
        masked = stand_ins.with_terms(sentences.masked, sentences.terms, terms)
        text = alphabet.cleaned(self.alphabet, masked.text)
        calm, unstressed = capitals.calmed(text), capitals.unstressed(text, self.side)
        return masked._replace(text=tf.where(sentences.is_shouted, calm, unstressed))

    def check(
        self,
        answers: Answers,
        sentences: Guarded,
        source: Masked,
        way: Attempt,
        is_asked: tf.Tensor,
    ) -> Outcomes:
        shape, texts = tf.shape(answers.scores), tf.reshape(answers.translations, [-1])
        wanted = tf.where(is_asked & tf.not_equal(way.terms, "span"), sentences.terms.target, "")
        sources, wanted = for_each_rank((source, wanted), shape[1])
        outputs, is_good = stand_ins.swapped_back(texts, sources, way.style)
        is_good &= glossary.are_used(wanted, texts)
        is_good &= ~(way.may_write_unknown & contains(texts, UNKNOWN.strip()))
        texts, spans, _ = (tf.reshape(each, shape) for each in chosen(is_good, outputs, sources))
        is_good = is_asked[:, None] & tf.reshape(is_good, shape)
        scores = tf.where(is_good, answers.scores, -math.inf)
        return Outcomes(texts, spans, scores, answers.reasons, ~is_good[:, 0])

    def reassembled(
        self, answers: Answers, sentences: Guarded, source: Masked, runs: Parts
    ) -> Outcomes:
        lead, core, trail = (each[:, None] for each in edges(runs.values))
        is_run = has_letter_or_digit(core)
        found = tf.where(is_run, repairs.without_stray_stop(answers.translations, core), core)
        texts = runs.joined(tf.where(runs.places > 0, SPAN, "")[:, None] + lead + found + trail)
        is_used, has_terms = runs.any(is_run[:, 0]), tf.not_equal(sentences.terms.target, "")
        reasons = review.reasons(fallback=is_used, term_missing=is_used & has_terms)
        spans = tf.broadcast_to(source.spans[:, None], tf.shape(texts))
        reasons += runs.total(answers.reasons)
        return Outcomes(texts, spans, runs.total(answers.scores), reasons, is_used & False)
