"""Text to text. It has no aligner, so tags are kept as placeholders are."""

import math
from collections.abc import Callable
from typing import NamedTuple

import tensorflow as tf

from t2t_keras.models.directory import Trained
from t2t_keras.search.beam import Hypotheses
from t2t_keras.text.alphabet import Alphabet
from t2t_keras.text.glossary import Glossary
from t2t_keras.text.graph import alphabet, capitals, glossary, literals, markup, review, sentences
from t2t_keras.text.graph.faults import Fault
from t2t_keras.text.graph.masked import Masked
from t2t_keras.text.graph.patterns import Parts, chosen, contains, rewritten
from t2t_keras.text.patterns import CUT
from t2t_keras.text.review import WORD
from t2t_keras.text.tokenizer import TAG_AT_START
from t2t_keras.translation.graph.attempts import Attempts, Guarded, Outcomes
from t2t_keras.translation.graph.plain import Answers, Plain, for_each_rank
from t2t_keras.translation.graph.retrying import Retrying
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline import NEEDS_MODEL, SPANS_AND_TAGS


class Requests(NamedTuple):
    """What each text's `Request` has besides its options for search."""

    split_sentences: tf.Tensor
    protect: tf.Tensor
    format: tf.Tensor
    glossary: tf.Tensor  # Lines of a term, a tab and its target.


class _Sentences(NamedTuple):
    parts: Parts
    lead: Masked
    core: Masked
    trail: Masked


class Pipeline:
    def __init__(
        self,
        trained: Trained,
        search: Callable[[tf.Tensor, SearchOptions], Hypotheses],
        own_glossary: Glossary,
    ) -> None:
        self._tokenizer, self._glossary = trained.tokenizer, own_glossary
        self._alphabet, plain = Alphabet(trained.tokenizer.source), Plain(trained, search)
        self._attempts = Attempts(Retrying(plain), self._alphabet, plain.source)
        self.sides = [plain.source, plain.target]

    def __call__(self, texts: tf.Tensor, requests: Requests, options: SearchOptions) -> Answers:
        """No row has a fault. A translation that is not real scores minus infinity."""
        tags, texts = self.untagged(texts)
        masked = self.protect(texts, requests)
        split = self.split(masked, requests)
        guarded = self.guard(split, tags, requests)
        outcomes = self.translate(guarded, split.parts.spread(options))
        restored = self.restore(split, guarded, outcomes)
        return self.join(split, restored)

    def tag_fault(self, texts: tf.Tensor) -> Fault:
        tags, known = self.untagged(texts)[0], tf.constant(["", *self._tokenizer.language_tags])
        unknown = ~tf.reduce_any(tf.equal(tags[:, None], known), axis=1)
        return unknown, "the model has no such language tag; see its tokenizer.json"

    def untagged(self, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        if not self._tokenizer.language_tags:
            return tf.fill(tf.shape(texts), ""), texts
        tags = tf.strings.regex_replace(texts, f"(?s)(?:{TAG_AT_START}|^).*", "\\1")
        return tags, tf.strings.regex_replace(texts, TAG_AT_START, "")

    def protect(self, texts: tf.Tensor, requests: Requests) -> Masked:
        masked = Masked.of(texts)
        is_read = requests.protect | tf.not_equal(requests.format, "text")
        masked = chosen(is_read, markup.hidden(masked, requests.format), masked)
        return chosen(requests.protect, literals.hidden(masked), masked)

    def split(self, masked: Masked, requests: Requests) -> _Sentences:
        parts = sentences.split(masked.text, requests.split_sentences)
        thirds = Parts.of(tf.strings.join(sentences.edges(parts.values), CUT), CUT)
        three = masked.divided(parts).divided(thirds)
        return _Sentences(parts, *(Masked(*(each[n::3] for each in three)) for n in range(3)))

    def guard(self, split: _Sentences, tags: tf.Tensor, requests: Requests) -> Guarded:
        is_shouted, cores = (
            capitals.is_shouted(split.core.text),
            split.parts._replace(values=split.core.text),
        )
        text, terms = glossary.marked(self._glossary, requests.glossary, cores)
        masked = split.core._replace(text=text)
        readable = alphabet.hidden(self._alphabet, masked, in_lower_case=is_shouted)
        masked = chosen(cores.spread(requests.protect), readable, masked)
        return Guarded(masked.hiding(SPANS_AND_TAGS), terms, is_shouted, cores.spread(tags))

    def translate(self, guarded: Guarded, options: SearchOptions) -> Outcomes:
        return self._attempts(guarded, contains(guarded.masked.text, NEEDS_MODEL), options)

    def restore(self, split: _Sentences, guarded: Guarded, outcomes: Outcomes) -> Answers:
        shape, lead = tf.shape(outcomes.scores), split.lead.filled()
        is_spaced = ~split.parts.is_last & contains(guarded.masked.text, NEEDS_MODEL)
        trail, is_spaced, is_shouted = for_each_rank(
            (split.trail, is_spaced, guarded.is_shouted), shape[1]
        )
        text, spans = (tf.reshape(each, [-1]) for each in outcomes[:2])
        after = tf.where(is_spaced, sentences.spaced(text, trail.text), trail.text)
        text = tf.where(is_shouted, tf.strings.upper(text, "utf-8"), text)
        rest = trail._replace(text=text + after, spans=spans + trail.spans).filled()
        written = lead[:, None] + tf.reshape(rest, shape)

        source = lead + split.core.filled() + split.trail.filled()
        is_source = tf.equal(*(rewritten(each, [(" +$", "")]) for each in (written[:, 0], source)))
        has_words = tf.equal(guarded.terms.target, "") & contains(split.core.text, WORD)
        reasons = outcomes.reasons + review.reasons(untranslated=is_source & has_words)
        return Answers(written, outcomes.scores, reasons)

    def join(self, split: _Sentences, restored: Answers) -> Answers:
        """The real translations come first."""
        parts, scores = split.parts, split.parts.total(restored.scores)
        width = tf.shape(scores)[1]
        is_real = tf.equal(tf.range(width), 0) | ((scores > -math.inf) & (scores < 0))
        order = tf.math.top_k(tf.cast(is_real, tf.int32), width).indices
        texts = tf.where(is_real, parts.joined(restored.translations), "")
        return Answers(
            tf.gather(texts, order, batch_dims=1),
            tf.gather(tf.where(is_real, scores, -math.inf), order, batch_dims=1),
            parts.total(restored.reasons),
        )
