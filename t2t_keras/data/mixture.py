"""Divides corpora by direction, and weights the directions by temperature sampling."""

import collections
import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

from t2t_keras.data.corpus import (
    DirectedCorpus,
    Pair,
    Pairs,
    direction_of,
    read_pairs,
)
from t2t_keras.data.validation_split import sample_pairs
from t2t_keras.text.directions import Direction, split_language_tag

# In a corpus with fewer tagged lines than this share, what looks like a tag is ordinary text.
_MIN_TAGGED_SHARE = 0.1


class Sampled(NamedTuple):
    """Holds a shuffled sample of the normalised pairs of a corpus, which has `size` pairs."""

    corpus: DirectedCorpus
    sample: list[Pair]
    size: int


def sample_by_direction(corpus: Pairs, size: int, seed: int, reads_tags: bool) -> list[Sampled]:
    """Samples `corpus`, or each part of it that has its own language tag.

    For a model that `reads_tags` already, one tagged line in the sample is enough to divide it.
    """
    own, (sample, count) = direction_of(corpus), sample_pairs(corpus, size, seed)
    tagged = sum(bool(split_language_tag(source)[0].target) for source, _ in sample)
    if tagged <= (0 if reads_tags else _MIN_TAGGED_SHARE * len(sample)):
        return [Sampled(DirectedCorpus(corpus, own), sample, count)]
    lines = ((*split_language_tag(source), target) for source, target in read_pairs(corpus))
    tags = dict.fromkeys(tag for tag, source, target in lines if source.strip() and target.strip())
    parts = (
        DirectedCorpus(corpus, Direction(tag.source or own.source, tag.target or own.target), tag)
        for tag in tags
    )
    return [Sampled(part, *sample_pairs(part, size, seed)) for part in parts]


def vocabulary_samples(
    corpora: Sequence[Sampled], valid: Collection[Pair], size: int, temperature: float
) -> dict[Direction, list[Pair]]:
    """Draws about `size` pairs by temperature sampling, leaving out the validation pairs.

    A small direction's pairs are repeated, so that its words get their share of the pieces.
    """
    directions, sizes = [x.corpus.direction for x in corpora], [x.size for x in corpora]
    factors, unseen = temperature_factors(directions, sizes, temperature), set(valid)
    share, drawn = min(1, size / sum(sizes)), collections.defaultdict[Direction, list[Pair]](list)
    for (corpus, sample, count), factor in zip(corpora, factors, strict=True):
        wanted = max(1, round(count * share * factor))
        drawn[corpus.direction] += itertools.islice(itertools.cycle(sample), wanted)
    return {way: [x for x in pairs if x not in unseen] or pairs for way, pairs in drawn.items()}


def temperature_factors(
    directions: Sequence[Direction], sizes: Sequence[float], temperature: float
) -> list[float]:
    """Returns the factor by which temperature sampling multiplies each corpus's size.

    A direction with n pairs gets a share in proportion to n^(1/temperature), and the total stays
    the same (Arivazhagan et al., 2019).
    """
    totals = collections.defaultdict[Direction, float](float)
    for direction, size in zip(directions, sizes, strict=True):
        totals[direction] += size
    if temperature == 1 or len(totals) == 1:
        return [1.0] * len(sizes)
    scale = sum(sizes) / sum(total ** (1 / temperature) for total in totals.values())
    return [scale * totals[direction] ** (1 / temperature - 1) for direction in directions]
