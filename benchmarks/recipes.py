"""Presets against `tiny` on Tatoeba: python -m benchmarks.recipes FOLDER MINUTES PRESET...

Each trains for as long, one after the other, on the split of `benchmarks.chinese`.
"""

import sys
from pathlib import Path

import t2t_keras
from benchmarks.chinese import parts


def main(folder: Path, minutes: float, presets: list[str]) -> None:
    test, valid, train = parts()
    outputs = {}
    for preset in ("tiny", *presets):
        t2t_keras.train(
            preset,
            folder / preset,
            train,
            valid,
            minutes=minutes,
            overrides={"training.augmentation": 0},
        )
        translator = t2t_keras.load(folder / preset, precision="float32")
        outputs[preset] = translator.translate([source for source, _ in test])
    for preset in presets:
        found = t2t_keras.compare(outputs[preset], outputs["tiny"], test)
        print(
            f"{preset}: BLEU {found.scores.bleu:.2f} and chrF {found.scores.chrf:.2f}, against "
            f"{found.baseline.bleu:.2f} and {found.baseline.chrf:.2f}; p = {found.p_value:.3f}"
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
