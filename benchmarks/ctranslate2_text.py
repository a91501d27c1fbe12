"""CTranslate2 from text to text. As a script it translates standard input: FOLDER

FOLDER has our model as `ours`, for its tokenizer, and the peer's under the name of its precision.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

import sentencepiece


def convert_pretrained(name: str, folder: Path) -> None:
    import ctranslate2

    for precision in ("int8", "float32"):
        converter = ctranslate2.converters.TransformersConverter(name)
        converter.convert(str(folder / precision), quantization=precision, force=True)


def pieces(folder: Path) -> sentencepiece.SentencePieceProcessor:
    return sentencepiece.SentencePieceProcessor(str(folder / "ours/tokenizer.model"))


def translator(
    folder: Path, precision: str, workers: int, threads: int, batch: int, **search: float
) -> Callable[[list[str]], list[str]]:
    # Its converters import these if they are installed, which would slow its start.
    sys.modules.update(dict.fromkeys(("torch", "transformers", "huggingface_hub")))
    import ctranslate2

    side, search = pieces(folder), {"beam_size": 4, **search}
    prefix = json.loads((folder / "ours/tokenizer.json").read_bytes())["source_prefix"]
    adds_end = json.loads((folder / precision / "config.json").read_bytes())["add_source_eos"]
    model = ctranslate2.Translator(
        str(folder / precision),
        compute_type=precision,
        inter_threads=workers,
        intra_threads=threads,
    )

    def translate(texts: list[str]) -> list[str]:
        rows = side.encode([prefix + text for text in texts], out_type=str)
        sources = rows if adds_end else [[*row, "</s>"] for row in rows]
        results = model.translate_batch(sources, max_batch_size=batch, **search)
        return side.decode([side.piece_to_id(result.hypotheses[0]) for result in results])

    return translate


if __name__ == "__main__":
    print(*translator(Path(sys.argv[1]), "int8", 1, os.cpu_count() or 1, 1)([input()]))
