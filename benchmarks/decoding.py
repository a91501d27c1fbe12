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
    translator.translate(texts[:4], max_length=TOKENS)
    return lambda: TOKENS * len(translator.translate(texts, max_length=TOKENS))


def peer(
    folder: Path, texts: list[str], workers: int, threads: int, batch: int
) -> Callable[[], float]:
    import ctranslate2

    pieces = sentencepiece.SentencePieceProcessor(str(folder / "ours" / "tokenizer.model"))
    translator = ctranslate2.Translator(
        str(folder / "peer"), compute_type="float32", inter_threads=workers, intra_threads=threads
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


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, cores = Path(name), os.cpu_count() or 1
        trained = news_like.untrained_model(folder / "ours", "base")
        # An end token that can never be written makes every output as long as the peer's.
        tokenizer = trained.tokenizer
        endless = dataclasses.replace(
            tokenizer, banned_ids=(*tokenizer.banned_ids, tokenizer.end_id)
        )
        for file, content in endless.to_files().items():
            (folder / "ours" / file).write_bytes(content)
        ctranslate2_model.convert(trained, folder / "peer")
        texts = news_like.sentences(tokenizer, SENTENCES, TOKENS)
        peers = {
            f"CTranslate2, {workers} x {threads} threads, batch {batch}": functools.partial(
                peer, folder, texts, workers, threads, batch
            )
            for workers, threads, batch in ((cores, 1, 32), (cores, 1, 64), (1, cores, 64))
        }
        title = f"Decoding base with {tokenizer.vocab_size:,} pieces: output tokens a second"
        race(title, functools.partial(ours, folder, texts), peers, rounds=3)


if __name__ == "__main__":
    main()
