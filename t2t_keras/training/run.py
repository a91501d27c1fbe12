"""Starts a training run, or resumes the run that its model directory holds."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from t2t_keras.config import Config, Corpus, load_config
from t2t_keras.console import log
from t2t_keras.data.corpus import Pair, Pairs
from t2t_keras.data.readers.archives import buffer_pipes
from t2t_keras.errors import UserError
from t2t_keras.files.formats import WEIGHTS
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training import auto_settings, resume_checks
from t2t_keras.training.cluster import Cluster, connect
from t2t_keras.training.loop import Loop
from t2t_keras.training.preparation import stored
from t2t_keras.training.preparation.inputs import (
    inherited,
    inputs_of,
    with_corpora,
    with_tfds_validation,
)
from t2t_keras.training.preparation.stored import Inputs, Prepared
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
    cluster = connect(strategy, tpu, config.training, threads)
    if init_from:
        origin = ModelDirectory(init_from)
        config = inherited(config, origin)
        if cluster.has_peers and has_narrower_decoder(config.model, origin.read_config().model):
            raise UserError(  # Rounding could make them choose different heads.
                "several workers cannot narrow a decoder; take one step on one machine, "
                "and give that model as --init_from"
            )
    inputs = inputs_of(config, data, valid, tokenizer_from, init_from)
    if cluster.is_chief:  # Looking for a validation split may download the dataset.
        inputs = with_tfds_validation(inputs)
    config = with_corpora(config, inputs)
    directory = ModelDirectory(model_dir)
    replay = None
    if general_text is not None or general_valid is not None:
        if cluster.has_peers:
            raise UserError("general text is for one machine; docs/pretrained.md has another way")
        replay = Replay(config, inputs.first_weights, general_text, general_valid)
    claim = (
        resume_checks.lock_directory(directory) if cluster.is_chief else contextlib.nullcontext()
    )
    with claim, buffer_pipes(), cluster.failures_explained():
        inputs = replay.mix_into(inputs, directory) if replay else inputs
        _run(directory, config, inputs, cluster)
    if replay:
        replay.report(directory)


def _run(directory: ModelDirectory, config: Config, inputs: Inputs, cluster: Cluster) -> None:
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
                return _train(directory, config, inputs, cluster, (store, plan, valid))
            except StepOutOfMemoryError:
                smaller = auto_settings.with_smaller_micro_batches(config, cluster)
                if cluster.has_peers or not smaller:  # The other workers would be left waiting.
                    raise
            config = smaller
            log.warning(
                "a device ran out of memory; trying again from the last checkpoint with "
                f"micro-batches of {config.training.micro_batch_tokens:,} tokens, "
                "which leaves the batch size as it is"
            )


def _train(
    directory: ModelDirectory, config: Config, inputs: Inputs, cluster: Cluster, data: Prepared
) -> None:
    """Trains from the last checkpoint to the end of the run."""
    loop = Loop(directory, config, cluster, *data, inputs.first_weights)
    if loop.is_finished() and directory.has(WEIGHTS):
        log.info(f"{directory.path} is already trained; to go on, raise its length or patience")
        return
    if cluster.is_chief:
        directory.write_config(config)
    loop.run()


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
