"""Text to text in Python, around any search over token ids. `graph/` has the same stages as ops."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple

from t2t_keras.config import DecodingConfig
from t2t_keras.text import capitals, review, sentences
from t2t_keras.text.alphabet import Alphabet
from t2t_keras.text.masked import Masked
from t2t_keras.text.patterns import SPAN, TAG, TERM, contains
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation import tags
from t2t_keras.translation.alignment import Aligner
from t2t_keras.translation.answers import Answer, Translation
from t2t_keras.translation.attempts import Attempts, Guarded, Outcome
from t2t_keras.translation.batches import Searcher
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.parts import protected
from t2t_keras.translation.plain import Plain
from t2t_keras.translation.retrying import Retrying

# Spans side by side need only one stand-in. Without an aligner, a tag is a span too.
SPANS, SPANS_AND_TAGS = (f"[{kinds}](?: *[{kinds}])*" for kinds in (SPAN, SPAN + TAG))
NEEDS_MODEL = rf"[\p{{L}}\p{{N}}{TERM}]"


class _Sentence(NamedTuple):
    row: int
    is_last: bool
    lead: Masked
    core: Masked
    trail: Masked


@dataclasses.dataclass(frozen=True)
class Pipeline:
    tokenizer: Tokenizer
    searcher: Searcher
    decoding: DecodingConfig
    max_source_length: int
    aligner: Aligner | None = None  # It places tags.

    def __call__(self, texts: list[str], request: Request) -> list[Answer]:
        options = SearchOptions.of(request, self.decoding)
        tagged = list(map(self.tokenizer.untagged, texts))
        masked = [protected(text, request) for _, text in tagged]
        split = list(self.split(masked, request))
        usual = self.tokenizer.tag_for(request.target_lang)
        guarded = [self.guard(each.core, tagged[each.row][0] or usual, request) for each in split]
        outcomes = self.translate(guarded, options)
        restored = list(map(self.restore, split, guarded, outcomes))
        return self.join(split, restored)

    def split(self, texts: list[Masked], request: Request) -> Iterator[_Sentence]:
        for row, masked in enumerate(texts):
            parts = masked.divided(sentences.split(masked.text, request.split_sentences))
            for number, part in enumerate(parts, start=1):
                yield _Sentence(
                    row, number == len(parts), *part.divided(sentences.edges(part.text))
                )

    def guard(self, core: Masked, tag: str, request: Request) -> Guarded:
        """Marks the glossary's terms, and keeps aside the words that the model cannot read."""
        is_shouted = capitals.is_shouted(core.text)
        text, terms = request.glossary.marked(core.text)
        masked = core._replace(text=text)
        if request.protect:
            masked = self.alphabet.hidden(masked, in_lower_case=is_shouted)
        if masked.spans:
            is_aligned = masked.is_markup and self.aligner and len(core.text) <= tags.LONGEST
            masked = masked.hiding(SPANS if is_aligned else SPANS_AND_TAGS)
        return Guarded(masked, terms, is_shouted, tag)

    def translate(self, guarded: list[Guarded], options: SearchOptions) -> list[Outcome | None]:
        """None for a sentence that has nothing for a model to do."""
        wanted = {
            n: each._replace(masked=tags.removed(each.masked))
            for n, each in enumerate(guarded)
            if contains(each.masked.text, NEEDS_MODEL)
        }
        ratio = self.decoding.length_ratio
        plain = Plain(self.tokenizer, self.searcher, self.max_source_length, ratio)
        attempts = Attempts(Retrying(plain), self.alphabet, self.tokenizer.source)
        outcomes = attempts(list(wanted.values()), options)
        return list(map(dict(zip(wanted, outcomes, strict=True)).get, range(len(guarded))))

    def restore(self, sentence: _Sentence, guarded: Guarded, outcome: Outcome | None) -> Answer:
        """Gives a translation its tags, its capitals, its spans and its edges."""
        _, is_last, lead, core, trail = sentence
        source = core.joining([lead, core, trail]).filled()

        def written(output: Masked) -> str:
            after = trail.text if is_last else sentences.spaced(output.text, trail.text)
            parts = [lead, output, trail._replace(text=after)]
            if self.aligner and TAG in guarded.masked.text:
                parts = tags.placed(parts, guarded, self.aligner)
            if guarded.is_shouted:
                parts[1:-1] = [part._replace(text=part.text.upper()) for part in parts[1:-1]]
            return core.joining(parts).filled()

        ranked = [Translation(source, 0.0)]
        if outcome:
            ranked = [Translation(written(output), score) for output, score in outcome.ranked]
        reasons = set(outcome.reasons if outcome else ())
        is_source = ranked[0].translation.rstrip(" ") == source.rstrip(" ")
        if is_source and not guarded.terms and contains(core.text, review.WORD):
            reasons.add("untranslated")
        return Answer(ranked, reasons)

    def join(self, split: list[_Sentence], restored: list[Answer]) -> list[Answer]:
        by_row: dict[int, list[Answer]] = {}
        for sentence, answer in zip(split, restored, strict=True):
            by_row.setdefault(sentence.row, []).append(answer)
        return list(map(Answer.joining, by_row.values()))

    @functools.cached_property
    def alphabet(self) -> Alphabet:
        return Alphabet(self.tokenizer.source)
