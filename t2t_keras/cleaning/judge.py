"""Judges each pair by itself: by the rules, by its languages, and by how well its sides match."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from t2t_keras.cleaning import rules
from t2t_keras.cleaning.language_id import Floats, LanguageFilter, relatives
from t2t_keras.cleaning.matching import MIN_PAIRS, MatchScorer, ModelFeatures
from t2t_keras.cleaning.rules import Reason
from t2t_keras.data.corpus import Pair
from t2t_keras.text.directions import Direction
from t2t_keras.text.languages import declared_tag

_PROFILE_PAIRS = 5000
_MAX_SCORE = 30.0
_RULE_PENALTY = 10.0


class Verdicts(NamedTuple):
    """Holds each pair's `Reason`, and its score, which is negative if the pair is rejected."""

    reasons: NDArray[np.uint8]
    scores: Floats


class Judge:
    """Holds what a sample shows of a corpus: its languages, its length ratio and its lexicon."""

    def __init__(self, sample: Sequence[Pair], direction: Direction) -> None:
        """Learns the languages and lengths of a shuffled sample of pairs that are not blank."""
        head = sample[:_PROFILE_PAIRS]
        translated = [pair for pair in head if not rules.is_copy(*pair)] or head
        self.languages = [
            LanguageFilter.learn(texts, language)
            for texts, language in zip(_own_words(translated), direction, strict=True)
        ]
        self.length_ratio = rules.usual_length_ratio(translated)
        # Within one language, as in correcting grammar, a target may rightly equal its source.
        source, target = (
            each.label or declared_tag(name).partition("-")[0] or each.commonest
            for each, name in zip(self.languages, direction, strict=True)
        )
        self.is_monolingual = source in relatives(target)
        self.scorer: MatchScorer | None = None

    def learn_matching(
        self,
        sample: Sequence[Pair],
        max_links: int,
        max_folds: int = 8,
        model: ModelFeatures | None = None,
    ) -> None:
        """Learns to score from the sample's distinct pairs that pass the rules, if enough do."""
        distinct = list({tuple(map(rules.fuzzy_key, pair)): pair for pair in sample}.values())
        passed = [distinct[row] for row in np.flatnonzero(self(distinct).reasons == Reason.KEPT)]
        if len(passed) >= MIN_PAIRS:
            self.scorer = MatchScorer(passed, self.length_ratio, max_links, max_folds, model)

    def __call__(self, pairs: Sequence[Pair]) -> Verdicts:
        settings = self.length_ratio, self.is_monolingual
        reasons = np.array([rules.broken_rule(*pair, *settings) for pair in pairs], np.uint8)
        sides = zip(self.languages, _own_words(pairs), strict=True)
        scores = np.minimum(*(language.log_odds(texts) for language, texts in sides))
        reasons[(reasons == Reason.KEPT) & (scores < 0)] = Reason.LANGUAGE
        is_broken = reasons != Reason.KEPT
        if self.scorer:
            rows = np.flatnonzero(~is_broken)
            scores[rows] = np.minimum(
                scores[rows], self.scorer.log_odds([pairs[x] for x in rows.tolist()])
            )
            reasons[~is_broken & (scores < 0)] = Reason.MISMATCH
        scores = np.where(is_broken, np.minimum(scores, 0) - _RULE_PENALTY, scores)
        return Verdicts(reasons, scores.clip(-_MAX_SCORE, _MAX_SCORE).astype(np.float32))


def _own_words(pairs: Sequence[Pair]) -> tuple[list[str], list[str]]:
    """Returns both sides' texts without their code and the names that they share."""
    sides: tuple[list[str], list[str]] = [], []
    for pair in pairs:
        source, target = (rules.without_code(text).split() for text in pair)
        names = {word for word in set(source).intersection(target) if not word.islower()}
        for texts, words in zip(sides, (source, target), strict=True):
            text = " ".join([word for word in words if word not in names] if names else words)
            texts.append(f" {text.lower() if text.isupper() or text.istitle() else text} ")
    return sides
