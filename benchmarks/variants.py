"""Short Multi30k runs of the model's variants: python -m benchmarks.variants FOLDER

Each has the same vocabulary, batches, steps and seed. They are scored on the validation set.
"""

import sys
from pathlib import Path

import t2t_keras
from benchmarks.race import corpora

STEPS = 900
SMALLER = {
    "model.encoder_layers": 2,
    "model.decoder_layers": 2,
    "tokenizer.vocab_size": 3000,
    "training.batch_tokens": 1024,
    "training.validate_every": STEPS,
    "training.augmentation": 0,
}
VARIANTS = {
    "default": {},
    "additive": {"model.attention": "additive"},
    "restricted": {"model.attention_radius": 3},
    "learned_positions": {"model.positions": "learned"},
    "one_head": {"model.heads": 1},
}


def multi30k(part: str) -> t2t_keras.Corpus:
    files = corpora() / "multi30k"
    return t2t_keras.Corpus(source=files / f"{part}.en.gz", target=files / f"{part}.de.gz")


def main(folder: Path) -> None:
    train, valid = multi30k("train"), multi30k("val")
    print("| Variant | BLEU | chrF |\n|---|---|---|")
    for name, changes in VARIANTS.items():
        t2t_keras.train("tiny", folder / name, train, steps=STEPS, overrides=SMALLER | changes)
        scores = t2t_keras.evaluate(t2t_keras.load(folder / name, precision="float32"), valid)
        print(f"| {name} | {scores.bleu:.1f} | {scores.chrf:.1f} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
