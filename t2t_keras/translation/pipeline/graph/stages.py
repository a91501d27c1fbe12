"""Runs the text pipeline in TensorFlow ops. With no aligner, tags are masked as placeholders."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.text.direction_table import DirectionTable
from t2t_keras.text.graph import review, sentences
from t2t_keras.text.graph.masked import MaskedText
from t2t_keras.text.graph.patterns import Parts, contains, rewrite, where_rows
from t2t_keras.text.icu import BRANCHING_ARGUMENT
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.masking.glossary import Glossary
from t2t_keras.text.patterns import CUT
from t2t_keras.text.review import WORD
from t2t_keras.translation.inference.decoding import Decoded
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.graph.attempts import Attempts, MaskedResults, untranslated
from t2t_keras.translation.pipeline.graph.sentence_translator import (
    SentenceTranslator,
    TranslationResults,
    for_each_rank,
    while_any,
)
from t2t_keras.translation.pipeline.graph.summaries import summarize
from t2t_keras.translation.pipeline.rules.graph import GRAPH, MaskedSentences, Requests
from t2t_keras.translation.pipeline.rules.table import MAX_REPAIRS, NEEDS_MODEL
from t2t_keras.translation.results import GAP


class _Sentences(NamedTuple):
    parts: Parts
    lead: MaskedText
    core: MaskedText
    trail: MaskedText


class Pipeline:
    """Masks, splits, translates, restores and joins a vector of texts inside a SavedModel."""

    def __init__(
        self,
        trained: Trained,
        search: Callable[[tf.Tensor, SearchOptions], Decoded],
        own_glossary: Glossary,
    ) -> None:
        self._glossary = own_glossary
        self.directions = DirectionTable.of(trained.tokenizer, trained.config.decoding.length_ratio)
        self._alphabet = Alphabet(trained.tokenizer.source)
        translator = SentenceTranslator(trained, search, self.directions)
        self._attempts = Attempts(translator, self._alphabet)
        self.subword_models = [translator.source, translator.target]
        self._summarizer = translator if trained.config.decoding.task == "summarization" else None

    def __call__(
        self, texts: tf.Tensor, directions: tf.Tensor, requests: Requests, options: SearchOptions
    ) -> TranslationResults:
        """Translates valid texts, each in its own direction. Unused n-best entries score -∞."""
        if self._summarizer:
            return summarize(self._summarizer, texts, directions, options)
        options = options._replace(length_ratio=tf.gather(self.directions.length_ratio, directions))
        split = self.split(GRAPH.apply("text", MaskedText.of(texts), requests=requests), requests)
        context = {"requests": requests, "alphabet": self._alphabet, "built_in": self._glossary}
        prepared = MaskedSentences(split.core, split.parts.spread(directions))
        prepared = GRAPH.apply("sentence", prepared, parts=split.parts, **context)
        translated = self.translate(prepared, *split.parts.spread((requests.protect, options)))
        return self.join(split, self.restore(split, prepared, translated))

    def translate(
        self, prepared: MaskedSentences, protect: tf.Tensor, options: SearchOptions
    ) -> MaskedResults:
        """Translates the sentences, and again each one that the repair rules mask more of.

        The passes are iterations of one loop, so that the graph holds the search only once.
        """

        def turn(number: tf.Tensor, state: tuple[tf.Tensor, MaskedText, MaskedResults]) -> Any:
            is_wanted, masked, earlier = state
            found = self._attempts(prepared._replace(masked=masked), is_wanted, options, protect)
            is_changed = review.count_of("number_changed", found.reasons) > 0
            again = GRAPH.apply("repair", masked, best=found.texts[:, 0], is_changed=is_changed)
            is_retried = is_wanted & protect & tf.not_equal(again.text, masked.text)
            is_retried &= number < MAX_REPAIRS
            results = where_rows(is_wanted, found, earlier)
            return number + 1, (is_retried, where_rows(is_retried, again, masked), results)

        is_wanted = contains(prepared.masked.text, NEEDS_MODEL)
        first = is_wanted, prepared.masked, untranslated(prepared.masked, is_wanted, options)
        results: MaskedResults = while_any(lambda state: state[0], turn, first)[2]
        return results

    def split(self, masked: MaskedText, requests: Requests) -> _Sentences:
        parts = sentences.split(masked.text, requests.split_sentences)
        thirds = Parts.of(tf.strings.join(sentences.split_edges(parts.values), CUT), CUT)
        three = masked.split_into(parts).split_into(thirds)
        return _Sentences(parts, *(MaskedText(*(each[n::3] for each in three)) for n in range(3)))

    def restore(
        self, split: _Sentences, prepared: MaskedSentences, translated: MaskedResults
    ) -> TranslationResults:
        shape, lead = tf.shape(translated.scores), split.lead.unmask()
        is_wanted = contains(prepared.masked.text, NEEDS_MODEL)
        is_spaced = ~split.parts.is_last & is_wanted
        context = {
            "is_all_caps": prepared.is_all_caps,
            "marks": prepared.accelerator,
            "has_turkic_target": tf.gather(self.directions.has_turkic_target, prepared.direction),
        }
        trail, is_spaced, context = for_each_rank((split.trail, is_spaced, context), shape[1])
        text, spans = (tf.reshape(each, [-1]) for each in translated[:2])
        after = tf.where(is_spaced, sentences.separator_after(text, trail.text), trail.text)
        text = GRAPH.apply("translation", text, **context)
        rest = trail._replace(text=text + after, spans=spans + trail.spans).unmask()
        source = lead + split.core.unmask() + split.trail.unmask()
        written = tf.where(
            is_wanted[:, None], lead[:, None] + tf.reshape(rest, shape), source[:, None]
        )

        is_source = tf.equal(*(rewrite(each, [(" +$", "")]) for each in (written[:, 0], source)))
        has_words = tf.equal(prepared.terms.target, "") & contains(split.core.text, WORD)
        has_message = contains(split.core.spans, BRANCHING_ARGUMENT)
        reasons = review.reasons(untranslated=is_source & has_words | has_message)
        scores, omitted = translated.scores, translated.omitted
        return TranslationResults(written, scores, translated.reasons + reasons, omitted)

    def join(self, split: _Sentences, restored: TranslationResults) -> TranslationResults:
        """Joins each text's sentences, and moves the unused n-best entries to the end."""
        parts, scores = split.parts, split.parts.total(restored.scores)
        width = tf.shape(scores)[1]
        is_real = tf.equal(tf.range(width), 0) | ((scores > -math.inf) & (scores < 0))
        order = tf.math.top_k(tf.cast(is_real, tf.int32), width).indices
        texts = tf.where(is_real, parts.joined(restored.translations), "")
        return TranslationResults(
            tf.gather(texts, order, batch_dims=1),
            tf.gather(tf.where(is_real, scores, -math.inf), order, batch_dims=1),
            parts.total(restored.reasons),
            rewrite(parts.joined(restored.omitted), [(f"^{GAP}", "")]),
        )
