"""Everything before the first step: validation pairs, the vocabulary and the store."""

import dataclasses
import hashlib
import itertools
import json
from collections.abc import Sequence

from t2t_keras import storage
from t2t_keras.config import Config
from t2t_keras.console import log
from t2t_keras.data.corpus import Pair, Pairs, fingerprint, name_of, read_pairs
from t2t_keras.data.encoding import EncodedCorpus
from t2t_keras.data.report import report
from t2t_keras.data.store import Store, write_store
from t2t_keras.data.survey import held_out, sample_pairs
from t2t_keras.data.vocabulary import learn_tokenizer
from t2t_keras.directory import ModelDirectory
from t2t_keras.errors import DamagedFileError, UserError
from t2t_keras.sentences import normalize
from t2t_keras.tokenizer import Tokenizer

DATA = "data"
_DONE = f"{DATA}/fingerprint"  # Written last, so that a set-up cut short is not trusted.
_VALID = (f"{DATA}/valid.source", f"{DATA}/valid.target")


@dataclasses.dataclass(frozen=True)
class Inputs:
    """What a run is made from, besides its config."""

    train: Sequence[Pairs]
    valid: Pairs | None
    tokenizer: Tokenizer | None

    def fingerprint(self, config: Config) -> str:
        """A digest of all that decides the tokenizer and the store."""
        corpora = [
            None if each is None else fingerprint(each) for each in (*self.train, self.valid)
        ]
        vocabulary = config.tokenizer.model_dump(exclude_defaults=True)
        settings = [corpora, vocabulary, config.model.max_length, config.training.seed]
        digest = hashlib.sha256(json.dumps(settings).encode())
        if self.tokenizer:
            digest.update(self.tokenizer.source.proto + self.tokenizer.target.proto)
        return digest.hexdigest()


def prepared_from(directory: ModelDirectory) -> str | None:
    """The fingerprint of what the directory's store was made from, if it has a whole one."""
    return storage.read_bytes(directory / _DONE).decode() if directory.has(_DONE) else None


def prepare(directory: ModelDirectory, config: Config, inputs: Inputs, digest: str) -> None:
    valid = [] if inputs.valid is None else _validation_pairs(inputs.valid)
    size, seed = config.tokenizer.sample_pairs, config.training.seed
    samples, counts = zip(*(sample_pairs(each, size, seed) for each in inputs.train), strict=True)
    if inputs.valid is None:
        valid = held_out(samples[0], counts[0])

    storage.remove(directory / _DONE)
    directory.write_config(config)
    tokenizer = inputs.tokenizer or _learn(samples, counts, valid, config)
    del samples
    directory.write_tokenizer(tokenizer)
    for side, name in enumerate(_VALID):
        storage.write_bytes(directory / name, "".join(f"{pair[side]}\n" for pair in valid).encode())

    encoded = [
        EncodedCorpus(each, tokenizer, config.model.max_length, valid, exclude=inputs.valid is None)
        for each in inputs.train
    ]
    write_store(directory / DATA, encoded, tokenizer.vocab_size)
    _report(directory, encoded)
    if inputs.valid is None and valid:
        log.info(f"Held out {len(valid):,} pairs to validate on: {directory / _VALID[0]}, .target")
    storage.write_bytes(directory / _DONE, digest.encode())


def open_prepared(directory: ModelDirectory) -> tuple[Store, list[Pair]]:
    """The store and the validation pairs."""
    files = [storage.read_bytes(directory / name) for name in _VALID]
    try:
        valid = list(zip(*(content.decode().splitlines() for content in files), strict=True))
    except ValueError:
        raise DamagedFileError(f"{directory / _VALID[0]} or .target") from None
    return Store(directory / DATA), valid


def _validation_pairs(corpus: Pairs) -> list[Pair]:
    pairs = [(normalize(source), normalize(target)) for source, target in read_pairs(corpus)]
    if not any(map(all, pairs)):
        raise UserError(f"{name_of(corpus)}: no pair has text on both sides; check the corpus")
    return [pair for pair in pairs if all(pair)]


def _learn(
    samples: Sequence[list[Pair]], counts: Sequence[int], valid: list[Pair], config: Config
) -> Tokenizer:
    """A vocabulary from each corpus in proportion to its size, and from no validation pair."""
    share = min(1, config.tokenizer.sample_pairs / sum(counts))
    drawn = [
        pair
        for sample, count in zip(samples, counts, strict=True)
        for pair in sample[: max(1, round(count * share))]
    ]
    unseen = set(valid)
    drawn = [pair for pair in drawn if pair not in unseen] or drawn
    tokenizer = learn_tokenizer(list(itertools.chain.from_iterable(drawn)), config.tokenizer)
    log.info(f"Learnt a vocabulary of {tokenizer.vocab_size:,} pieces from {len(drawn):,} pairs")
    return tokenizer


def _report(directory: ModelDirectory, encoded: list[EncodedCorpus]) -> None:
    for each in encoded:
        if each.read == each.dropped.total():
            reasons = " or ".join(each.dropped)
            raise UserError(
                f"{name_of(each.corpus)}: every pair was dropped ({reasons}); "
                "put one sentence on each line, or raise model.max_length"
            )
    with Store(directory / DATA) as store:
        ends = list(itertools.accumulate(store.corpus_sizes))
        for each, start, end in zip(encoded, [0, *ends], ends, strict=False):
            report(each, store.lengths[start:end])
