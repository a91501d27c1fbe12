"""Text to text in Python, around any search over token ids. `graph` has the same stages as ops."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

from t2t_keras.config import DecodingConfig
from t2t_keras.text import sentences
from t2t_keras.text.cutting import cut
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.api import Answer, Translation
from t2t_keras.translation.batches import Found, Searcher
from t2t_keras.translation.options import Request, SearchOptions


class _Sentence(NamedTuple):
    row: int
    tag: str
    text: str


class _Part(NamedTuple):
    """A sentence's ids, or some of them if it is too long."""

    sentence: _Sentence
    ids: list[int]
    is_whole: bool


@dataclasses.dataclass(frozen=True)
class Pipeline:
    tokenizer: Tokenizer
    searcher: Searcher
    decoding: DecodingConfig
    max_source_length: int

    def __call__(self, texts: list[str], request: Request) -> list[Answer]:
        options = SearchOptions.of(request, self.decoding)
        tagged = self.normalize(texts)
        split = list(self.split(tagged, request.split_sentences))
        parts = list(self.encode(split))
        found = self.search(parts, options)
        decoded = list(map(self.decode, parts, found))
        return self.join(texts, tagged, parts, decoded)

    def normalize(self, texts: list[str]) -> list[tuple[str, str]]:
        """Each text's language tag, and the rest of it."""
        return [self.tokenizer.untagged(sentences.normalize(text)) for text in texts]

    def split(self, tagged: list[tuple[str, str]], wanted: bool) -> Iterator[_Sentence]:
        for row, (tag, text) in enumerate(tagged):
            if sentences.has_letter_or_digit(text):
                for sentence in sentences.split_sentences(text) if wanted else [text]:
                    yield _Sentence(row, tag, sentence)

    def encode(self, split: list[_Sentence]) -> Iterator[_Part]:
        side, room = self.tokenizer.source, self.tokenizer.room(self.max_source_length)
        for sentence, ids in zip(split, side.encode([each.text for each in split]), strict=True):
            fits = len(ids) <= room  # Listing the word starts would delay the first translation.
            for part in [ids] if fits else cut(ids, room, side.word_starts):
                yield _Part(sentence, part, fits)

    def search(self, parts: list[_Part], options: SearchOptions) -> list[list[Found]]:
        sources = [self.tokenizer.source_ids(part.ids, part.sentence.tag) for part in parts]
        return self.searcher(sources, options)

    def decode(self, part: _Part, found: list[Found]) -> Answer:
        """A translation that would be blank is the source instead."""
        original = sentences.normalize(self.tokenizer.source.decode(part.ids))
        if not sentences.has_letter_or_digit(original):
            return Answer([Translation(original, 0.0)] * len(found), not part.is_whole)
        ranked = [
            Translation(sentences.normalize(self.tokenizer.target.decode(ids)) or original, score)
            for ids, score in found
        ]
        reasons = () if self.tokenizer.end_id in found[0].ids else ("cut",)
        return Answer(ranked, not part.is_whole, reasons)

    def join(
        self,
        texts: list[str],
        tagged: list[tuple[str, str]],
        parts: list[_Part],
        decoded: list[Answer],
    ) -> list[Answer]:
        """A text without words is copied."""
        by_row: list[list[Answer]] = [[] for _ in texts]
        for part, answer in zip(parts, decoded, strict=True):
            by_row[part.sentence.row].append(answer)
        return [
            _joined(own) if own else Answer([Translation(rest if tag or not rest else text, 0.0)])
            for text, (tag, rest), own in zip(texts, tagged, by_row, strict=True)
        ]


def _joined(parts: list[Answer]) -> Answer:
    joined = [
        Translation(
            sentences.join_sentences(part.translation for part in same_rank),
            sum(part.score for part in same_rank),
        )
        for same_rank in zip(*(part.ranked for part in parts), strict=True)
    ]
    return Answer(
        joined[:1] + [other for other in joined[1:] if math.isfinite(other.score)],
        any(part.in_pieces for part in parts),
        tuple({reason for part in parts for reason in part.reasons}),
    )
