"""T5 in CTranslate2, from text to text. As a script it translates standard input: FOLDER"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import sentencepiece

PREFIX = "translate English to German: "


def convert(name: str, folder: Path) -> None:
    import ctranslate2

    for precision in ("int8", "float32"):
        converter = ctranslate2.converters.TransformersConverter(name)
        converter.convert(str(folder / precision), quantization=precision, force=True)


def pieces(folder: Path) -> sentencepiece.SentencePieceProcessor:
    return sentencepiece.SentencePieceProcessor(str(folder / "ours/tokenizer.model"))


def translator(
    folder: Path, precision: str, workers: int, threads: int, batch: int
) -> Callable[[list[str]], list[str]]:
    # Its converters import these if they are installed, which would slow its start.
    sys.modules.update(dict.fromkeys(("torch", "transformers", "huggingface_hub")))
    import ctranslate2

    side = pieces(folder)
    model = ctranslate2.Translator(
        str(folder / precision),
        compute_type=precision,
        inter_threads=workers,
        intra_threads=threads,
    )

    def translate(texts: list[str]) -> list[str]:
        sources = [[*row, "</s>"] for row in side.encode([PREFIX + t for t in texts], out_type=str)]
        results = model.translate_batch(sources, beam_size=4, max_batch_size=batch)
        return side.decode([side.piece_to_id(result.hypotheses[0]) for result in results])

    return translate


if __name__ == "__main__":
    print(*translator(Path(sys.argv[1]), "int8", 1, os.cpu_count() or 1, 1)([input()]))
