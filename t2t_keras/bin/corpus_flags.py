"""The flags that name a corpus, which training and evaluation share."""

from collections.abc import Iterable

from absl import flags

from t2t_keras.bin import command
from t2t_keras.config import Corpus
from t2t_keras.config.validation import validated
from t2t_keras.errors import UserError

_FILES = {
    "source": "A text file with one sentence on each line, plain or compressed.",
    "target": "The translations of --source, line by line.",
    "corpus": "A file of pairs: TSV, CSV, XLSX, JSON Lines, Parquet, TMX, XLIFF, PO or OPUS's zip.",
    "text": "Plain text, for a language model.",
}
_READING = {
    "source_column": "In --corpus: a number from 1, a header name or a language code.",
    "target_column": "Likewise, for the translations.",
    "corpus_format": "tsv, csv, xlsx, jsonl, parquet, tmx, xliff or po, if no suffix says.",
    "delimiter": "The character between the cells of --corpus, or `tab`.",
}
_TFDS = {
    "tfds": "A translation dataset of tensorflow-datasets, such as wmt14_translate/de-en.",
    "split": "The split of --tfds to read.",
    "source_lang": "The language of --tfds to translate from.",
    "target_lang": "The language of --tfds to translate into.",
}
_SETTING_OF_FLAG = {"corpus": "path", "corpus_format": "format"}


def define(values: flags.FlagValues) -> None:
    for name, meaning in _FILES.items():
        flags.DEFINE_multi_string(name, None, meaning, values)
    for name, meaning in {**_READING, **_TFDS}.items():
        flags.DEFINE_string(name, None, meaning, values)
    flags.DEFINE_bool("header", None, "Whether --corpus, with numbered columns, has one.", values)
    command.define_encoding(values)


def corpus(
    values: flags.FlagValues, prefix: str = "", files: Iterable[str] = _FILES
) -> Corpus | None:
    """The corpus of the flags that begin with `prefix`, if any of them is given."""
    given = {name: values[prefix + name].value for name in files}
    given |= {name: None if prefix else values[name].value for name in _TFDS}
    given = {name: value for name, value in given.items() if value}
    if not given:
        idle = [name for name in (*_READING, "header", "encoding") if values[name].present]
        if idle and not prefix:
            raise UserError(
                f"--{idle[0]} goes with --corpus, --source or --text; "
                "a corpus that a config names takes its settings from there"
            )
        return None
    origin = " and ".join(f"--{prefix}{name}" for name in given)
    if "tfds" not in given and given.keys() & _TFDS:
        raise UserError(
            f"{origin}: languages and splits go with --tfds; files have --source_column"
        )
    given |= {name: values[name].value for name in (*_READING, "header", "encoding")}
    if given["delimiter"] in ("tab", r"\t"):
        given["delimiter"] = "\t"
    settings = {_SETTING_OF_FLAG.get(name, name): value for name, value in given.items()}
    return validated(Corpus, settings, origin)
