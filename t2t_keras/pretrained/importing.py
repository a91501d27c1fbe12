"""Implements `import_model`, which converts a pretrained model into a model directory."""

import dataclasses
import os
import uuid

from t2t_keras.config import Config, DecodingConfig, TrainingConfig
from t2t_keras.console import log
from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import Arrays, write_arrays
from t2t_keras.files.formats import CONFIG, WEIGHTS, is_ignorable
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.pretrained.description import chosen
from t2t_keras.pretrained.files import Files
from t2t_keras.pretrained.gpt2 import read_gpt2
from t2t_keras.pretrained.marian import read_marian
from t2t_keras.pretrained.t5 import read_t5
from t2t_keras.text.inputs import check_texts
from t2t_keras.text.sentences import normalize
from t2t_keras.text.tokenizer import Tokenizer

_READERS = {"gpt2": read_gpt2, "marian": read_marian, "t5": read_t5}


def import_model(
    pretrained: str | os.PathLike[str],
    model_dir: str | os.PathLike[str],
    *,
    source_prefix: str = "",
) -> None:
    """Writes a Marian (OPUS-MT), T5, Flan-T5 or GPT-2 model as a model directory.

    Args:
        pretrained: A name on the Hugging Face Hub, or a folder that `save_pretrained` wrote.
        model_dir: A new or empty folder.
        source_prefix: Text to store and put before every sentence: T5's task, such as
            `translate English to German: `, or a language tag, such as `>>fra<<`.
    """
    path, files = os.fspath(model_dir).rstrip("/"), Files(os.fspath(pretrained))
    prefix = normalize(check_texts([source_prefix])[0])
    is_file = storage.exists(path) and not storage.is_folder(path)
    if is_file or not all(map(is_ignorable, storage.names_in(path))):
        raise UserError(f"{path} is in use; give a new or empty folder as --model_dir")
    model_type = str(files.json("config.json").get("model_type"))
    shape, tokenizer, weights = chosen(files, "model_type", model_type, _READERS)(files)

    if shape.is_language_model and prefix:
        raise UserError(f"{files.name} is a language model; leave out --source_prefix")
    tokenizer = dataclasses.replace(tokenizer, source_prefix=prefix)
    if (default := tokenizer.languages.split_tag(prefix)[0]).target:
        languages = dataclasses.replace(tokenizer.languages, default=default)
        tokenizer = dataclasses.replace(tokenizer, languages=languages)
    if tokenizer.max_sentence_tokens(shape.max_length) < shape.max_length // 2:
        raise UserError(f"--source_prefix takes over half of {shape.max_length} tokens; shorten it")
    config = Config(model=shape, decoding=DecodingConfig(beam_margin=1.0))
    if shape.is_language_model:  # Fine-tuning inherits the label smoothing.
        config = Config(model=shape, training=TrainingConfig(label_smoothing=0))
    _write(path, config, tokenizer, weights)

    log.info(f"Imported {files.name}: {sum(array.size for array in weights.values()):,} parameters")
    if tokenizer.languages.targets[1:] and not prefix:
        log.info("The model has several target languages; choose one with --target_lang")
    elif model_type == "t5" and not prefix:
        log.warning('T5 needs its task, as in --source_prefix="translate English to German: "')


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
