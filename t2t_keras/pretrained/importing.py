"""Implements `import_model`, which converts a pretrained model into a model directory."""

import dataclasses
import os
import uuid

from t2t_keras.config import Config, TrainingConfig
from t2t_keras.console import log
from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import Arrays, write_arrays
from t2t_keras.files.formats import CONFIG, WEIGHTS, is_ignorable
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.pretrained import bart, gpt2, marian, multilingual, t5
from t2t_keras.pretrained.description import chosen
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.generation import read_decoding
from t2t_keras.pretrained.languages import with_languages
from t2t_keras.pretrained.reimporting import is_own_export, read_export
from t2t_keras.pretrained.vocabularies import reading_tokenizer
from t2t_keras.text.directions import Languages
from t2t_keras.text.inputs import check_texts
from t2t_keras.text.languages import code_of
from t2t_keras.text.sentences import normalize
from t2t_keras.text.tokenizer import Tokenizer

# Each module has `read_tokenizer` and `read_network`.
_READERS = {
    "bart": bart,
    "gpt2": gpt2,
    "m2m_100": multilingual,
    "marian": marian,
    "mbart": multilingual,
    "mt5": t5,
    "t5": t5,
}


def import_model(
    pretrained: str | os.PathLike[str],
    model_dir: str | os.PathLike[str],
    *,
    source_prefix: str = "",
    source_lang: str | None = None,
    target_lang: str | None = None,
) -> None:
    """Writes a pretrained model as a model directory.

    The model may be Marian (OPUS-MT), NLLB-200, M2M-100, mBART-50, BART, T5, Flan-T5, mT5, MADLAD
    or GPT-2, or an export of this package in the `transformers` format.

    Args:
        pretrained: A name on the Hugging Face Hub, or a folder that `save_pretrained` wrote.
        model_dir: A new or empty folder.
        source_prefix: Text to store and put before every sentence, such as T5's task
            `translate English to German: `.
        source_lang: The default source language, or the only one of a model that has no tags.
        target_lang: The default target language, or the only one of a model that has no tags.
    """
    path, files = os.fspath(model_dir).rstrip("/"), Files(os.fspath(pretrained))
    prefix = normalize(check_texts([source_prefix])[0])
    is_file = storage.exists(path) and not storage.is_folder(path)
    if is_file or not all(map(is_ignorable, storage.names_in(path))):
        raise UserError(f"{path} is in use; give a new or empty folder as --model_dir")
    read = _read_own_export if is_own_export(files) else _read_pretrained
    config, tokenizer, weights = read(files, prefix, source_lang or "", target_lang or "")
    length = config.model.max_length
    if tokenizer.max_sentence_tokens(length) < length // 2:
        raise UserError(f"--source_prefix takes over half of {length} tokens; shorten it")
    _write(path, config, tokenizer, weights)

    log.info(f"Imported {files.name}: {sum(array.size for array in weights.values()):,} parameters")
    if config.decoding.task == "summarization":
        log.info("The model summarises, so each text will reach it whole and unmasked")
    if tokenizer.languages:
        log.info(_described(tokenizer.languages))
    is_t5 = files.json("config.json").get("model_type") == "t5" and read is _read_pretrained
    if is_t5 and not (prefix or tokenizer.languages.reads_tags):
        log.warning('T5 needs its task, as in --source_prefix="translate English to German: "')


def _read_pretrained(
    files: Files, prefix: str, *languages: str
) -> tuple[Config, Tokenizer, Arrays]:
    model_type = str(files.json("config.json").get("model_type"))
    reader = chosen(files, "model_type", model_type, _READERS)
    if reader is gpt2:
        _refuse_for_language_model(files, prefix, *languages)
    # The tokenizer comes first, so that a mistake is reported before the weights are downloaded.
    with reading_tokenizer(files):
        tokenizer = reader.read_tokenizer(files, prefix)
    tokenizer = with_languages(tokenizer, *languages)
    shape, weights = reader.read_network(files)
    if shape.is_language_model:  # Fine-tuning inherits the label smoothing.
        return Config(model=shape, training=TrainingConfig(label_smoothing=0)), tokenizer, weights
    # Pruning and the shortlist were tuned on models of this size, and for a few languages.
    may_prune = reader is marian or (model_type == "t5" and not tokenizer.languages.reads_tags)
    decoding = read_decoding(files, tokenizer, may_prune)
    return Config(model=shape, decoding=decoding), tokenizer, weights


def _read_own_export(
    files: Files, prefix: str, *languages: str
) -> tuple[Config, Tokenizer, Arrays]:
    config, tokenizer, weights = read_export(files)
    if config.model.is_language_model:
        _refuse_for_language_model(files, prefix, *languages)
    if prefix or any(languages):
        tokenizer = dataclasses.replace(tokenizer, source_prefix=prefix or tokenizer.source_prefix)
        tokenizer = with_languages(tokenizer, *languages)
    return config, tokenizer, weights


def _refuse_for_language_model(files: Files, *options: str) -> None:
    if any(options):
        raise UserError(
            f"{files.name} is a language model; leave out --source_prefix and the languages"
        )


def _described(languages: Languages) -> str:
    """Says which languages the model has, and which of them a caller must choose."""
    sides = []
    for word, side, default in zip(
        ("from", "into"), (languages.sources, languages.targets), languages.default, strict=True
    ):
        if side[1:]:
            usual = f" (by default {code_of(default)})" if default else ""
            sides.append(f"{word} {len(side)} languages{usual}")
        elif side:
            sides.append(f"{word} {code_of(side[0].name)}")
    choice = "; choose with --source_lang and --target_lang" if languages.needs_choice else ""
    return f"The model translates {' '.join(sides)}{choice}"


def _write(path: str, config: Config, tokenizer: Tokenizer, weights: Arrays) -> None:
    """Writes the whole model directory or nothing. An existing folder, maybe a mount, is kept."""
    is_new = not storage.exists(path)
    draft = ModelDirectory(f"{path}.{uuid.uuid4().hex[:8]}{storage.PARTIAL}" if is_new else path)
    try:
        write_arrays(draft / WEIGHTS, weights)
        draft.write_tokenizer(tokenizer)
        draft.write_config(config)
        if is_new:
            storage.rename(draft.path, path)
    except BaseException:
        for name in (CONFIG, WEIGHTS, *tokenizer.to_files()):
            storage.remove(draft / name)
        if is_new:
            storage.remove(draft.path)
        raise
