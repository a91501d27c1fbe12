"""`train`: starts a run, or resumes the one that its directory holds."""

import contextlib
import dataclasses
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from t2t_keras.config import Config, Corpus, load_config
from t2t_keras.console import log
from t2t_keras.data.corpus import Pair, Pairs, weight_of
from t2t_keras.data.plan import Plan
from t2t_keras.directory import ModelDirectory
from t2t_keras.errors import UserError
from t2t_keras.formats import WEIGHTS
from t2t_keras.training import guard, preparation
from t2t_keras.training.cluster import Cluster, connect
from t2t_keras.training.loop import Loop
from t2t_keras.training.preparation import Inputs


def train(
    config: str | os.PathLike[str] | Config,
    model_dir: str | os.PathLike[str],
    data: Corpus | Iterable[Corpus] | Iterable[Pair] | None = None,
    valid: Corpus | Iterable[Pair] | None = None,
    *,
    steps: int | None = None,
    epochs: float | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    overrides: Mapping[str, Any] | None = None,
    tokenizer_from: str | os.PathLike[str] | None = None,
    strategy: str | tf.distribute.Strategy = "auto",
    tpu: str | None = None,
) -> None:
    """Trains a translator into `model_dir`. Called again, it goes on from the last checkpoint.

    Args:
        config: A preset's name, a YAML file or a Config.
        model_dir: A new or empty folder, or that of the run to resume.
        data: A Corpus, several, or (source, target) pairs. Unset, the config's corpora.
        valid: A Corpus or pairs. Unset, the config's, the TFDS dataset's, or a held-out slice.
        steps: Stop after this many updates.
        epochs: Stop after this many passes over the data.
        minutes: Stop after this much training.
        seed: Decides the first weights, the order of the data and the dropout masks.
        overrides: Changes to the config, such as `{"model.dropout": 0.2}`.
        tokenizer_from: A model directory whose vocabulary to use, in place of learning one.
        strategy: auto, mirrored, multi_worker or tpu; or a `tf.distribute.Strategy`.
        tpu: The TPU's name, which is `local` on a TPU VM.
    """
    shortcuts = {"steps": steps, "epochs": epochs, "minutes": minutes, "seed": seed}
    changes = {f"training.{name}": value for name, value in shortcuts.items() if value is not None}
    config = load_config(config, {**(overrides or {}), **changes})
    cluster = connect(strategy, tpu)
    inputs = _inputs(config, data, valid, tokenizer_from)
    if cluster.is_chief:  # Looking for a validation split may download the dataset.
        inputs = _with_tfds_validation(inputs)
    config = _with_corpora(config, inputs)
    directory = ModelDirectory(model_dir)
    claim = guard.claimed(directory) if cluster.is_chief else contextlib.nullcontext()
    with claim, cluster.failures_explained():
        _run(directory, config, inputs, cluster)


def _run(directory: ModelDirectory, config: Config, inputs: Inputs, cluster: Cluster) -> None:
    if cluster.is_chief:
        _set_up(directory, _resolved(config, cluster.best_precision(), cluster), inputs)
    cluster.agree(0)  # The other workers wait here for the vocabulary and the store.
    if not preparation.prepared_from(directory):
        raise UserError(f"{directory.path} lacks the chief's files; use a shared --model_dir")
    config = _resolved(config, directory.read_config().training.precision, cluster)

    weights, training = list(map(weight_of, inputs.train)), config.training
    store, valid = preparation.open_prepared(directory)
    with store:
        sizes = store.corpus_sizes
        plan = Plan(store.lengths, sizes, weights, training.batch_tokens, training.seed)
        loop = Loop(directory, config, cluster, store, plan, valid)
        if loop.is_finished() and directory.has(WEIGHTS):
            log.info(f"{directory.path} is already trained; to go on, raise its length or patience")
            return
        if cluster.is_chief:
            directory.write_config(config)
        loop.run()


def _set_up(directory: ModelDirectory, config: Config, inputs: Inputs) -> None:
    """Checks that the directory's run is this one, or else makes it ready for a new run."""
    before = guard.started_with(directory)
    if before:
        guard.check_resumable(directory, before, config)
    digest = inputs.fingerprint(config)
    is_prepared = digest == preparation.prepared_from(directory)
    if before and not is_prepared:
        raise UserError(
            f"{directory.path} was trained on other data or with another vocabulary, or has lost "
            "its data folder; give the same inputs to resume, or choose another --model_dir"
        )
    if not is_prepared:
        preparation.prepare(directory, config, inputs, digest)
    elif not before:
        directory.write_config(config)


def _resolved(config: Config, precision: str, cluster: Cluster) -> Config:
    """`config` with its automatic choices made. `precision` is the one for `auto`."""
    choices: dict[str, Any] = {"fixed_shapes": config.training.fixed_shapes or cluster.is_tpu}
    if config.training.precision == "auto":
        choices["precision"] = precision
    return config.model_copy(update={"training": config.training.model_copy(update=choices)})


def _inputs(config: Config, data: Any, valid: Any, tokenizer_from: Any) -> Inputs:
    train = list(config.data.train) if data is None else _corpora(data)
    if not train:
        raise UserError("there is nothing to train on; give --source and --target, or --corpus")
    if valid is not None:
        valid = _corpora(valid)[0]
    elif data is None or not config.data.train:  # A recipe's validation goes with its corpora.
        valid = config.data.valid
    tokenizer = ModelDirectory(tokenizer_from).read_tokenizer() if tokenizer_from else None
    return Inputs(train, valid, tokenizer)


def _with_tfds_validation(inputs: Inputs) -> Inputs:
    corpus = inputs.train[0] if inputs.valid is None else inputs.valid
    if not (isinstance(corpus, Corpus) and corpus.tfds) or (inputs.valid and corpus.split):
        return inputs
    from t2t_keras.data.tfds import validation_of  # It takes seconds to import.

    return dataclasses.replace(inputs, valid=validation_of(corpus))


def _corpora(data: Any) -> list[Pairs]:
    if isinstance(data, str | os.PathLike):
        raise UserError(f"{data} is a path; write Corpus(source=..., target=...) around it")
    items: list[Any] = [data] if isinstance(data, Corpus) else list(data)
    return items if items and all(isinstance(item, Corpus) for item in items) else [items]


def _with_corpora(config: Config, inputs: Inputs) -> Config:
    """`config` with a record of the files that the run reads."""
    train = tuple(each for each in inputs.train if isinstance(each, Corpus))
    valid = inputs.valid if isinstance(inputs.valid, Corpus) else None
    data = config.data.model_copy(update={"train": train, "valid": valid})
    return config.model_copy(update={"data": data})
