"""Prepares a translator's vocabulary, languages, validation pairs and tokenised store."""

import itertools
from collections.abc import Callable, Sequence

from t2t_keras.cleaning.screening import Screening
from t2t_keras.config import Config
from t2t_keras.console import log
from t2t_keras.data.augmentation import DICTIONARY_PAIRS, PlaceholderAugmenter
from t2t_keras.data.corpus import (
    DirectedCorpus,
    Pair,
    Pairs,
    by_file,
    direction_of,
    name_of,
    weight_of,
)
from t2t_keras.data.encoding import EncodedCorpus
from t2t_keras.data.mixture import Sampled, sample_by_direction, vocabulary_samples
from t2t_keras.data.report import report
from t2t_keras.data.store import Store, write_store
from t2t_keras.data.vocabulary import learn_tokenizer
from t2t_keras.errors import UserError
from t2t_keras.files.formats import DATA
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.text.directions import Direction, Languages
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.training.preparation import languages
from t2t_keras.training.preparation.characters import add_missing_characters
from t2t_keras.training.preparation.other_directions import other_directions
from t2t_keras.training.preparation.valid_pairs import (
    VALID_FILES,
    hold_out,
    validation_pairs,
    write_valid_pairs,
)

_Augmenters = dict[Direction, PlaceholderAugmenter]

_MOST_FILES_REPORTED = 50


def prepare_pairs(
    directory: ModelDirectory,
    config: Config,
    train: Sequence[Pairs],
    given_valid: Sequence[Pairs],
    tokenizer: Tokenizer | None,
    origin: ModelDirectory | None = None,
) -> None:
    """Writes the config, tokenizer, validation pairs and tokenised store into `directory`.

    When the model in `origin` is fine-tuned, its `tokenizer` gains what the corpora need.
    """
    valid = [DirectedCorpus(validation_pairs(each), direction_of(each)) for each in given_valid]
    sampled = _sampled(train, config, tokenizer.languages if tokenizer else Languages())
    screenings = [Screening(each.sample, each.corpus.direction) for each in sampled]
    valid = valid or hold_out(sampled, screenings)
    harms = [each.harm if config.data.drop_harmful else _no_harm for each in screenings]
    advice = [
        warning
        for each, screening in zip(sampled, screenings, strict=True)
        for warning in screening.warnings(name_of(each.corpus), config.data.drop_harmful)
    ]
    sampled = list(map(_without_harmful, sampled, harms))
    valid_pairs = [pair for each in valid for pair in each]
    # With several directions, a held-out target is also a side of another direction's pairs.
    sides = 2 if len(valid) > 1 else 1
    held_out = [] if given_valid else [text for pair in valid_pairs for text in pair[:sides]]
    if origin:
        given, size = {x.corpus.direction for x in sampled}, sum(x.size for x in sampled)
        more, more_valid = other_directions(origin, given, size, config.training.seed)
        sampled += [Sampled(each, list(each), len(list(each))) for each in more]
        valid += more_valid
        harms += [_no_harm] * len(more)

    directory.write_config(config)
    corpora = [each.corpus for each in sampled]
    tokenizer, augmenters = _vocabulary(sampled, valid_pairs, config, tokenizer, bool(origin))
    del sampled
    write_valid_pairs(directory, tokenizer.languages, valid)

    limit = config.model.max_length
    encoded = [
        [
            EncodedCorpus(
                part, tokenizer, limit, valid_pairs, held_out, augmenters[each.direction], harm
            )
            for part in _reported_parts(each)
        ]
        for each, harm in zip(corpora, harms, strict=True)
    ]
    facts = {"weights": list(map(weight_of, corpora)), "directions": [x.direction for x in corpora]}
    joined = [itertools.chain(*parts) for parts in encoded]
    write_store(directory / DATA, joined, tokenizer.vocab_size, facts=facts)
    for each in itertools.chain(*encoded) if config.training.imitation else ():
        each.unspellable = 0  # The teacher wrote them as unknown too, and a rule restored them.
    for corpus, parts in zip(corpora, encoded, strict=True):
        _check_some_are_kept(corpus, parts)
    with Store(directory / DATA) as store:
        directory.write_tokenizer(languages.with_length_ratios(tokenizer, store))
        end = 0
        for each in itertools.chain(*encoded):
            if each.read:  # A file may have no line with this direction's tag.
                report(each, store.lengths[end : (end := end + each.kept)])
    for warning in advice:
        log.warning(warning)
    if held_out:
        count, path = len(valid_pairs), directory / VALID_FILES[0]
        log.info(f"Held out {count:,} pairs to validate on: {path}, .target")


def _sampled(train: Sequence[Pairs], config: Config, known: Languages) -> list[Sampled]:
    """Samples each direction of each corpus, and names its languages as the model will."""
    size, seed = config.tokenizer.sample_pairs, config.training.seed
    found = [x for each in train for x in sample_by_direction(each, size, seed, known.reads_tags)]
    named = languages.with_model_names([each.corpus for each in found], known)
    return [each._replace(corpus=corpus) for each, corpus in zip(found, named, strict=True)]


def _no_harm(pair: Pair) -> str | None:
    return None


def _without_harmful(sampled: Sampled, harm: Callable[[Pair], str | None]) -> Sampled:
    """Keeps the pairs that training drops out of the vocabulary too."""
    return sampled._replace(sample=[x for x in sampled.sample if not harm(x)] or sampled.sample)


def _reported_parts(corpus: Pairs) -> list[Pairs]:
    """Returns each file of a corpus, or the corpus whole if it is in very many shards."""
    parts = by_file(corpus)
    return parts if len(parts) <= _MOST_FILES_REPORTED else [corpus]


def _vocabulary(
    sampled: Sequence[Sampled],
    valid: Sequence[Pair],
    config: Config,
    tokenizer: Tokenizer | None,
    is_fine_tuning: bool,
) -> tuple[Tokenizer, _Augmenters]:
    """Learns or extends the tokenizer, and learns each direction's placeholder augmentation."""
    training, size = config.training, config.tokenizer.sample_pairs
    drawn = vocabulary_samples(sampled, valid, size, training.sampling_temperature)
    most = max(DICTIONARY_PAIRS // len(drawn), DICTIONARY_PAIRS // 4)
    augmenters = {
        direction: PlaceholderAugmenter(pairs[:most], training.stand_in_share, training.seed)
        for direction, pairs in drawn.items()
    }
    if tokenizer is None:
        pairs = [augmenters[way](pair) for way, own in drawn.items() for pair in own]
        tokenizer = learn_tokenizer(list(itertools.chain.from_iterable(pairs)), config.tokenizer)
        log.info(
            f"Learnt a vocabulary of {tokenizer.vocab_size:,} pieces from {len(pairs):,} pairs"
        )
    elif is_fine_tuning and not training.imitation:  # That loss does not train the embeddings.
        known = {"", *tokenizer.languages.source_names, *tokenizer.languages.target_names}
        has_new_language = bool(tokenizer.languages) and not known.issuperset(
            itertools.chain(*drawn)
        )
        pairs = list(itertools.chain(*drawn.values()))
        tokenizer = add_missing_characters(tokenizer, pairs, has_new_language)
    # A bilingual model is taken to be retrained for whatever its new corpora hold.
    keeps_known = is_fine_tuning and bool(tokenizer.languages.reads_tags or training.imitation)
    corpora = [each.corpus for each in sampled]
    return languages.with_languages(tokenizer, corpora, keeps_known), augmenters


def _check_some_are_kept(corpus: Pairs, parts: Sequence[EncodedCorpus]) -> None:
    if any(part.kept for part in parts):
        return
    reasons = dict.fromkeys(reason for part in parts for reason in part.dropped)
    remedy = "put one sentence on each line, or raise model.max_length"
    if not any("max_length" in reason for reason in reasons):
        remedy = "check the files, their columns and --encoding, or set data.drop_harmful=false"
    raise UserError(f"{name_of(corpus)}: every pair was dropped ({' or '.join(reasons)}); {remedy}")
