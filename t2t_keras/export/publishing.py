"""Defines `export_model`, which turns a model directory into an export of any format."""

import dataclasses
import os

from t2t_keras.config import load_config
from t2t_keras.data.glossaries import Terms, read_glossary
from t2t_keras.errors import UserError, check_choice
from t2t_keras.export.libraries.ctranslate2_folder import export_ctranslate2
from t2t_keras.export.libraries.new_folder import check_unused
from t2t_keras.export.libraries.transformers_folder import export_transformers
from t2t_keras.export.saved_model import export_saved_model
from t2t_keras.export.tflite import export_tflite
from t2t_keras.export.tflite_text import DEFAULT_TEXT_BYTES, MAX_TEXT_BYTES, export_tflite_text
from t2t_keras.files.size_limits import check_size
from t2t_keras.models.checkpoint_files import CheckpointChoice
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.models.ensemble import load_ensemble
from t2t_keras.text.inputs import MAX_LINE_BYTES, Paths, listed_paths

_PRECISIONS = {
    "saved_model": ("float32", "bfloat16"),
    "tflite": ("float32", "int8"),
    "tflite_text": ("float32", "int8"),
    "ctranslate2": ("float32", "int8"),
    "transformers": ("float32",),
}
_OTHER_LIBRARIES = ("ctranslate2", "transformers")


def export_model(
    model_dir: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    format: str = "saved_model",
    precision: str = "float32",
    beam_size: int | None = None,
    length_penalty: float | None = None,
    max_bytes: int | None = None,
    max_tokens: int | None = None,
    exact: bool = False,
    glossary: Terms = None,
    ensemble: Paths = (),
    checkpoint: CheckpointChoice | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
) -> str:
    """Exports a trained model, and returns the path of the new folder or `.tflite` file.

    Args:
        model_dir: A folder that `train` wrote.
        output: The folder to hold the SavedModel's numbered versions, or another format's files.
        format: The kind of export: `saved_model`, `tflite_text`, `tflite`, which takes ids,
            `ctranslate2` or `transformers`.
        precision: The precision: `float32`, `bfloat16` (SavedModel), or `int8` weights (TFLite and
            CTranslate2).
        beam_size: The width of the beam search. The default is the model's.
        length_penalty: The exponent of the length penalty. The default is the model's.
        max_bytes: The size limit of a text, by default a million, or 1,024 for `tflite_text`.
        max_tokens: How many tokens a language model writes. The default is the model's.
        exact: Turns off the beam pruning and the shortlist that `decoding.beam_margin` turns on.
        glossary: Terms to build into a translator's SavedModel, as `translate` takes them.
        ensemble: The directories of more models with the same vocabulary, to form an ensemble.
        checkpoint: The checkpoint to export, or several to average, as `load` takes them.
        source_lang: The only source language that the export is to have.
        target_lang: The only target language that the export is to have.
    """
    check_choice("format", format, _PRECISIONS)
    # An export must not depend on which precision is fastest on the exporting machine.
    precision = "float32" if precision == "auto" else precision
    check_choice(f"precision for {format}", precision, _PRECISIONS[format])
    if format in _OTHER_LIBRARIES:
        if listed_paths(ensemble) or max_bytes is not None:
            raise UserError(f"--format={format} takes no --ensemble or --max_bytes; leave them out")
        check_unused(os.fspath(output))
    default = DEFAULT_TEXT_BYTES if format == "tflite_text" else MAX_LINE_BYTES
    limit = MAX_TEXT_BYTES if format == "tflite_text" else 2**31 - 1
    max_bytes = default if max_bytes is None else max_bytes
    if not 1 <= max_bytes <= limit:
        raise UserError(f"max_bytes={max_bytes} should be from 1 to {limit}")
    terms = read_glossary(glossary, target_lang)
    chosen = {"beam_size": beam_size, "length_penalty": length_penalty, "max_tokens": max_tokens}
    members = [model_dir, *listed_paths(ensemble)]
    check_size(members, format)
    steps = None if checkpoint is None else ModelDirectory(model_dir).choose_checkpoint(checkpoint)
    policy = precision if format == "saved_model" else "float32"
    trained = load_ensemble(members, policy, exact, steps)
    changes = {f"decoding.{name}": value for name, value in chosen.items() if value is not None}
    if length_penalty is not None:
        changes["decoding.pruning_bonus"] = 0
    trained = trained._replace(config=load_config(trained.config, changes))
    if source_lang or target_lang:
        languages = trained.tokenizer.languages.restricted(source_lang, target_lang)
        trained = trained._replace(
            tokenizer=dataclasses.replace(trained.tokenizer, languages=languages)
        )
    if glossary is not None and (format != "saved_model" or trained.config.model.is_language_model):
        raise UserError(
            "only a translator's SavedModel can hold a glossary; "
            "pass the glossary when you translate instead"
        )
    if format == "ctranslate2":
        return export_ctranslate2(trained, os.fspath(output), precision)
    if format == "transformers":
        return export_transformers(trained, os.fspath(output), os.fspath(model_dir))
    if format == "tflite_text":
        return export_tflite_text(trained, os.fspath(output), precision, max_bytes)
    if format == "tflite":
        return export_tflite(trained, os.fspath(output), precision)
    return export_saved_model(trained, os.fspath(output), precision, max_bytes, terms)
