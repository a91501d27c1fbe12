"""Made-up text with the word and sentence lengths of news, and untrained models that read it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

_WORDS = 200_000


def lines(count: int, seed: int = 0) -> Iterator[tuple[str, str]]:
    """Pairs that average 25 words a side, drawn by Zipf's law and translated word by word."""
    spelling, draw = np.random.default_rng(0), np.random.default_rng(seed)
    letters = np.array(list("etaoinshrdlucmfwypvbgk"))
    sizes = 2 + np.log10(np.arange(1, _WORDS + 1)).astype(int)
    languages = [
        np.array(["".join(spelling.choice(letters, size)) for size in sizes + longer], object)
        for longer in (0, 1)
    ]
    for start in range(0, count, 10_000):
        lengths = np.clip(draw.gamma(4, 6.25, min(10_000, count - start)).round(), 1, 100)
        ranks = (_WORDS ** draw.random(int(lengths.sum()))).astype(int) - 1
        ends = np.cumsum(lengths[:-1]).astype(int)
        sides = (np.split(words[ranks], ends) for words in languages)
        for source, target in zip(*sides, strict=True):
            yield " ".join(source), " ".join(target)


def write(folder: Path, count: int) -> tuple[Path, Path]:
    paths = folder / f"{count}.source", folder / f"{count}.target"
    with paths[0].open("w") as sources, paths[1].open("w") as targets:
        for source, target in lines(count):
            sources.write(source + "\n")
            targets.write(target + "\n")
    return paths


def untrained_model(folder: Path, preset: str) -> Any:
    """Writes a model directory with the preset's shape and vocabulary size, and returns it."""
    from t2t_keras import load_config
    from t2t_keras.backends import startup

    startup.import_tensorflow()
    import keras

    from t2t_keras.data.vocabulary import learn_tokenizer
    from t2t_keras.files.arrays import write_arrays
    from t2t_keras.files.formats import WEIGHTS
    from t2t_keras.models.directory import ModelDirectory, Trained, build_model
    from t2t_keras.models.weights import named_weights, values_of

    config, directory = load_config(preset), ModelDirectory(folder)
    tokenizer = learn_tokenizer([side for pair in lines(10_000) for side in pair], config.tokenizer)
    keras.utils.set_random_seed(0)
    model = build_model(config, tokenizer)
    directory.write_config(config)
    directory.write_tokenizer(tokenizer)
    write_arrays(directory / WEIGHTS, values_of(named_weights(model)))
    return Trained(config, tokenizer, model)


def sentences(tokenizer: Any, count: int, tokens: int) -> list[str]:
    """Texts of exactly `tokens` tokens, counting the end token."""
    side = tokenizer.source
    encoded = side.encode([source for source, _ in lines(8 * count + 100, seed=1)])
    texts = [side.decode(ids[: tokens - 1]) for ids in encoded]
    exact = [text for text in texts if len(side.encode([text.strip()])[0]) == tokens - 1]
    return exact[:count]
