"""Describes how well the sides of a pair match, in numbers that are higher for a better pair."""

from collections.abc import Sequence

import numpy as np
import regex

from t2t_keras.cleaning.language_id import Floats
from t2t_keras.cleaning.lexicon import Evidence, Lexicon
from t2t_keras.cleaning.rules import text_length
from t2t_keras.data.corpus import Pair

_MAX_LIFT = 100
_FINAL_STOP = regex.compile(r"(?r)[\p{Sentence_Terminal}…;:][\p{P}\s]*$")


def pair_features(pairs: Sequence[Pair], lexicon: Lexicon, length_ratio: float) -> Floats:
    """Returns the features of one or more pairs, with the shape [pairs, features]."""
    lexical = [
        np.stack([*_lexical(source), *_lexical(target), *_joint(source, target)], axis=1)
        for source, target in lexicon.explain(pairs)
    ]
    return np.column_stack([np.concatenate(lexical), *_surface(pairs, length_ratio)])


def _lexical(evidence: Evidence) -> list[Floats]:
    """Measures how well the other side explains this side, its parts, its names and its numbers."""
    words, lift, reliability = evidence
    # In a true pair, a word is either translated from the other side or drawn by its frequency.
    likelihood_ratio = 1 - reliability + reliability * np.minimum(lift, _MAX_LIFT)
    gain, missed = np.log(likelihood_ratio), 1 / (1 + lift)

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(words.pair, values), float)

    def mean(values: Floats, weights: Floats) -> Floats:
        return total(values * weights) / (total(weights) + 1)

    start, end = (mean(gain, np.maximum(0, x)) for x in (1 - 2 * words.place, 2 * words.place - 1))
    return [
        total(gain) / np.sqrt(words.lengths),
        total(gain) / (words.lengths + 1),
        start,
        end,
        np.minimum(start, end),
        mean(0.5 - missed, reliability),
        -np.log1p(total(missed * reliability**2)),
        -np.log1p(total(missed * words.is_number)),
        _missing_names(evidence),
    ]


def _joint(source: Evidence, target: Evidence) -> list[Floats]:
    """Measures whether both sides have names of their own, and how much the target copies."""
    return [np.maximum(_missing_names(source), _missing_names(target)), _copying(source, target)]


def _missing_names(evidence: Evidence) -> Floats:
    """Weighs the rare capitalised words that the other side does not explain."""
    words, lift, reliability = evidence
    weights = words.is_capitalised * (1 - reliability) ** 2 / (1 + lift)
    return -np.log1p(np.bincount(words.pair, weights))


def _copying(source: Evidence, target: Evidence) -> Floats:
    """Returns minus the share of the target that is in pairs of words copied from the source."""
    width = max(source.words.stems.max(), target.words.stems.max()) + 1
    one, other = (
        (x.pair * width + x.stems) * width + np.roll(x.stems, 1)
        for x in (source.words, target.words)
    )
    one.sort()
    words = target.words
    is_copied = one[np.searchsorted(one, other) % len(one)] == other
    is_copied[words.lengths.cumsum() - words.lengths] = False  # A first word follows no other.
    weights = is_copied * np.where(words.is_capitalised | words.is_number, 0.25, 1)
    return -np.bincount(words.pair, weights) / (words.lengths + 1)


def _surface(pairs: Sequence[Pair], length_ratio: float) -> list[Floats]:
    """Compares the sides' lengths and their final punctuation."""
    source, target = np.array([(text_length(x), text_length(y)) for x, y in pairs], float).T
    target /= length_ratio
    log_ratio = np.log((target + 5) / (source + 5))
    # The difference of true lengths has a variance in proportion to them (Gale and Church, 1993).
    deviation = np.arcsinh((target - source) / np.sqrt(source + target + 1))
    stops = np.array([[bool(_FINAL_STOP.search(side[-6:])) for side in pair] for pair in pairs])
    differences = (log_ratio, deviation, np.diff(stops.astype(float))[:, 0])
    return [np.minimum(0, sign * each) for each in differences for sign in (1, -1)]
