"""Defines the flags that describe a corpus, for training, scoring and evaluation."""

from collections.abc import Iterable

from absl import flags

from t2t_keras.bin import command
from t2t_keras.config import Corpus
from t2t_keras.config.validation import validated
from t2t_keras.errors import UserError
from t2t_keras.text.languages import standard_tag

_FILES = {
    "source": "The source sentences, one on each line of a plain or compressed text file.",
    "target": "The translations of --source, line by line.",
    "corpus": "A file of pairs: TSV, CSV, XLSX, JSON Lines, Parquet, TMX, XLIFF, PO or OPUS zip.",
    "text": "A plain text file, for a language model.",
}
_READING = {
    "source_column": "The source column of --corpus: a number from 1, a name or a language code.",
    "target_column": "The target column of --corpus, given in the same way as --source_column.",
    "corpus_format": (
        "The format of --corpus: tsv, csv, xlsx, jsonl, parquet, tmx, xliff or po. "
        "By default its suffix decides."
    ),
    "delimiter": "The character between the cells of --corpus, or `tab`.",
}
_TFDS = {
    "tfds": "A translation dataset of tensorflow-datasets, such as wmt14_translate/de-en.",
    "split": "The split of --tfds to read.",
}
_LANGUAGES = {
    "source_lang": "The code of the language to translate from, such as en.",
    "target_lang": "The code of the language to translate into, such as de or pt-BR.",
}
_OF_ANY_CORPUS = (*_READING, *_LANGUAGES, "header", "encoding")
_SETTING_OF_FLAG = {"corpus": "path", "corpus_format": "format"}


def define(values: flags.FlagValues) -> None:
    for name, meaning in _FILES.items():
        flags.DEFINE_multi_string(name, None, meaning, values)
    for name, meaning in {**_READING, **_LANGUAGES, **_TFDS}.items():
        flags.DEFINE_string(name, None, meaning, values)
    flags.DEFINE_bool(
        "header",
        None,
        "Whether --corpus has a header row, when its columns are chosen by number.",
        values,
    )
    command.define_encoding(values)


def corpus(
    values: flags.FlagValues, prefix: str = "", files: Iterable[str] = _FILES
) -> Corpus | None:
    """Returns the corpus that the flags starting with `prefix` describe, or None if unset."""
    given = {name: values[prefix + name].value for name in files}
    given |= {name: None if prefix else values[name].value for name in _TFDS}
    given = {name: value for name, value in given.items() if value}
    if not given:
        idle = [name for name in _OF_ANY_CORPUS if values[name].present]
        if idle and not prefix:
            raise UserError(
                f"--{idle[0]} goes with --corpus, --source or --text; "
                "a corpus that a config names takes its settings from there"
            )
        return None
    origin = " and ".join(f"--{prefix}{name}" for name in given)
    if "tfds" not in given and given.keys() & _TFDS:
        raise UserError(f"{origin}: a split goes with --tfds; leave it out")
    given |= {name: values[name].value for name in _OF_ANY_CORPUS}
    for name in _LANGUAGES if "tfds" not in given else ():
        if given[name] is not None:
            standard_tag(given[name])  # A wrong code should not wait for the corpus to be read.
    if given["delimiter"] in ("tab", r"\t"):
        given["delimiter"] = "\t"
    settings = {_SETTING_OF_FLAG.get(name, name): value for name, value in given.items()}
    return validated(Corpus, settings, origin)
