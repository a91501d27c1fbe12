"""Defines the flags that choose a model and its decoding, which several commands share."""

import os
from typing import Any

from absl import flags

import t2t_keras
from t2t_keras.bin import command
from t2t_keras.config.validation import validated
from t2t_keras.data.glossaries import read_glossary
from t2t_keras.files.formats import CONFIG
from t2t_keras.text.masking.glossary import Glossary
from t2t_keras.translation.inference.batching import BATCH_SIZE


def define_model(values: flags.FlagValues) -> None:
    kinds = "The model directory, SavedModel, TFLite export or TensorFlow Serving URL to run."
    flags.DEFINE_string("model", None, kinds, values)
    define_checkpoint(values)
    define_runtime(values)


def define_checkpoint(values: flags.FlagValues) -> None:
    meaning = (
        "Use this step's checkpoint of --model. Several steps, as in 1000,2000, are averaged, and "
        "last:3 averages the last three. t2t-checkpoints lists them."
    )
    flags.DEFINE_multi_string("checkpoint", None, meaning, values)


def define_runtime(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "precision", "auto", "The precision to compute in: auto, float32, bfloat16 or int8.", values
    )
    flags.DEFINE_float("timeout", 60, "How many seconds to wait for a server.", flag_values=values)
    command.define_threads(values)
    command.define_plugin(values)


def define(values: flags.FlagValues) -> None:
    define_model(values)
    define_ensemble(values)
    define_search(values)
    flags.DEFINE_integer(
        "max_length",
        None,
        "The most tokens that the translation of one sentence may have.",
        flag_values=values,
    )
    flags.DEFINE_bool("split_sentences", True, "Translate each line sentence by sentence.", values)
    kept = "Mask placeholders, addresses, code and unknown characters, and retry suspect output."
    flags.DEFINE_bool("protect", True, kept, values)
    flags.DEFINE_string(
        "format",
        "text",
        "The format of each line: text, or html or xml for lines with tags.",
        values,
    )
    define_glossary(values)
    flags.DEFINE_integer(
        "batch_size",
        BATCH_SIZE,
        "The most sentences to translate in one batch.",
        flag_values=values,
    )


def define_ensemble(values: flags.FlagValues) -> None:
    meaning = "Ensemble --model with this model directory, which must share its vocabulary."
    flags.DEFINE_multi_string("ensemble", [], meaning, values)


def define_search(values: flags.FlagValues) -> None:
    flags.DEFINE_bool(
        "exact", False, "Search without beam pruning or a vocabulary shortlist.", values
    )
    own = "The default is the model's own"
    flags.DEFINE_integer("beam_size", None, f"The beam size. {own}, usually 4.", flag_values=values)
    flags.DEFINE_float(
        "length_penalty",
        None,
        f"A higher length penalty favours longer output. {own}.",
        flag_values=values,
    )


def define_glossary(values: flags.FlagValues) -> None:
    meaning = "A file of terms and their translations in two columns: TSV, CSV, JSON Lines or TMX."
    flags.DEFINE_string("glossary", None, meaning, values)


def define_max_tokens(values: flags.FlagValues) -> None:
    meaning = "How many tokens a language model generates. The default is its own, usually 100."
    flags.DEFINE_integer("max_tokens", None, meaning, flag_values=values)


def define_sampling(values: flags.FlagValues, temperature_help: str) -> None:
    own = {"flag_values": values}
    flags.DEFINE_float("temperature", None, temperature_help, **own)
    flags.DEFINE_integer(
        "top_k", None, "Sample from only this many of the likeliest tokens.", **own
    )
    flags.DEFINE_float(
        "top_p",
        None,
        "Sample from the likeliest tokens whose probabilities add up to this (nucleus sampling).",
        **own,
    )
    flags.DEFINE_integer(
        "seed", None, "The sampling seed. The same seed gives the same text.", **own
    )


def sampling(values: flags.FlagValues) -> dict[str, Any]:
    return {name: values[name].value for name in ("temperature", "top_k", "top_p", "seed")}


def unconverted_precision(model: str) -> str:
    """Returns the precision that spares a model directory an int8 conversion it won't use."""
    return "float32" if os.path.exists(os.path.join(model, CONFIG)) else "auto"


def load_generator(values: flags.FlagValues, needs_float32: bool) -> t2t_keras.Generator:
    """Opens --model. `needs_float32` says that `auto` would not use its int8 conversion."""
    is_spared = needs_float32 and values.precision == "auto"
    precision = unconverted_precision(values.model) if is_spared else values.precision
    return t2t_keras.load_generator(
        values.model,
        precision=precision,
        timeout=values.timeout,
        threads=values.threads,
        checkpoint=values.checkpoint,
    )


def load(values: flags.FlagValues, model: str | None = None) -> t2t_keras.Translator:
    return t2t_keras.load(
        model or values.model,
        precision=values.precision,
        batch_size=values.batch_size,
        timeout=values.timeout,
        threads=values.threads,
        exact=values.exact,
        ensemble=() if model else values.ensemble,
        checkpoint=None if model else values.checkpoint,
    )


def options(values: flags.FlagValues) -> dict[str, Any]:
    names = ("beam_size", "length_penalty", "max_length", "split_sentences", "protect", "format")
    return {name: values[name].value for name in names} | {"glossary": glossary(values)}


def glossary(values: flags.FlagValues) -> Glossary | None:
    if values.glossary is None:
        return None
    settings = {"path": [values.glossary], "encoding": values.encoding}
    return read_glossary(validated(t2t_keras.Corpus, settings, "--glossary"), values.target_lang)
