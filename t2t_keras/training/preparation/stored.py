"""Prepares a run's data once, and fingerprints it so that a resumed run can reuse it."""

import dataclasses
import hashlib
import json
import operator
from collections.abc import Sequence
from typing import Any, TypeAlias

from t2t_keras.config import Config
from t2t_keras.data.batches import AnyPlan
from t2t_keras.data.corpus import Pair, fingerprint, weight_of
from t2t_keras.data.mixture import temperature_factors
from t2t_keras.data.packed_plan import PackedPlan
from t2t_keras.data.plan import Plan
from t2t_keras.data.store import Store
from t2t_keras.data.windows import Windows
from t2t_keras.files import storage
from t2t_keras.files.formats import DATA, FINGERPRINT
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.training.preparation.pairs import prepare_pairs
from t2t_keras.training.preparation.text import prepare_text, read_valid_text
from t2t_keras.training.preparation.valid_pairs import read_valid_pairs
from t2t_keras.training.preparation.variants import with_variants, write_variants

Prepared: TypeAlias = tuple[Store, AnyPlan, list[Pair] | str]


@dataclasses.dataclass(frozen=True)
class Inputs:
    """Holds a run's inputs other than its config. The corpora are all pairs, or all text."""

    train: Sequence[Any]
    valid: Sequence[Any]  # If there is none, a slice of the first training corpus is held out.
    tokenizer: Tokenizer | None
    first_weights: ModelDirectory | None = None

    def fingerprint(self, config: Config) -> str:
        """Returns a digest of everything that determines the tokenizer and the store."""
        corpora = [*map(fingerprint, self.train), " ".join(map(fingerprint, self.valid)) or None]
        vocabulary = config.tokenizer.model_dump(exclude_defaults=True)
        settings = [corpora, vocabulary, config.model.max_length, config.training.seed]
        if config.training.stand_in_share:
            settings.append(config.training.stand_in_share)
        if config.training.sampling_temperature != 1:
            settings.append({"temperature": config.training.sampling_temperature})
        if config.training.augmentation:
            settings.append({"augmentation": config.training.augmentation})
        if not config.data.drop_harmful:
            settings.append({"drop_harmful": False})
        digest = hashlib.sha256(json.dumps(settings).encode())
        if self.tokenizer:
            digest.update(self.tokenizer.source.proto + self.tokenizer.target.proto)
            digest.update(self.tokenizer.source_prefix.encode())
        return digest.hexdigest()


def prepared_from(directory: ModelDirectory) -> str | None:
    """Returns the fingerprint of the store's inputs, or None if the store is unfinished."""
    if not directory.has(FINGERPRINT):
        return None
    return storage.read_bytes(directory / FINGERPRINT).decode()


def prepare(directory: ModelDirectory, config: Config, inputs: Inputs, digest: str) -> None:
    """Writes the tokenizer and store, then the fingerprint, so unfinished work is never reused."""
    storage.remove(directory / FINGERPRINT)
    given = directory, config, inputs.train, inputs.valid, inputs.tokenizer
    if config.model.is_language_model:
        prepare_text(*given)
    else:
        prepare_pairs(*given, inputs.first_weights)
        write_variants(directory, config)
    storage.write_bytes(directory / FINGERPRINT, digest.encode())


def open_prepared(directory: ModelDirectory, config: Config, inputs: Inputs) -> Prepared:
    """Returns the store, its batch plan, and the pairs or the text to validate on."""
    weights, batching = list(map(weight_of, inputs.train)), config.training
    size, seed = batching.batch_tokens, batching.seed
    if config.model.is_language_model:
        text, store = read_valid_text(directory), Store(directory / DATA)
        return store, Windows(store, weights, config.model.max_length, size, seed), text
    pairs, store = read_valid_pairs(directory), Store(directory / DATA)
    if store.directions:
        sizes = list(map(operator.mul, store.weights, store.corpus_sizes))
        factors = temperature_factors(store.directions, sizes, batching.sampling_temperature)
        weights = list(map(operator.mul, store.weights, factors))
    mixture = with_variants(store, weights, batching.augmentation)
    kind = PackedPlan if batching.packing else Plan
    return store, kind(store.lengths, *mixture, size, seed), pairs
