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


class Side:
    """One language's pieces. An imported Marian model has its own id for each."""

    def __init__(self, folder: Path, spec: dict) -> None:
        if spec.get("kind") == "byte_pairs":
            raise ValueError("this example lacks BART's byte-level BPE; use t2t_keras.load")
        self.pieces = sentencepiece.SentencePieceProcessor(str(folder / spec["model"]))
        self.ids = spec["id_map"] or range(len(self.pieces))
        self.piece_of_id = {token: piece for piece, token in reversed(list(enumerate(self.ids)))}

    def encode(self, text: str) -> list[int]:
        return [self.ids[piece] for piece in self.pieces.encode(text)]

    def decode(self, ids: list[int]) -> str:  # The end token decodes to nothing.
        return self.pieces.decode([self.piece_of_id[n] for n in ids if n in self.piece_of_id])


class Translator:
    def __init__(self, folder: Path) -> None:
        self.manifest = json.loads((folder / "model.json").read_bytes())
        tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
        self.source, self.target = (Side(folder, tokenizer[side]) for side in ("source", "target"))
        languages = self.manifest["languages"]
        self.languages, sources = languages["targets"], languages["sources"]
        # A model such as NLLB also needs a tag for the source language.
        source = next(iter(sources)) if len(sources) == 1 else languages["default"][0]
        self.source_tag = sources.get(source, [])
        if any(sources.values()) and not self.source_tag:
            raise ValueError("the model needs its source language; export it with --source_lang")
        interpreter = Interpreter(str(folder / "model.tflite"), num_threads=1)
        self.search = interpreter.get_signature_runner("translate")

    def translate(self, sentence: str) -> str:
        text = " ".join(unicodedata.normalize("NFC", sentence).split())
        prefix, (tag, _, rest) = self.manifest["prefix_ids"], text.partition("<<")
        if tag.startswith(">>") and tag[2:] in self.languages:
            prefix, text = self.languages[tag[2:]] + self.source_tag or prefix, rest.lstrip()
        elif not prefix and self.languages and all(self.languages.values()):
            raise ValueError(f"begin the text with >>CODE<<, for one of {' '.join(self.languages)}")
        if not any(map(str.isalnum, text)):
            return text
        ids = [*prefix, *self.source.encode(text), self.manifest["end_id"]]
        if len(ids) > self.manifest["max_source_length"]:
            raise ValueError(f"a sentence of {len(ids)} tokens is too long; send it in parts")
        target_ids = self.search(source_ids=np.array([ids], np.int32))["target_ids"][0]
        return self.target.decode(target_ids.tolist())


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        print(*map(Translator(Path(sys.argv[1])).translate, sys.argv[2:]), sep="\n")
    except (OSError, ValueError) as error:
        sys.exit(f"error: {error}")
