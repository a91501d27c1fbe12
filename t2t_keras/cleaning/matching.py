"""Scores how well the sides of a pair match, by what it learns from a sample of the same corpus."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np
import xxhash

from t2t_keras.cleaning import noise
from t2t_keras.cleaning.classifier import NoiseClassifier
from t2t_keras.cleaning.features import pair_features
from t2t_keras.cleaning.language_id import Floats
from t2t_keras.cleaning.lexicon import Lexicon, words_of
from t2t_keras.cleaning.rules import fuzzy_key
from t2t_keras.data.corpus import Pair

ModelFeatures: TypeAlias = Callable[[Sequence[Pair]], Floats]

MIN_PAIRS = 100
_LINKS_PER_EXAMPLE = 4000
_MAX_MODEL_EXAMPLES = 400


class MatchScorer:
    """Scores pairs with lexicons that have not seen them, since a lexicon explains all it has seen.

    The sample is divided into folds by source, and each fold's lexicon learns from the others.
    """

    def __init__(
        self,
        sample: Sequence[Pair],
        length_ratio: float,
        max_links: int,
        max_folds: int,
        model: ModelFeatures | None = None,
    ) -> None:
        """Learns from a shuffled `sample`. `max_links` bounds the time and memory that it takes."""
        self._length_ratio, self._model = length_ratio, model
        links = np.cumsum([len(words_of(x)) * len(words_of(y)) for x, y in sample])
        sample = sample[: int(np.searchsorted(links, max_links)) + 1]
        count = int(np.clip(max_links // links[-1], 2, max_folds))
        folds = _folds(sample, count)
        self._lexicons = [
            Lexicon([pair for pair, own in zip(sample, folds, strict=True) if own != fold])
            for fold in range(count)
        ]
        examples = sample[: _MAX_MODEL_EXAMPLES if model else max_links // _LINKS_PER_EXAMPLE]
        groups = [[x for x, own in zip(examples, folds) if own == fold] for fold in range(count)]  # noqa: B905
        damaged = [self._features(noise.damaged(x, kind) for x in groups) for kind in noise.KINDS]
        self._classifier = NoiseClassifier(self._features(groups), damaged)

    def log_odds(self, pairs: Sequence[Pair]) -> Floats:
        """Returns the log-odds that each pair is a true translation."""
        folds, scores = _folds(pairs, len(self._lexicons)), np.zeros(len(pairs))
        rows = [np.flatnonzero(folds == fold) for fold in range(len(self._lexicons))]
        if pairs:
            features = self._features([pairs[row] for row in own.tolist()] for own in rows)
            scores[np.concatenate(rows)] = self._classifier.log_odds(features)
        return scores

    def _features(self, folds: Iterable[Sequence[Pair]]) -> Floats:
        found = []
        for pairs, lexicon in zip(folds, self._lexicons, strict=True):
            if pairs:
                own = pair_features(pairs, lexicon, self._length_ratio)
                found.append(np.column_stack([own, self._model(pairs)]) if self._model else own)
        return np.concatenate(found)


def _folds(pairs: Sequence[Pair], count: int) -> np.ndarray:
    return np.array([xxhash.xxh3_64_intdigest(fuzzy_key(source)) % count for source, _ in pairs])
