"""Translates sentences that need no more masking: tokenise, search and detokenise."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from t2t_keras.text import review
from t2t_keras.text.directions import Direction
from t2t_keras.text.sentences import has_letter_or_digit, normalize, separator_after
from t2t_keras.text.subwords.chunking import split_into_chunks
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.inference.batching import Hypothesis
from t2t_keras.translation.options import SearchOptions
from t2t_keras.translation.pipeline.rules.python import PYTHON
from t2t_keras.translation.results import Omission, Translation, TranslationResult


class _Part(NamedTuple):
    """Holds a sentence's token ids, or one chunk of them if the sentence is too long."""

    row: int
    ids: list[int]
    model_input: list[int]  # The ids with the source prefix or language tag, and the end token.


@dataclasses.dataclass(frozen=True)
class SentenceTranslator:
    """Tokenises, searches and detokenises sentences, splitting any that is too long."""

    tokenizer: Tokenizer
    searcher: Callable[..., list[list[Hypothesis]]]  # A `BatchedSearch`.
    max_source_length: int
    direction: Direction

    def __call__(self, sentences: Sequence[str], options: SearchOptions) -> list[TranslationResult]:
        """Returns `n_best` translations of each sentence. Unused entries score minus infinity."""
        parts = list(self.encode(sentences))
        found = self.searcher([part.model_input for part in parts], options)
        by_row: list[list[TranslationResult]] = [[] for _ in sentences]
        for part, hypotheses in zip(parts, found, strict=True):
            by_row[part.row].append(self.decode(part, hypotheses, options))
        return list(map(self.join, by_row))

    def encode(self, sentences: Sequence[str]) -> Iterator[_Part]:
        subwords = self.tokenizer.source
        max_tokens = self.tokenizer.max_sentence_tokens(self.max_source_length)
        for row, ids in enumerate(subwords.encode(sentences)):
            # The length is tested first, since building `word_starts` would delay the first result.
            for part in (
                [ids]
                if len(ids) <= max_tokens
                else split_into_chunks(ids, max_tokens, subwords.word_starts)
            ):
                yield _Part(row, part, self.tokenizer.source_ids(part, self.direction))

    def decode(
        self, part: _Part, found: list[Hypothesis], options: SearchOptions
    ) -> TranslationResult:
        """Detokenises one part's hypotheses. The source replaces a blank translation."""
        tokenizer, subwords = self.tokenizer, self.tokenizer.target
        source = normalize(tokenizer.source.decode(part.ids))
        if not has_letter_or_digit(source):
            return TranslationResult([Translation(source, 0.0)] * len(found))

        def text_of(ids: list[int]) -> str:
            context = {
                "source": source,
                "is_cut": tokenizer.end_id not in ids,
                "subwords": subwords,
            }
            return PYTHON.apply("hypothesis", subwords.decode(ids), False, **context) or source

        hypotheses = [Translation(text_of(each.ids), each.score) for each in found]
        flags = self.flags(part.ids, part.model_input, found[0], options)
        return TranslationResult(hypotheses, *flags)

    def flags(
        self, ids: list[int], model_input: list[int], best: Hypothesis, options: SearchOptions
    ) -> tuple[set[str], Omission]:
        """Returns the review flags for the length and the coverage of `best`, and its omission."""
        tokenizer, (start, stop, size) = self.tokenizer, best.uncovered
        length = sum(token not in (tokenizer.pad_id, tokenizer.end_id) for token in best.ids)
        reasons = {  # Exports hold the ratio in float32, and must raise the same flags.
            *review.length_flags(len(ids) * float(np.float32(options.length_ratio)), length),
            *["cut"] * (tokenizer.end_id not in best.ids),
            *["omission"] * bool(size),
        }
        words = tokenizer.source.decode(model_input[start:stop]) if size else ""
        return reasons, Omission(words, size)

    def join(self, parts: list[TranslationResult]) -> TranslationResult:
        """Joins the results for the chunks of one sentence, and flags several as `in_pieces`."""
        if not parts[1:]:
            return parts[0]
        whole = join_pieces(parts)
        return whole._replace(reasons=whole.reasons | {"in_pieces"})


def join_pieces(pieces: Sequence[TranslationResult]) -> TranslationResult:
    """Joins the results for the pieces of one sentence, spaced as the target's script needs."""

    def joined(same_rank: Sequence[Translation]) -> Translation:
        *texts, last = (each.translation for each in same_rank)
        text = "".join(text + separator_after(text, "") for text in texts) + last
        return Translation(text, sum(each.score for each in same_rank))

    return TranslationResult(
        list(map(joined, zip(*(piece.hypotheses for piece in pieces), strict=True))),
        {why for piece in pieces for why in piece.reasons},
        Omission.total(piece.omission for piece in pieces),
    )
