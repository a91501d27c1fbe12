"""Starts a training run, or resumes the run that its model directory holds."""

import contextlib
import dataclasses
import os
import time
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from t2t_keras.config import Config, Corpus, load_config
from t2t_keras.console import duration, heartbeat, log
from t2t_keras.data.corpus import Pair, Pairs
from t2t_keras.data.readers.archives import buffer_pipes
from t2t_keras.errors import UserError
from t2t_keras.files.formats import WEIGHTS
from t2t_keras.models.checkpoint_files import describe
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training import auto_settings, resume_checks
from t2t_keras.training.checkpoint_averaging import Candidate
from t2t_keras.training.checkpoints import Checkpoints
from t2t_keras.training.cluster import Cluster, connect
from t2t_keras.training.fine_tuning import FineTuning
from t2t_keras.training.loop import Loop
from t2t_keras.training.new_language import Probe
from t2t_keras.training.original import Original
from t2t_keras.training.preparation import stored
from t2t_keras.training.preparation.inputs import (
    inherited,
    inputs_of,
    with_corpora,
    with_tfds_validation,
)
from t2t_keras.training.preparation.stored import Inputs
from t2t_keras.training.replay import Replay
from t2t_keras.training.step import StepOutOfMemoryError
from t2t_keras.training.structured_pruning import has_narrower_decoder


def train(
    config: str | os.PathLike[str] | Config,
    model_dir: str | os.PathLike[str],
    data: Pairs | Iterable[Corpus] | Iterable[Pair] | Iterable[str] | None = None,
    valid: Corpus | Iterable[Corpus] | Iterable[Pair] | Iterable[str] | None = None,
    *,
    steps: int | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    tokenizer_from: str | os.PathLike[str] | None = None,
    strategy: str | tf.distribute.Strategy = "auto",
    tpu: str | None = None,
    init_from: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    general_text: Corpus | Iterable[str] | None = None,
    general_valid: Corpus | Iterable[Pair] | None = None,
) -> None:
    """Trains a model into `model_dir`. Called again, it goes on from the last checkpoint.

    Args:
        config: A preset's name, a YAML file or a Config.
        model_dir: A new or empty folder, or that of the run to resume.
        data: A Corpus, several of them, (source, target) pairs, or for a language model a list
            of texts. The default is the config's corpora.
        valid: The validation data, in any form that `data` takes. The default is the config's,
            the TFDS dataset's, or a slice held out of `data`.
        steps: Stop after this many updates.
        epochs: Stop after this many passes over the data.
        minutes: Stop after this much training.
        seed: The seed of the initial weights, the order of the data and the dropout masks.
        overrides: Changes to the config, such as `{"model.dropout": 0.2}`.
        tokenizer_from: A model directory whose vocabulary to use, in place of learning one.
        strategy: One of auto, mirrored, multi_worker and tpu, or a `tf.distribute.Strategy`.
        tpu: The TPU's name, which is `local` on a TPU VM.
        init_from: A model directory to fine-tune, which supplies the architecture, the weights
            and the vocabulary.
        threads: How many cores to use. The default is all of them.
        general_text: With `init_from`, general-domain source text to replay, so that the model
            does not forget it.
        general_valid: With `init_from`, general-domain pairs to report BLEU on, before and after.
    """
    shortcuts = {"steps": steps, "epochs": epochs, "minutes": minutes, "seed": seed}
    changes = {f"training.{name}": value for name, value in shortcuts.items() if value is not None}
    config = load_config(config, {**(overrides or {}), **changes})
    directory, started = ModelDirectory(model_dir), time.monotonic()
    with heartbeat("Preparing the data"):
        cluster = connect(strategy, tpu, config.training, threads)
        general = general_text, general_valid
        kept = run_training(
            config, directory, cluster, data, valid, tokenizer_from, init_from, general
        )
    if kept:
        log.info(
            f"Finished: {directory / WEIGHTS} holds {describe(kept.steps)}{kept.figures}, "
            f"after {duration(time.monotonic() - started)}"
        )


def run_training(
    config: Config,
    directory: ModelDirectory,
    cluster: Cluster,
    data: Any,
    valid: Any = None,
    tokenizer_from: Any = None,
    init_from: Any = None,
    general: tuple[Any, Any] = (None, None),
    has_verdict: bool = True,
) -> Candidate | None:
    """Does the work of `train`, and returns the weights that it kept if it trained any.

    `general` holds the general text and the general validation pairs.
    """
    if init_from:
        config = _fine_tuning_config(config, ModelDirectory(init_from), cluster)
    inputs = inputs_of(config, data, valid, tokenizer_from, init_from)
    if cluster.is_chief:  # Looking for a validation split may download the dataset.
        inputs = with_tfds_validation(inputs)
    config = with_corpora(config, inputs)
    replay = fine_tuning = None
    if has_general := any(each is not None for each in general):
        if cluster.has_peers:
            raise UserError("general text is for one machine; docs/pretrained.md has another way")
        if not init_from or config.model.is_language_model:
            raise UserError("general text goes with fine-tuning a translator; give --init_from")
    if inputs.first_weights:
        original = Original(inputs.first_weights)
        probe = Probe(original, inputs.train)
        replay = Replay(config, original, probe, *general) if has_general else None
        fine_tuning = FineTuning(directory, original, probe, replay, has_verdict)
    claim = (
        resume_checks.lock_directory(directory) if cluster.is_chief else contextlib.nullcontext()
    )
    with claim, buffer_pipes(), cluster.failures_explained():
        inputs = replay.mix_into(inputs, directory) if replay else inputs
        loop, kept = _run(directory, config, inputs, cluster, fine_tuning)
    with heartbeat("Comparing with the original"):
        if replay:
            replay.report(directory)
        if kept:
            loop.report_verdict(kept)
    return kept


def _fine_tuning_config(config: Config, origin: ModelDirectory, cluster: Cluster) -> Config:
    config = inherited(config, origin)
    if cluster.has_peers and has_narrower_decoder(config.model, origin.read_config().model):
        raise UserError(  # Rounding could make them choose different heads.
            "several workers cannot narrow a decoder; take one step on one machine, "
            "and give that model as --init_from"
        )
    return config


def _run(
    directory: ModelDirectory,
    config: Config,
    inputs: Inputs,
    cluster: Cluster,
    fine_tuning: FineTuning | None,
) -> tuple[Loop, Candidate | None]:
    if cluster.is_chief:
        _set_up(directory, auto_settings.resolve_for_new_run(config, cluster, inputs), inputs)
    cluster.all_reduce_max(0)  # The other workers wait here for the vocabulary and the store.
    if not stored.prepared_from(directory):
        raise UserError(f"{directory.path} lacks the chief's files; use a shared --model_dir")
    config = auto_settings.resolve_as_begun(config, cluster, directory.read_config().training)

    store, plan, valid = stored.open_prepared(directory, config, inputs)
    with store:
        config = auto_settings.with_length_ratio(
            config, store, directory.read_tokenizer().languages
        )
        while True:
            try:
                loop = Loop(directory, config, cluster, store, plan, valid, fine_tuning)
                return loop, _train(loop, directory, config, cluster.is_chief)
            except StepOutOfMemoryError:
                smaller = auto_settings.with_smaller_micro_batches(config, cluster)
                if cluster.has_peers or not smaller:  # The other workers would be left waiting.
                    raise
            config = auto_settings.resolve_as_begun(
                smaller, cluster, directory.read_config().training
            )
            log.warning(
                "a device ran out of memory; trying again from the last checkpoint with "
                f"micro-batches of {config.training.micro_batch_tokens:,} tokens, "
                "which leaves the batch size as it is"
            )


def _train(
    loop: Loop, directory: ModelDirectory, config: Config, is_chief: bool
) -> Candidate | None:
    """Trains from the last checkpoint to the end of the run."""
    is_resumed = is_chief and Checkpoints(directory).exist()
    changes = is_resumed and resume_checks.changed_settings(directory.read_config(), config)
    if loop.is_finished() and directory.has(WEIGHTS):
        unused = f". These changes have no effect until then: {changes}" if changes else ""
        log.info(
            f"{directory.path} is already trained; to go on, raise its length or patience{unused}"
        )
        return None
    if changes:
        log.info(f"Settings changed since the last checkpoint: {changes}")
    if is_chief:
        directory.write_config(config)
    return loop.run()


def _set_up(directory: ModelDirectory, config: Config, inputs: Inputs) -> None:
    """Checks that the directory's run can be resumed, or prepares the data of a new run."""
    before = resume_checks.stored_run_config(directory)
    if before:
        resume_checks.check_resumable(directory, before, config)
        inputs = _as_begun(directory, before, inputs)
    digest = inputs.fingerprint(before or config)
    is_prepared = digest == stored.prepared_from(directory)
    if before and not is_prepared:
        raise UserError(
            f"{directory.path} was trained on other data or with another vocabulary, or has lost "
            "its data folder; give the same inputs to resume, or choose another --model_dir"
        )
    if not is_prepared:
        stored.prepare(directory, config, inputs, digest)
    if not before:
        directory.write_config(auto_settings.with_original_share(config, inputs))


def _as_begun(directory: ModelDirectory, before: Config, inputs: Inputs) -> Inputs:
    """Leaves out the later validation corpora if the run began with only the first."""
    first = dataclasses.replace(inputs, valid=inputs.valid[:1])
    if not inputs.valid[1:] or first.fingerprint(before) != stored.prepared_from(directory):
        return inputs
    log.warning(
        f"{directory.path} began with only the first validation corpus, and keeps to it so that "
        "its scores stay comparable; to validate on all of them, choose another --model_dir"
    )
    return first
