"""Defines the results of translating and of scoring a text."""

import dataclasses
import math
from collections.abc import Iterable, Mapping, Sequence, Set
from typing import NamedTuple, TypeAlias

from t2t_keras.text.directions import Direction
from t2t_keras.text.review import REASONS
from t2t_keras.translation.options import Request
from t2t_keras.translation.review_messages import describe

GAP = " … "  # This separates the runs of words that one translation left out.
Link: TypeAlias = tuple[int, int]  # A place in a source, and a place in its translation.


@dataclasses.dataclass(frozen=True)
class Translation:
    """Holds a translation, and its length-penalised log-probability summed over its sentences."""

    translation: str
    score: float


@dataclasses.dataclass(frozen=True)
class Reviewed:
    """Holds a translation, and the review flags that ask a person to check it, if there are any."""

    translation: str
    reasons: tuple[str, ...]
    messages: tuple[str, ...] = ()  # For each reason, a sentence that quotes the words concerned.


@dataclasses.dataclass(frozen=True)
class Aligned:
    """Holds a translation, and the links from source words to its words, each counted from 0."""

    translation: str
    links: tuple[Link, ...]

    @property
    def pharaoh(self) -> str:
        """Returns the links in Pharaoh's format, such as `0-0 1-2`."""
        return " ".join(f"{source}-{target}" for source, target in self.links)


@dataclasses.dataclass(frozen=True)
class PairScore:
    """Holds the natural log-probability of a target, and of each token through the end token."""

    log_prob: float
    tokens: tuple[str, ...]
    log_probs: tuple[float, ...]


class Omission(NamedTuple):
    """Holds the source words that a translation left out, and their size as coverage weighs it."""

    words: str = ""
    size: int = 0

    @classmethod
    def total(cls, parts: Iterable["Omission"]) -> "Omission":
        found = [each for each in parts if each.size]
        return cls(GAP.join(each.words for each in found), sum(each.size for each in found))


class SentencePair(NamedTuple):
    """Holds a part of a text that was translated by itself, and its best translation."""

    source: str
    translation: str
    direction: Direction


class TranslationResult(NamedTuple):
    """Holds a text's n-best list, and the review flags of its best hypothesis."""

    hypotheses: list[Translation]  # Best first.
    reasons: Set[str] = frozenset()
    omission: Omission = Omission()
    quotes: Mapping[str, str] = {}  # Where it is known, the source words that a flag concerns.
    sentences: tuple[SentencePair, ...] = ()  # These are listed only for word alignment.

    def to_reviewed(self, source: str) -> Reviewed:
        """Returns the best translation of `source`, with a message for each of its flags."""
        best, reasons = self.hypotheses[0].translation, [x for x in REASONS if x in self.reasons]
        quotes = {**self.quotes, "omission": self.omission.words}
        messages = (describe(why, source, best, quotes.get(why)) for why in reasons)
        return Reviewed(best, tuple(reasons), tuple(messages))

    def as_one_sentence(self, source: str, request: Request) -> "TranslationResult":
        """Pairs `source` with the best translation, if `request` needs pairs and there is none."""
        if self.sentences or not request.alignments:
            return self
        asked = Direction(request.source_lang or "", request.target_lang or "")
        return self._replace(
            sentences=(SentencePair(source, self.hypotheses[0].translation, asked),)
        )

    @classmethod
    def concatenate(cls, parts: Sequence["TranslationResult"]) -> "TranslationResult":
        """Joins the parts' n-best lists by rank. A part with a shorter list repeats its last."""
        hypotheses = []
        for rank in range(max(len(part.hypotheses) for part in parts)):
            own = [part.hypotheses[min(rank, len(part.hypotheses) - 1)] for part in parts]
            text, score = "".join(x.translation for x in own), sum(x.score for x in own)
            if rank == 0 or -math.inf < score < 0:  # At 0 no model ran, and all ranks are alike.
                hypotheses.append(Translation(text, score))
        return cls(
            hypotheses,
            {why for part in parts for why in part.reasons},
            Omission.total(part.omission for part in parts),
            {why: words for part in reversed(parts) for why, words in part.quotes.items()},
            tuple(pair for part in parts for pair in part.sentences),
        )
