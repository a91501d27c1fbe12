"""The flags that name a corpus, which training and evaluation share."""

from typing import Any

from absl import flags

from t2t_keras.bin import command
from t2t_keras.config import Corpus
from t2t_keras.config.validation import validated


def define(values: flags.FlagValues) -> None:
    for name, meaning in (
        ("source", "A text file with one sentence on each line, plain or gzipped. Repeatable."),
        ("target", "The translations of --source, line by line."),
    ):
        flags.DEFINE_multi_string(name, [], meaning, flag_values=values)
    for name, meaning in (
        ("tfds", "A translation dataset of tensorflow-datasets, such as wmt14_translate/de-en."),
        ("split", "The split of --tfds to read."),
        ("source_lang", "The language of --tfds to translate from."),
        ("target_lang", "The language of --tfds to translate into."),
    ):
        flags.DEFINE_string(name, None, meaning, flag_values=values)
    command.define_encoding(values)


def corpus(values: flags.FlagValues, prefix: str = "", **defaults: str) -> Corpus | None:
    """The corpus of the flags that begin with `prefix`, if any of them is given."""
    given: dict[str, Any] = {name: values[prefix + name].value for name in ("source", "target")}
    if not prefix:
        given |= {
            name: values[name].value for name in ("tfds", "split", "source_lang", "target_lang")
        }
    given = {name: value for name, value in given.items() if value}
    if not given:
        return None
    origin = " and ".join(f"--{prefix}{name}" for name in given)
    return validated(Corpus, {**defaults, **given, "encoding": values.encoding}, origin)
