"""Translates masked sentences, and tries other placeholder tokens until every span comes back."""

import dataclasses
import math
from collections.abc import Sequence, Set
from typing import NamedTuple

from t2t_keras.text import casing, review
from t2t_keras.text.languages import is_turkic
from t2t_keras.text.masking import placeholders
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.masking.glossary import contains_terms
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.masking.placeholders import PLACEHOLDER_STYLES, PlaceholderStyle
from t2t_keras.text.masking.sentence import MaskedSentence
from t2t_keras.text.patterns import SPAN
from t2t_keras.text.sentences import has_letter_or_digit, split_edges
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.pipeline.retry import translate_with_retry
from t2t_keras.translation.pipeline.rules.python import PYTHON
from t2t_keras.translation.pipeline.sentence_translator import SentenceTranslator
from t2t_keras.translation.results import Omission, TranslationResult


class Attempt(NamedTuple):
    """Describes one way to present a masked sentence to the model."""

    style: PlaceholderStyle
    terms: str  # How the model is shown a term: see `placeholders.insert_terms`.
    may_write_unknown: bool  # Whether `<unk>` is allowed, for `casing.capital_rewrites`.


# A model usually produces a glossary term unaided, and then inflects it best. If the target term is
# put in the source, the model copies it and may still inflect it.
ATTEMPTS = (
    Attempt(PLACEHOLDER_STYLES[0], "source", True),
    Attempt(PLACEHOLDER_STYLES[1], "target", True),
    Attempt(PLACEHOLDER_STYLES[2], "span", False),
)
FALLBACK = ATTEMPTS[-1]  # The fallback is like the last attempt, but uses no placeholder tokens.


class MaskedResult(NamedTuple):
    """Holds a sentence's hypotheses and their scores before unmasking, and its review flags."""

    hypotheses: list[tuple[MaskedText, float]]  # One that failed its check scores minus infinity.
    reasons: Set[str] = frozenset()
    omission: Omission = Omission()


@dataclasses.dataclass(frozen=True)
class Attempts:
    """Makes each of `ATTEMPTS` until a sentence passes its check, and then uses the fallback."""

    translator: SentenceTranslator
    alphabet: Alphabet
    request: Request
    options: SearchOptions

    def __call__(self, sentences: dict[int, MaskedSentence]) -> dict[int, MaskedResult]:
        done: dict[int, MaskedResult] = {}
        for attempt in ATTEMPTS:
            if not (waiting := {n: each for n, each in sentences.items() if n not in done}):
                return done
            sources = {n: self.source(each, attempt) for n, each in waiting.items()}
            for n, result in self.translate(waiting, sources, attempt).items():
                if checked := self.check(result, waiting[n], sources[n], attempt):
                    done[n] = checked
        return done | self.fallback({n: each for n, each in sentences.items() if n not in done})

    def source(self, sentence: MaskedSentence, attempt: Attempt) -> MaskedText:
        """Returns the sentence as the model will read it, before placeholder tokens go in."""
        masked = placeholders.insert_terms(sentence.masked, sentence.terms, attempt.terms)
        has_prefix, subwords = bool(self.request.target_prefix), self.translator.tokenizer.source
        context = {"is_all_caps": sentence.is_all_caps, "alphabet": self.alphabet}
        context["has_turkic_source"] = is_turkic(sentence.direction.source)
        text = PYTHON.apply("source", masked.text, has_prefix, subwords=subwords, **context)
        return masked._replace(text=text)

    def translate(
        self, waiting: dict[int, MaskedSentence], sources: dict[int, MaskedText], attempt: Attempt
    ) -> dict[int, TranslationResult]:
        """Translates the sentences that can take this attempt's style of placeholder token."""
        texts = {n: placeholders.insert_placeholders(x, attempt.style) for n, x in sources.items()}
        usable = {n: x for n, x in texts.items() if x and has_letter_or_digit(sources[n].text)}
        options = self.options._replace(may_write_unknown=int(attempt.may_write_unknown))
        results = self._translated(list(usable.values()), options)
        return dict(zip(usable, results, strict=True))

    def check(
        self,
        result: TranslationResult,
        sentence: MaskedSentence,
        source: MaskedText,
        attempt: Attempt,
    ) -> MaskedResult | None:
        """Restores the spans in each hypothesis, or returns None if `restore` rejects the best."""
        outputs = [
            self.restore(x.translation, sentence, source, attempt) for x in result.hypotheses
        ]
        if outputs[0] is None:
            return None
        hypotheses = [
            (output, each.score) if output else (source, -math.inf)
            for output, each in zip(outputs, result.hypotheses, strict=True)
        ]
        reasons = {*result.reasons, *self.flags(source, outputs[0])}
        return MaskedResult(hypotheses, reasons, result.omission)

    def restore(
        self, text: str, sentence: MaskedSentence, source: MaskedText, attempt: Attempt
    ) -> MaskedText | None:
        """Puts the source's spans in place of a hypothesis's placeholder tokens.

        Returns None if a placeholder token or a glossary term is wrong or missing, or if an `<unk>`
        remains.
        """
        wanted = [] if attempt.terms == "span" else [term.target for term in sentence.terms]
        has_unknown = attempt.may_write_unknown and casing.UNKNOWN.strip() in text
        if has_unknown or (wanted and not contains_terms(wanted, text)):
            return None
        return placeholders.restore_placeholders(text, source, attempt.style)

    def flags(self, source: MaskedText, output: MaskedText) -> set[str]:
        """Returns the review flags that comparing the two texts raises."""
        return set(review.text_flags(source.text, output.text))

    def fallback(self, waiting: dict[int, MaskedSentence]) -> dict[int, MaskedResult]:
        """Translates the fragments between the spans, and leaves the spans where they are."""
        sources = {n: self.source(each, FALLBACK) for n, each in waiting.items()}
        runs = {n: list(map(split_edges, source.text.split(SPAN))) for n, source in sources.items()}
        places = [
            (n, k) for n in runs for k, run in enumerate(runs[n]) if has_letter_or_digit(run[1])
        ]
        texts = [runs[n][k][1] for n, k in places]
        found = self._translated(texts, self.options)
        results: dict[int, dict[int, TranslationResult]] = {n: {} for n in waiting}
        for (n, k), result in zip(places, found, strict=True):
            results[n][k] = result
        return {n: self._reassemble(waiting[n], sources[n], runs[n], results[n]) for n in waiting}

    def _translated(self, texts: list[str], options: SearchOptions) -> list[TranslationResult]:
        """Translates `texts`. Without `protect`, a suspect translation is flagged but kept."""
        if self.request.protect:
            return translate_with_retry(self.translator, texts, options)
        return self.translator(texts, options)

    def _reassemble(
        self,
        sentence: MaskedSentence,
        source: MaskedText,
        runs: Sequence[tuple[str, str, str]],
        results: dict[int, TranslationResult],
    ) -> MaskedResult:
        """Joins the translated fragments of one sentence with the spans between them."""

        def translated(k: int, rank: int) -> str:
            lead, text, trail = runs[k]
            if k in results:
                text = PYTHON.apply(
                    "fragment", results[k].hypotheses[rank].translation, source=text
                )
            return lead + text + trail

        def whole(rank: int) -> str:
            text = SPAN.join(translated(k, rank) for k in range(len(runs)))
            return PYTHON.apply("fallback", text, source=source.text)

        hypotheses = [
            (
                source._replace(text=whole(rank)),
                sum(result.hypotheses[rank].score for result in results.values()),
            )
            for rank in range(self.options.n_best)
        ]
        reasons = self.flags(source, hypotheses[0][0]).union(*(x.reasons for x in results.values()))
        if results:  # A sentence of only spans and terms needs no review flag.
            reasons |= {"fallback", *["term_missing"] * bool(sentence.terms)}
        omission = Omission.total(result.omission for result in results.values())
        return MaskedResult(hypotheses, reasons, omission)
