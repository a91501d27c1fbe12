"""Decoding speed against CTranslate2: python -m benchmarks.decoding

Both run the same untrained `base` model in float32 with beam 4, from text to text, on sentences
of 28 tokens in and 28 out. CTranslate2 runs with several settings, and its best one counts.
"""

import dataclasses
import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import sentencepiece

import t2t_keras
from benchmarks import ctranslate2_model, news_like
from benchmarks.race import race

SENTENCES = 128
TOKENS = 28


def ours(folder: Path, texts: list[str]) -> Callable[[], float]:
    translator = t2t_keras.load(folder / "ours", precision="float32")
    translator.translate(texts[:4])
    return lambda: TOKENS * len(translator.translate(texts))


def peer(
    folder: Path,
    texts: list[str],
    workers: int,
    threads: int,
    batch: int,
    precision: str = "float32",
) -> Callable[[], float]:
    import ctranslate2

    pieces = sentencepiece.SentencePieceProcessor(str(folder / "ours" / "tokenizer.model"))
    translator = ctranslate2.Translator(
        str(folder / "peer"), compute_type=precision, inter_threads=workers, intra_threads=threads
    )

    def translate(texts: list[str]) -> float:
        results = translator.translate_batch(
            pieces.encode(texts, out_type=str),
            max_batch_size=batch,
            beam_size=4,
            min_decoding_length=TOKENS,
            max_decoding_length=TOKENS,
        )
        outputs = [result.hypotheses[0] for result in results]
        pieces.decode(outputs)
        return sum(map(len, outputs))

    translate(texts[:4])
    return lambda: translate(texts)


def prepare(folder: Path, sentences: int) -> list[str]:
    """Writes the model as `ours` and as `peer`, and returns the texts to translate."""
    trained = news_like.untrained_model(folder / "ours", "base")
    from t2t_keras.directory import ModelDirectory  # Not at the top: peers need no TensorFlow.

    ctranslate2_model.convert(trained, folder / "peer")
    # With the end token banned and no extra length, every output is as long as its source.
    directory, tokenizer = ModelDirectory(folder / "ours"), trained.tokenizer
    banned = (*tokenizer.banned_ids, tokenizer.end_id)
    directory.write_tokenizer(dataclasses.replace(tokenizer, banned_ids=banned))
    directory.write_config(t2t_keras.load_config(trained.config, {"decoding.extra_length": 0}))
    return news_like.sentences(tokenizer, sentences, TOKENS)


def main(folder: Path) -> None:
    texts, cores = prepare(folder, SENTENCES), os.cpu_count() or 1
    settings = ((cores, 1, 32), (cores, 1, 64), (1, cores, 64))
    name = "CTranslate2, {} x {} threads, batch {}"
    peers = {name.format(*each): functools.partial(peer, folder, texts, *each) for each in settings}
    race("Decoding base: output tokens a second", functools.partial(ours, folder, texts), peers, 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
