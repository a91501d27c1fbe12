"""Runs the stages of distillation. Each saves its result, so a resumed run can skip it."""

import dataclasses
import functools
import math
import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

from t2t_keras.config import Config, Corpus, load_config
from t2t_keras.config.parts import custom_components
from t2t_keras.console import duration, heartbeat, log
from t2t_keras.data.corpus import DirectedCorpus, Pair, Pairs, read_pairs
from t2t_keras.data.readers.archives import buffer_pipes
from t2t_keras.distillation import vocabulary
from t2t_keras.distillation.comparison import Comparison
from t2t_keras.errors import UserError
from t2t_keras.files import storage
from t2t_keras.files.arrays import write_arrays
from t2t_keras.files.formats import CONFIG, DISTILLATION, WEIGHTS
from t2t_keras.models.checkpoint_files import describe
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.runtimes.loading import load
from t2t_keras.text.directions import UNSPECIFIED, Direction
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.training import resume_checks
from t2t_keras.training.cluster import connect
from t2t_keras.training.preparation.inputs import inherited
from t2t_keras.training.preparation.valid_pairs import read_valid_pairs, validation_pairs
from t2t_keras.training.run import run_training
from t2t_keras.training.teacher import TeacherTranslation, checked_text, sentences_in

_STUDENT_SETTINGS = {"decoder_layers", "decoder_heads", "decoder_d_ff", "dropout", "max_length"}
_TEACHER_TIME_SHARE = 0.3  # The teacher translates for at most this share of the minutes.
_OTHER_MINUTES = 10  # For setting up, converting and comparing.


def distill(
    teacher: str | os.PathLike[str],
    model_dir: str | os.PathLike[str],
    text: Corpus | Iterable[str],
    valid: Corpus | Iterable[Pair] | None = None,
    *,
    minutes: float | None = None,
    config: str | os.PathLike[str] | Config = "student",
    overrides: Mapping[str, Any] | None = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
) -> str:
    """Distils `teacher` into a student in `model_dir`, and returns a table that compares the two.

    Calling it again resumes an interrupted run.

    Args:
        teacher: A translator's model directory.
        model_dir: A new or empty folder, or that of the run to resume.
        text: Text in the teacher's source language, as `Corpus(text=...)` or a list of lines.
        valid: The pairs on which to choose the beam size and to score. By default, some of the
            teacher's translations are held out.
        minutes: The approximate time budget for all stages. By default, the config decides how
            long training lasts.
        config: A preset's name, a YAML file or a Config. One that describes a network, as `tiny`
            does, is trained from scratch.
        overrides: Changes to the config, such as `{"model.decoder_layers": 3}`.
        source_lang: The one source language to distil from a multilingual teacher.
        target_lang: The one target language to distil from a multilingual teacher.
    """
    origin, student, started = ModelDirectory(teacher), ModelDirectory(model_dir), time.monotonic()
    if storage.is_remote(student.path):
        raise UserError(f"{student.path} is not on this machine; distil here, then copy it there")
    length = {} if minutes is None else {"training.minutes": minutes}
    config = load_config(config, {**(overrides or {}), **length})
    from_teacher = config.model.model_fields_set <= _STUDENT_SETTINGS
    config = _student_config(config, origin, from_teacher)
    tokenizer = origin.read_tokenizer()
    languages = tokenizer.languages.restricted(source_lang, target_lang)
    tokenizer = dataclasses.replace(tokenizer, languages=languages)
    # Without a choice, each line of the text must have a language tag.
    is_open = languages.needs_choice and not (source_lang or target_lang)
    direction = UNSPECIFIED if is_open else languages.resolve()
    references = None if valid is None else validation_pairs(valid)

    with resume_checks.lock_directory(student), buffer_pipes(), heartbeat("Preparing the text"):
        translated = _run_teacher(
            origin, student, config, text, direction, 60 * (minutes or math.inf)
        )
        pairs = DirectedCorpus(translated.corpus, direction)
        start = _with_cut_vocabulary(origin, tokenizer, student, pairs) if from_teacher else None
    if minutes:
        minutes = max(minutes - translated.progress.seconds / 60 - _OTHER_MINUTES, minutes / 3)
        config = load_config(config, {"training.minutes": minutes})
    with heartbeat("Preparing the data"):
        cluster = connect("auto", None, config.training)
        kept = run_training(config, student, cluster, pairs, init_from=start, has_verdict=False)
    if kept:
        log.info(f"The student has {describe(kept.steps)}{kept.figures}")

    comparison = Comparison(references or read_valid_pairs(student), bool(references), direction)
    with heartbeat("Choosing the student's beam size"):
        comparison.choose_search(student)
    with heartbeat("Comparing the student with its teacher"):
        table = comparison.table(teacher=origin, student=student)
    log.info(
        f"Finished: {student.path} holds the student, after {duration(time.monotonic() - started)}"
    )
    return table


def _student_config(config: Config, teacher: ModelDirectory, from_teacher: bool) -> Config:
    """Returns `config` with the student's decoder size, checked before the teacher's long run."""
    network = teacher.read_config().model
    if network.is_language_model or config.model.is_language_model:
        raise UserError("a teacher and its student are translators, not language models")
    if not from_teacher:
        if config.training.imitation:
            raise UserError(
                "a student trained from scratch cannot use training.imitation; set it to 0"
            )
        return config
    decoder = network.for_decoder
    sizes = {
        "decoder_layers": max(1, 2 * decoder.decoder_layers // 3),
        "decoder_heads": math.ceil(decoder.heads / 2),
        "decoder_d_ff": math.ceil(decoder.d_ff / 2),
    }
    wanted = {"decoder_layers"} if custom_components(network) else sizes.keys()
    unset = wanted - config.model.model_fields_set
    config = load_config(config, {f"model.{name}": sizes[name] for name in unset})
    inherited(config, teacher)
    return config


def _run_teacher(
    teacher: ModelDirectory,
    student: ModelDirectory,
    config: Config,
    text: Any,
    direction: Direction,
    seconds: float,
) -> TeacherTranslation:
    """Has the teacher translate `text` into the student's corpus, unless it already has."""
    text = checked_text(text)
    if not student.has(DISTILLATION) and resume_checks.stored_run_config(student):
        raise UserError(
            f"{student.path} holds no distillation to resume; choose another --model_dir"
        )
    translated = TeacherTranslation.of(
        teacher, text, ModelDirectory(student / DISTILLATION), direction
    )
    if not translated.progress.is_finished:
        texts = sentences_in(text, teacher.read_tokenizer())
        student.write_config(config)  # The config marks the folder as belonging to a run.
        # With the distillation loss the student learns from the teacher's probabilities, so
        # translating twice the text greedily beats a wider beam.
        beam = 1 if config.training.imitation else None
        review = functools.partial(
            load(teacher.path).review, split_sentences=False, beam_size=beam, **direction.options
        )
        translated.run(texts, review, seconds * _TEACHER_TIME_SHARE)
    return translated


def _with_cut_vocabulary(
    teacher: ModelDirectory, tokenizer: Tokenizer, student: ModelDirectory, pairs: Pairs
) -> str:
    """Copies the teacher with only the subword pieces that `pairs` need, and returns its path."""
    cut = ModelDirectory(student / f"{DISTILLATION}/teacher")
    if not cut.has(CONFIG):
        kept = vocabulary.needed_ids(tokenizer, read_pairs(pairs))
        log.info(f"Keeping {len(kept):,} of the teacher's {tokenizer.vocab_size:,} pieces")
        write_arrays(cut / WEIGHTS, vocabulary.cut_weights(teacher.read_arrays(), kept))
        cut.write_tokenizer(vocabulary.cut_tokenizer(tokenizer, kept))
        cut.write_config(teacher.read_config())
    return cut.path
