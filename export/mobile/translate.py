"""Translates its arguments with a TFLite export. It needs only ai-edge-litert and sentencepiece.

python translate.py EXPORT_FOLDER "A dog runs."
"""

import json
import sys
import unicodedata
from pathlib import Path

import numpy as np
import sentencepiece
from ai_edge_litert.interpreter import Interpreter


class Translator:
    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "model.json").read_bytes())
        self.pieces = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
        interpreter = Interpreter(str(folder / "model.tflite"), num_threads=1)
        self.search = interpreter.get_signature_runner("translate")

    def translate(self, sentence: str) -> str:
        text = " ".join(unicodedata.normalize("NFC", sentence).split())
        if not any(map(str.isalnum, text)):
            return text
        ids = [*self.manifest["prefix_ids"], *self.pieces.encode(text), self.manifest["end_id"]]
        if len(ids) > self.manifest["max_source_length"]:
            raise ValueError(f"a sentence of {len(ids)} tokens is too long; send it in parts")
        target_ids = self.search(source_ids=np.array([ids], np.int32))["target_ids"][0]
        return self.pieces.decode(target_ids.tolist())  # The end token decodes to nothing.


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        print(*map(Translator(Path(sys.argv[1])).translate, sys.argv[2:]), sep="\n")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
