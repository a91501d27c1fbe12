"""Searches for a better Multi30k recipe: python -m benchmarks.tuning FOLDER [SETTING=VALUE...]

Starting from the `multi30k` preset, it tries each group of changes in turn and keeps the best. It
then trains the winner with three seeds. Only the validation set is scored, by the published
measure. A SETTING applies to every run, and is not searched. Repeat the command to resume.
"""

import functools
import hashlib
import statistics
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sacrebleu.metrics import BLEU

import t2t_keras
from benchmarks.multi30k import as_published
from benchmarks.multilingual import corpus
from t2t_keras.config.presets import parse_overrides
from t2t_keras.data.corpus import read_pairs

Settings = Mapping[str, Any]

# The size comes first, since the best regularisation depends on it.
GROUPS: list[list[Settings]] = [
    [
        {"model.d_model": 256, "model.d_ff": 512, "model.dropout": 0.3},
        {"model.encoder_layers": 6, "model.decoder_layers": 6},
    ],
    [{"model.dropout": x} for x in (0.15, 0.25, 0.35)],
    [{"training.consistency": x} for x in (1.0, 4.0)],
    [{"training.label_smoothing": 0.2}],
    [{"training.weight_decay": 0.2}],
    [{"training.epochs": x} for x in (120, 200)],
    [{"training.average_last": x, "training.validate_every": 200} for x in (5, 10)],
]
SEEDS = 1, 2, 3


def validation_bleu(folder: Path, settings: Settings) -> float:
    """Trains the recipe with these settings, unless `folder` has that run, and scores it."""
    name = hashlib.sha256(repr(sorted(settings.items())).encode()).hexdigest()[:8]
    train, valid = corpus("train", "en", "de"), corpus("val", "en", "de")
    t2t_keras.train("multi30k", folder / name, train, valid, overrides=settings)
    sources, references = zip(*read_pairs(valid), strict=True)
    outputs = t2t_keras.load(folder / name, precision="float32").translate(sources)
    metric = BLEU(tokenize="none", force=True)
    bleu = metric.corpus_score(as_published(outputs), [as_published(references)]).score
    print(f"{bleu:.2f}  {name}  {settings}", flush=True)
    return bleu


def search(score: Callable[[Settings], float], fixed: Settings) -> Settings:
    """Returns the best settings that one pass over the groups finds."""
    best = {"training.seed": SEEDS[0], **fixed}
    most = score(best)
    for group in GROUPS:
        for settings in [best | dict(x) for x in group if fixed.keys().isdisjoint(x)]:
            if (bleu := score(settings)) > most:
                best, most = settings, bleu
    return best


def main(folder: Path, fixed: Settings) -> None:
    score = functools.partial(validation_bleu, folder)
    best = search(score, fixed)
    # The first seed chose the winner, so its score is biased upwards, and the others' are not.
    scores = [score({**best, "training.seed": seed}) for seed in SEEDS]
    print(f"{statistics.mean(scores):.2f} ± {statistics.stdev(scores):.2f} over seeds for {best}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), parse_overrides(sys.argv[2:]))
