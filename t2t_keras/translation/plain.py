"""Translates plain sentences as they are: encode, search, decode."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from t2t_keras.text import capitals, repairs, review
from t2t_keras.text.cutting import cut
from t2t_keras.text.patterns import MARKERS, rewritten
from t2t_keras.text.sentences import has_letter_or_digit, normalize, spaced
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.answers import Answer, Translation
from t2t_keras.translation.batches import Found, Searcher
from t2t_keras.translation.options import SearchOptions

# (sentences, their language tags, options) -> answers
Translate: TypeAlias = Callable[[Sequence[str], Sequence[str], SearchOptions], list[Answer]]

_MARKER = re.compile(f"[{MARKERS}]")


class _Part(NamedTuple):
    """A sentence's ids, or some of them if it is too long."""

    row: int
    ids: list[int]


@dataclasses.dataclass(frozen=True)
class Plain:
    tokenizer: Tokenizer
    searcher: Searcher
    max_source_length: int
    length_ratio: float | None

    def __call__(
        self, sentences: Sequence[str], tags: Sequence[str], options: SearchOptions
    ) -> list[Answer]:
        """Each gets `n_best` translations, of which the spare ones score minus infinity."""
        parts = list(self.encode(sentences))
        found = self.search(parts, tags, options)
        by_row: list[list[Answer]] = [[] for _ in sentences]
        for part, ranked in zip(parts, found, strict=True):
            by_row[part.row].append(self.decode(part, ranked))
        return list(map(self.join, by_row))

    def encode(self, sentences: Sequence[str]) -> Iterator[_Part]:
        side, room = self.tokenizer.source, self.tokenizer.room(self.max_source_length)
        for row, ids in enumerate(side.encode(sentences)):
            # Listing the word starts would delay the first translation.
            for part in [ids] if len(ids) <= room else cut(ids, room, side.word_starts):
                yield _Part(row, part)

    def search(
        self, parts: list[_Part], tags: Sequence[str], options: SearchOptions
    ) -> list[list[Found]]:
        sources = [self.tokenizer.source_ids(part.ids, tags[part.row]) for part in parts]
        return self.searcher(sources, options)

    def decode(self, part: _Part, found: list[Found]) -> Answer:
        """A translation that would be blank is the source instead."""
        tokenizer = self.tokenizer
        source = normalize(tokenizer.source.decode(part.ids))
        if not has_letter_or_digit(source):
            return Answer([Translation(source, 0.0)] * len(found))

        def text_of(ids: list[int]) -> str:
            text = tokenizer.target.decode(ids)
            if tokenizer.target.spellings or capitals.UNKNOWN in text:
                text = rewritten(text, capitals.restoring_rules(tokenizer.target))
            text = normalize(_MARKER.sub("", text))
            text = text if tokenizer.end_id in ids else repairs.without_loop(text, source)
            return repairs.without_stray_mark(text, source) or source

        reasons = reasons_of_length(part.ids, found[0].ids, tokenizer, self.length_ratio)
        return Answer([Translation(text_of(ids), score) for ids, score in found], reasons)

    def join(self, parts: list[Answer]) -> Answer:
        def joined(same_rank: Sequence[Translation]) -> Translation:
            *texts, last = (each.translation for each in same_rank)
            text = "".join(text + spaced(text, "") for text in texts) + last
            return Translation(text, sum(each.score for each in same_rank))

        ranked = list(map(joined, zip(*(part.ranked for part in parts), strict=True)))
        reasons = {why for part in parts for why in part.reasons}
        return Answer(ranked, reasons | {"in_pieces"} if parts[1:] else reasons)


def reasons_of_length(
    source: list[int], output: list[int], tokenizer: Tokenizer, ratio: float | None
) -> set[str]:
    """Whether `output` was cut, or is too short or too long for `source`."""
    length = sum(token not in (tokenizer.pad_id, tokenizer.end_id) for token in output)
    is_cut = tokenizer.end_id not in output
    return {*review.of_lengths(len(source) * (ratio or 1), length), *["cut"] * is_cut}
