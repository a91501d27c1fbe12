"""A Multi30k model against CTranslate2: python -m benchmarks.speed_tiny FOLDER

FOLDER/ours is the model of the README. The peer gets the same weights, beam and length penalty.
"""

import functools
import sys
from pathlib import Path

import t2t_keras
from benchmarks import ctranslate2_model
from benchmarks.versus import Versus, ours


def main(folder: Path) -> None:
    if not (folder / "int8").exists():
        from t2t_keras.models.directory import ModelDirectory  # Peers need no TensorFlow.

        ctranslate2_model.convert(ModelDirectory(folder / "ours").load(), folder / "int8", "int8")
    t2t_keras.load(folder / "ours")  # So that its conversion is cached.
    versus = Versus(folder, "multi30k/val", "multi30k/test_2016_flickr")
    default = functools.partial(ours, folder / "ours")
    ratios = {
        "In batches": versus("In batches", default, versus.best_peer("int8", (16, 32, 64), 1)),
        "One at a time": versus("One at a time", default, versus.best_peer("int8", (1,), 4)),
        "First translation": versus.first_translation(),
    }
    print(*(f"{title:24} {ratio:.2f}" for title, ratio in ratios.items()), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
