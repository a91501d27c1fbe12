"""Samples each corpus in a first pass, which finds errors early, and holds out validation pairs."""

import random
from collections.abc import Container, Sequence

from t2t_keras.data.corpus import Pair, Pairs, name_of, read_pairs
from t2t_keras.data.sampling import reservoir_sample
from t2t_keras.errors import NoPairsError
from t2t_keras.text.sentences import normalize

_HELD_OUT_SHARE = 0.02
_HELD_OUT_MOST = 1000
_FEWEST_FOR_A_DIRECTION = 100


def sample_pairs(corpus: Pairs, size: int, seed: int) -> tuple[list[Pair], int]:
    """Returns a shuffled uniform sample of up to `size` normalised pairs, and the corpus's size."""
    draw = random.Random(seed)
    whole = (pair for pair in read_pairs(corpus) if all(map(str.strip, pair)))
    sample, count = reservoir_sample(whole, size, draw)
    if not count:
        raise NoPairsError(name_of(corpus))
    draw.shuffle(sample)
    return [(normalize(source), normalize(target)) for source, target in sample], count


def choose_validation_pairs(
    sample: Sequence[Pair], count: int, clean: Container[Pair], directions: int = 1
) -> list[Pair]:
    """Chooses `clean` validation pairs from the `sample` of a corpus of `count` pairs.

    Training must then leave out every pair that has one of these sources. So a source that is
    repeated too often to leave out is never chosen. Several `directions` share the usual number.
    """
    size = min(_HELD_OUT_MOST, int(count * _HELD_OUT_SHARE))
    size = max(size // directions, min(size, _FEWEST_FOR_A_DIRECTION))
    by_source: dict[str, list[Pair]] = {}
    for pair in sample:
        by_source.setdefault(pair[0], []).append(pair)
    chosen: list[Pair] = []
    cost = 0
    for pairs in by_source.values():
        if len(chosen) < size and cost + len(pairs) <= 2 * _HELD_OUT_SHARE * len(sample):
            fit = [pair for pair in pairs if pair in clean][:1]
            chosen += fit
            cost += len(pairs) * len(fit)
    return chosen
