"""Writes the training step as StableHLO, with real batches: python -m benchmarks.gpu.write FOLDER

After FOLDER come the jobs to write. `tiny`, `base` and `big` are raced on news. `multi30k` is that
preset's whole run, and FOLDER/multi30k is its model directory, as yet without weights.
"""

import gzip
import json
import re
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.race import corpora
from benchmarks.training import operations
from t2t_keras import Config, Corpus, load_config
from t2t_keras.backends import process, startup

_ON_A_GPU = {"augmentation": 0, "precision": "bfloat16", "fixed_shapes": True, "packing": True}
_NEWS = ("newstest2012/newstest2012", "newstest2014/newstest2014", "terms/newstest2017")
_NEWS_WEIGHT = 40  # An epoch reads the 9,010 pairs this often, as if they were a large corpus.
_RACED_STEPS = {"tiny": 1000, "base": 120, "big": 60}


def write_race(folder: Path, preset: str) -> None:
    sides = ([corpora() / f"{name}.{language}" for name in _NEWS] for language in ("en", "de"))
    news = Corpus(source=next(sides), target=next(sides), weight=_NEWS_WEIGHT)
    config = load_config(preset, {"training": _ON_A_GPU})
    with tempfile.TemporaryDirectory() as model_dir:
        write_job(folder / preset, config, model_dir, news, None, _RACED_STEPS[preset])


def write_multi30k(folder: Path) -> None:
    train, valid = (
        Corpus(source=corpora() / f"multi30k/{x}.en.gz", target=corpora() / f"multi30k/{x}.de.gz")
        for x in ("train", "val")
    )
    config = load_config("multi30k", {"training": _ON_A_GPU})
    write_job(folder / "multi30k", config, folder / "multi30k", train, valid, raced_steps=None)


def write_job(
    stem: Path,
    config: Config,
    model_dir: str | Path,
    train: Corpus,
    valid: Corpus | None,
    raced_steps: int | None,
) -> None:
    """Prepares the data as t2t-train does, and writes `raced_steps` of the run, or all of it."""
    import keras

    from t2t_keras.data.batches import Feed
    from t2t_keras.data.plan import Plan
    from t2t_keras.models.directory import ModelDirectory, build_model
    from t2t_keras.models.weights import named_weights, values_of
    from t2t_keras.training.auto_settings import with_length_ratio
    from t2t_keras.training.preparation import stored
    from t2t_keras.training.schedule import Schedule
    from t2t_keras.training.step import POLICIES, TrainStep

    directory = ModelDirectory(model_dir)
    inputs = stored.Inputs([train], [valid] if valid else [], None)
    stored.prepare(directory, config, inputs, inputs.fingerprint(config))
    store, plan, _ = stored.open_prepared(directory, config, inputs)
    directory.write_config(with_length_ratio(config, store))
    tokenizer, training = directory.read_tokenizer(), config.training
    keras.utils.set_random_seed(training.seed)
    model = build_model(config, tokenizer, POLICIES[training.precision])
    step, feed = TrainStep(model, training), Feed(store, plan, tokenizer, 1, fixed_shapes=True)
    schedule, weights = Schedule(config, plan.batches_per_epoch), values_of(named_weights(model))
    steps = range(raced_steps or int(schedule.steps))
    packed = [plan.batch(n) for n in steps]
    first_of_shape = {shape: n for n, (shape, _) in reversed(list(enumerate(packed)))}
    description = {
        "model": {**config.model.model_dump(), "vocab_size": tokenizer.vocab_size},
        "operations_per_token": operations(config),
        "pad_and_start_ids": [tokenizer.pad_id, tokenizer.start_id],
        "steps_per_call": step.steps_per_call,
        "log_every": training.log_every,
        "rates": [schedule.rate(n + 1, seconds=0) for n in steps],
        "programs": [lower(step, feed.batch(n)) for n in first_of_shape.values()],
        "packed": [[plan.shapes[shape], *map(np.ndarray.tolist, rows)] for shape, rows in packed],
        "weights": {name: [float(x.mean()), float(x.std())] for name, x in weights.items()},
    }
    if raced_steps:  # The weights of `big` are too large to carry, and their values do not matter.
        buckets = Plan(store.lengths, store.corpus_sizes, [train.weight], training.batch_tokens, 1)
        description["bucketed"], weights = bucketed(buckets, store.lengths, steps), {}
    with gzip.open(f"{stem}.json.gz", "wt") as file:
        json.dump(description, file)
    tokens = store.read_many(np.arange(len(store.lengths)))
    np.savez_compressed(f"{stem}.npz", tokens=tokens, lengths=store.lengths, **weights)


def bucketed(plan: Any, lengths: Any, steps: range) -> list[Any]:
    """Returns the peer's batches. CUDA graphs need one shape for each length bucket."""
    batches = []
    for number, pairs in map(plan.batch, steps):
        bucket = plan.buckets[number]
        longest = lengths[bucket.draws[0][0]].max(axis=0).tolist()
        batches.append([[bucket.rows, *longest], pairs.tolist(), [1] * len(pairs)])
    return batches


def lower(step: Any, batch: Any) -> dict[str, Any]:
    """Returns the program that TensorFlow hands to XLA for batches of this shape."""
    from t2t_keras.training.step import step_inputs

    inputs = step_inputs([batch], [0.0], first_step=1, loss_scale=1.0, size=step.steps_per_call)
    text = step.function.experimental_get_compiler_ir(inputs)(stage="stablehlo")
    text = re.sub(r"^#loc.*\n| loc\((?:[^()\n]|\([^()\n]*\))*\)", "", text, flags=re.MULTILINE)
    variables = {
        id((variable.value if hasattr(variable, "path") else variable).handle): name
        for name, variable in step.variables.items()
    }
    return {
        "text": text.replace("mhlo.copy", "stablehlo.convert"),  # StableHLO has no copy.
        "variables": [variables[id(handle)] for handle in step.traced(inputs).captured_inputs],
        "shape": [*batch.shards.source_ids.shape[1:], batch.shards.labels.shape[2]],
    }


def main(folder: Path, jobs: list[str]) -> None:
    process.claim_process()
    startup.import_tensorflow()
    folder.mkdir(parents=True, exist_ok=True)
    for job in jobs:
        write_multi30k(folder) if job == "multi30k" else write_race(folder, job)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or [*_RACED_STEPS, "multi30k"])
