"""Turns a translator's log-probabilities into features for the classifier."""

import warnings
from collections.abc import Sequence

import numpy as np

from t2t_keras.cleaning.language_id import Floats
from t2t_keras.data.corpus import Pair
from t2t_keras.errors import LongSentenceWarning
from t2t_keras.text.directions import Direction
from t2t_keras.translation.api import Translator

_UNLIKELY = -5.0  # The log-probability of a token that the source does not account for.


class TranslatorFeatures:
    """Scores targets by forced decoding. A pair that is too long for the model gets NaN."""

    def __init__(self, translator: Translator, direction: Direction) -> None:
        self._translator, self._direction = translator, direction
        self([("a", "a")])  # This refuses a model that cannot score, or that lacks the direction.

    def __call__(self, pairs: Sequence[Pair]) -> Floats:
        """Returns the mean log-probability, that of the ending, and minus the unlikely share."""
        source, target = self._direction
        with warnings.catch_warnings(action="ignore", category=LongSentenceWarning):
            scores = self._translator.score(pairs, source_lang=source, target_lang=target)
        features = np.full((len(pairs), 3), np.nan)
        for row, score in enumerate(scores):
            if score.tokens:
                tokens = np.array(score.log_probs)
                features[row] = tokens.mean(), tokens[-2:].sum(), -(tokens < _UNLIKELY).mean()
        return features
