"""Adds a pool of augmented variants to each corpus of a store, from which every epoch draws.

A plan takes a pool as one more corpus. So batches stay a pure function of the seed and the step,
packed rows stay full, and augmentation costs the training steps nothing.
"""

import functools
import itertools
import math
import random
from collections.abc import Iterator, Sequence

import numpy as np

from t2t_keras.config import Config
from t2t_keras.console import heartbeat, log
from t2t_keras.data.corpus import Pair
from t2t_keras.data.robustness import NoiseAugmenter
from t2t_keras.data.store import EncodedPair, Store, add_variants
from t2t_keras.files.formats import DATA
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.casing import UNKNOWN
from t2t_keras.text.directions import Direction
from t2t_keras.text.languages import is_turkic
from t2t_keras.text.tokenizer import Tokenizer

# A small corpus is read many times, so its pool lasts for several epochs, within a total size.
_MOST_EPOCHS, _MOST_VARIANTS = 10, 100_000
_DICTIONARY_PAIRS = 5000


def write_variants(directory: ModelDirectory, config: Config) -> None:
    """Makes the variants of the stored pairs, if the config asks for augmentation."""
    share = config.training.augmentation
    if not share or config.decoding.task != "translation":
        return
    log.info(f"Augmenting each epoch with {share:.0%} more pairs, with typos and in other cases")
    with heartbeat("Augmenting"), Store(directory / DATA) as store:
        epochs = max(1, min(_MOST_EPOCHS, _MOST_VARIANTS / (share * len(store.lengths))))
        tokenizer, draw = directory.read_tokenizer(), random.Random(config.training.seed)
        pools = (
            itertools.islice(
                _variants(store, rows, way, tokenizer, config.model.max_length, draw),
                math.ceil(len(rows) * share * epochs),
            )
            for rows, way in zip(store.corpora, store.directions, strict=True)
        )
        add_variants(directory / DATA, pools)


def with_variants(
    store: Store, weights: Sequence[float], share: float
) -> tuple[list[int], list[float]]:
    """Returns the sizes and weights of the corpora and then their pools, as a plan takes them."""
    if not store.variant_sizes:
        return store.corpus_sizes, list(weights)
    sizes = zip(weights, store.corpus_sizes, store.variant_sizes, strict=True)
    of_pools = [weight * share * pairs / variants for weight, pairs, variants in sizes]
    return store.corpus_sizes + store.variant_sizes, [*weights, *of_pools]


def _variants(
    store: Store,
    rows: range,
    direction: Direction,
    tokenizer: Tokenizer,
    max_length: int,
    draw: random.Random,
) -> Iterator[EncodedPair]:
    """Yields a variant of each pair in `rows`, in a random order and without end.

    A pair stays as it is if its variant is too long, or if the vocabulary cannot spell either.
    """
    decode = functools.partial(_decoded, store, tokenizer, len(tokenizer.prefix_for(direction)))
    sample = [decode(row)[1] for row in draw.sample(rows, min(len(rows), _DICTIONARY_PAIRS))]
    augment = NoiseAugmenter(sample, draw, is_turkic(direction.source))
    unknown = tokenizer.source.unknown_id
    for row in _shuffled(rows, draw):
        prefix, pair = decode(row)
        text, translation = augment(pair, lambda: decode(draw.choice(rows))[1])
        source, target = tokenizer.with_forced_token(
            [*prefix, *tokenizer.source.encode([text])[0], tokenizer.end_id],
            [*tokenizer.target.encode([translation])[0], tokenizer.end_id],
        )
        is_spelt = UNKNOWN.strip() not in text + translation and unknown not in source
        if not is_spelt or max(len(source), len(target)) > max_length:
            source, target = (ids.tolist() for ids in store[row])
        yield source, target


def _shuffled(rows: range, draw: random.Random) -> Iterator[int]:
    random_state = np.random.RandomState(draw.getrandbits(32))
    while True:
        yield from rows.start + random_state.permutation(len(rows))


def _decoded(store: Store, tokenizer: Tokenizer, start: int, row: int) -> tuple[list[int], Pair]:
    """Returns the `start` ids before a stored source, such as language tags, and the texts."""
    source, target = (ids.tolist() for ids in store[row])
    if tokenizer.forces_first_token:
        source.insert(0, target.pop(0))
    texts = tokenizer.source.decode(source[start:-1]), tokenizer.target.decode(target[:-1])
    return source[:start], texts
