"""Runs the text pipeline in Python: mask, split, translate, restore and join, around any search."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

from t2t_keras.config import DecodingConfig
from t2t_keras.text import icu, review, sentences
from t2t_keras.text.directions import Direction
from t2t_keras.text.languages import is_turkic
from t2t_keras.text.masking.alphabet import Alphabet
from t2t_keras.text.masking.masked import MaskedText
from t2t_keras.text.masking.sentence import MaskedSentence
from t2t_keras.text.patterns import contains
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.capabilities import Capabilities
from t2t_keras.translation.inference.batching import Searcher
from t2t_keras.translation.markup import tag_placement
from t2t_keras.translation.markup.alignment import Aligner
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.pipeline.attempts import Attempts, MaskedResult
from t2t_keras.translation.pipeline.rules.python import PYTHON
from t2t_keras.translation.pipeline.rules.table import MAX_REPAIRS, NEEDS_MODEL
from t2t_keras.translation.pipeline.segmentation import mask_text
from t2t_keras.translation.pipeline.sentence_translator import SentenceTranslator
from t2t_keras.translation.pipeline.summaries import SUMMARY_FLAGS, check_plain_text, summarize
from t2t_keras.translation.pipeline.target_prefix import PrefixAttempts
from t2t_keras.translation.results import Omission, SentencePair, Translation, TranslationResult


class _Segment(NamedTuple):
    """Holds a sentence of text number `row`, and the white space and tags at its edges."""

    row: int
    is_last: bool
    lead: MaskedText
    core: MaskedText
    trail: MaskedText

    @property
    def source(self) -> str:
        return self.core.concatenate([self.lead, self.core, self.trail]).unmask()


@dataclasses.dataclass(frozen=True)
class Pipeline:
    """Implements `Engine` by applying the text rules in Python, around a search over ids."""

    tokenizer: Tokenizer
    searcher: Searcher
    decoding: DecodingConfig
    max_source_length: int
    aligner: Aligner | None = None  # Without one, inline tags are masked as placeholders are.
    capabilities: Capabilities = dataclasses.field(default=Capabilities("this model"))

    def __call__(self, texts: list[str], request: Request) -> list[TranslationResult]:
        languages = self.tokenizer.languages
        asked = languages.named(request.source_lang, request.target_lang)
        groups: dict[Direction, dict[int, str]] = {}
        for row, text in enumerate(texts):
            direction, rest = languages.direction_of(text, asked)
            groups.setdefault(direction, {})[row] = rest
        results: dict[int, TranslationResult] = {}
        for direction, own in groups.items():
            results |= zip(own, self.run(list(own.values()), direction, request), strict=True)
        return [results[row] for row in range(len(texts))]

    def run(
        self, texts: list[str], direction: Direction, request: Request
    ) -> list[TranslationResult]:
        """Translates texts that have no language tag, all in one direction."""
        if self.decoding.task == "translation":
            return self._run_stages(texts, direction, request)
        check_plain_text(request)
        if request.target_prefix:
            found = self._run_stages(
                texts, direction, request.model_copy(update={"protect": False})
            )
        else:
            options = SearchOptions.of(request, self.decoding)
            found = summarize(self._sentence_translator(direction, request), texts, options)
        return [TranslationResult(x.hypotheses, SUMMARY_FLAGS & x.reasons) for x in found]

    def _run_stages(
        self, texts: list[str], direction: Direction, request: Request
    ) -> list[TranslationResult]:
        segments = list(self.split([mask_text(text, request) for text in texts], request))
        prepared = [self.prepare(each.core, direction, request) for each in segments]
        translated = self.translate(prepared, direction, request)
        by_row: list[list[TranslationResult]] = [[] for _ in texts]
        for n, segment in enumerate(segments):
            result = self.restore(segment, prepared[n], translated.get(n))
            if request.alignments:
                pair = SentencePair(segment.source, result.hypotheses[0].translation, direction)
                result = result._replace(sentences=(pair,))
            by_row[segment.row].append(result)
        return list(map(TranslationResult.concatenate, by_row))

    def split(self, texts: list[MaskedText], request: Request) -> Iterator[_Segment]:
        """Splits texts into sentences.

        A text stays whole if a target prefix is given, since the prefix may span several sentences.
        """
        for row, masked in enumerate(texts):
            if request.target_prefix:
                yield _Segment(row, True, MaskedText(""), masked, MaskedText(""))
                continue
            parts = masked.split_into(sentences.split(masked.text, request.split_sentences))
            for number, part in enumerate(parts, start=1):
                thirds = part.split_into(sentences.split_edges(part.text))
                yield _Segment(row, number == len(parts), *thirds)

    def prepare(self, core: MaskedText, direction: Direction, request: Request) -> MaskedSentence:
        """Applies the rules that each sentence gets once, before any attempt to translate it."""
        can_align = self.aligner is not None and len(core.text) <= tag_placement.MAX_ALIGNED_CHARS
        new = MaskedSentence(core, direction, core.is_markup and can_align)
        has_prefix = bool(request.target_prefix)
        return PYTHON.apply("sentence", new, has_prefix, request=request, alphabet=self.alphabet)

    def translate(
        self, prepared: list[MaskedSentence], direction: Direction, request: Request
    ) -> dict[int, MaskedResult]:
        """Returns the results, by index, of the sentences that have something for a model to do."""
        wanted = {
            n: each._replace(masked=tag_placement.remove_tags(each.masked))
            for n, each in enumerate(prepared)
            if request.target_prefix or contains(each.masked.text, NEEDS_MODEL)
        }
        translator = self._sentence_translator(direction, request)
        kind = PrefixAttempts if request.target_prefix else Attempts
        options = SearchOptions.of(request, self.decoding)
        if ratio := self.tokenizer.languages.length_ratio(direction):
            options = options._replace(length_ratio=ratio)
        attempts = kind(translator, self.alphabet, request, options)
        results = attempts(wanted)
        for _ in range(MAX_REPAIRS if request.protect else 0):
            repaired = {n: self.repair(each, results[n], request) for n, each in wanted.items()}
            wanted = {n: each for n, each in repaired.items() if each != wanted[n]}
            if not wanted:
                break
            results |= attempts(wanted)
        return results

    def repair(
        self, sentence: MaskedSentence, result: MaskedResult, request: Request
    ) -> MaskedSentence:
        """Masks whatever of `sentence` its translation has changed and must keep."""
        best, is_changed = result.hypotheses[0][0].text, "number_changed" in result.reasons
        has_prefix = bool(request.target_prefix)
        masked = PYTHON.apply(
            "repair", sentence.masked, has_prefix, best=best, is_changed=is_changed
        )
        return sentence._replace(masked=masked)

    def restore(
        self, segment: _Segment, sentence: MaskedSentence, result: MaskedResult | None
    ) -> TranslationResult:
        """Gives a sentence's translations their tags, capitals, spans and edges."""
        _, is_last, lead, core, trail = segment
        source = segment.source

        def unmask(output: MaskedText) -> str:
            after = trail.text if is_last else sentences.separator_after(output.text, trail.text)
            parts = [lead, output, trail._replace(text=after)]
            context = {
                "aligner": self.aligner,
                "has_turkic_target": is_turkic(sentence.direction.target),
            }
            parts = PYTHON.apply("translation", parts, sentence=sentence, **context)
            return core.concatenate(parts).unmask()

        hypotheses, reasons, omission = [Translation(source, 0.0)], set(), Omission()
        if result:
            hypotheses = [Translation(unmask(output), score) for output, score in result.hypotheses]
            reasons, omission = set(result.reasons), result.omission
        is_source = hypotheses[0].translation.rstrip(" ") == source.rstrip(" ")
        is_copy = is_source and not sentence.terms and contains(core.text, review.WORD)
        if is_copy or (core.spans and contains("".join(core.spans), icu.BRANCHING_ARGUMENT)):
            reasons.add("untranslated")
        quotes = dict.fromkeys(reasons, source)
        if sentence.terms:
            quotes["term_missing"] = "”, “".join(term.source for term in sentence.terms)
        return TranslationResult(hypotheses, reasons, omission, quotes)

    def _sentence_translator(self, direction: Direction, request: Request) -> SentenceTranslator:
        sampling: dict[str, Any] = {"sampling": request.sampling} if request.sampling else {}
        search = functools.partial(self.searcher, **sampling)
        return SentenceTranslator(self.tokenizer, search, self.max_source_length, direction)

    @functools.cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.tokenizer.source)
