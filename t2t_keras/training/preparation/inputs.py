"""Turns the arguments of `train` into a config and inputs that are consistent with each other."""

import dataclasses
import math
from typing import Any

from t2t_keras.config import Config, Corpus, load_config
from t2t_keras.config.parts import custom_components
from t2t_keras.console import log
from t2t_keras.data.corpus import corpora_in, direction_of, is_text
from t2t_keras.errors import UserError
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.preparation.stored import Inputs


def inputs_of(config: Config, data: Any, valid: Any, tokenizer_from: Any, init_from: Any) -> Inputs:
    """Resolves the corpora, tokenizer and initial model, and checks them against `config`."""
    custom_components(config.model)  # Report an unregistered layer before reading the corpus.
    train = list(config.data.train) if data is None else corpora_in(data)
    if not train:
        raise UserError(
            "there is nothing to train on; give --source and --target, or --corpus, or --text"
        )
    if valid is None and (data is None or not config.data.train):
        valid = config.data.valid or None  # A recipe's validation goes with its corpora.
    valid = [] if valid is None else corpora_in(valid)
    for corpus in filter(None, (*train, *valid)):
        _check_kind(config, corpus)

    if tokenizer_from and init_from:
        raise UserError("--init_from brings its own tokenizer; leave out --tokenizer_from")
    if config.training.imitation and not init_from:
        raise UserError("training.imitation needs a teacher model; give it as --init_from")
    if config.training.lora_rank and not init_from:
        raise UserError("training.lora_rank needs a model to adapt; give it as --init_from")
    if not (tokenizer_from or init_from):
        return Inputs(train, valid, None)
    origin = ModelDirectory(tokenizer_from or init_from)
    tokenizer = origin.read_tokenizer()
    if origin.read_config().model.is_language_model != config.model.is_language_model:
        raise UserError(
            f"{origin.path} is another kind of model: a translator and a language model cannot "
            "share a tokenizer; leave out --tokenizer_from"
        )
    return Inputs(train, valid, tokenizer, origin if init_from else None)


def inherited(config: Config, origin: ModelDirectory) -> Config:
    """Returns `config` for fine-tuning, with defaults taken from the model in `origin`.

    The network, the vocabulary, the label smoothing and the decoding settings are inherited.
    """
    before, settings = origin.read_config(), config.model_dump(exclude_unset=True)
    free = {"dropout"} if before.model.positions == "learned" else {"dropout", "max_length"}
    decoder = before.model.for_decoder
    most = {"layers": decoder.decoder_layers, "heads": decoder.heads, "d_ff": decoder.d_ff}
    if custom_components(decoder):  # Structured pruning supports only the built-in layers.
        del most["heads"], most["d_ff"]
    for part, count in most.items():
        if (getattr(config.model, f"decoder_{part}") or math.inf) <= count:
            free.add(f"decoder_{part}")
    for name, value in settings.get("model", {}).items():
        if name not in free and value != (own := getattr(before.model, name)):
            raise UserError(
                f"the config has model.{name}={value} but {origin.path} has {own}; "
                "only the decoder may get smaller, and --config=finetune changes nothing"
            )
    fresh = {"data": {}, "training": {"label_smoothing": before.training.label_smoothing}}
    fresh["decoding"] = before.decoding.model_dump(exclude={"length_ratio"})
    kept = Config.model_validate({**before.model_dump(), **fresh})
    config = load_config(kept, {**settings, "tokenizer": {}})
    if config.decoding.task == "summarization":
        log.info(
            f"The result will summarise in {config.decoding.min_length} tokens or more; for "
            "another task, set decoding.task, decoding.min_length and decoding.max_length"
        )
    return config


def with_tfds_validation(inputs: Inputs) -> Inputs:
    """Validates on each direction's TFDS validation split, unless other data is given."""
    valid = []
    firsts = {direction_of(each): each for each in reversed(inputs.train)}
    has_several = len(set(filter(any, firsts))) > 1
    for corpus in inputs.valid or ([*firsts.values()][::-1] if has_several else inputs.train[:1]):
        if isinstance(corpus, Corpus) and corpus.tfds and not (inputs.valid and corpus.split):
            from t2t_keras.data.readers.tfds import validation_of  # It takes seconds to import.

            if split := validation_of(corpus):
                valid.append(split)
            elif inputs.valid[1:]:
                raise UserError(f"{corpus.tfds} has no validation split; give it a split")
        elif inputs.valid:
            valid.append(corpus)
    return dataclasses.replace(inputs, valid=valid)


def with_corpora(config: Config, inputs: Inputs) -> Config:
    """Returns `config` with a record of the corpus files that the run reads."""
    train = tuple(each for each in inputs.train if isinstance(each, Corpus))
    valid = tuple(each for each in inputs.valid if isinstance(each, Corpus))
    data = config.data.model_copy(update={"train": train, "valid": valid})
    return config.model_copy(update={"data": data})


def _check_kind(config: Config, corpus: Any) -> None:
    if config.model.is_language_model and not is_text(corpus):
        raise UserError(
            "the config is a language model's, which learns from --text and --valid_text; "
            "for sentence pairs, use a translator's, such as --config=tiny"
        )
    if is_text(corpus) and not config.model.is_language_model:
        raise UserError(
            "the config is a translator's, which learns from (source, target) pairs; "
            "for plain text, use a language model's, such as --config=lm_tiny"
        )
