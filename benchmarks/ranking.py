"""How well scores tell true pairs from shuffled ones: python -m benchmarks.ranking MODEL"""

import sys

import numpy as np

import t2t_keras
from benchmarks.versus import lines


def main(model: str) -> None:
    sources, targets = (lines("multi30k/val", language) for language in ("en", "de"))
    order = np.random.default_rng(0).permutation(len(sources))
    shuffled = [(sources[a], targets[b]) for a, b in zip(order, np.roll(order, 1), strict=True)]
    translator = t2t_keras.load(model, precision="float32")
    scored = translator.score(zip(sources, targets, strict=True)), translator.score(shuffled)
    for name, power in {"sum": 0, "mean": 1}.items():
        true, false = (np.array([x.log_prob / len(x.tokens) ** power for x in y]) for y in scored)
        print(f"By the {name}, over {len(true):,} pairs: AUC {(true[:, None] > false).mean():.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
