"""The `base` shape as int8 TFLite, on one thread: python -m benchmarks.mobile

It races the example under export/mobile, which imports no TensorFlow, with CTranslate2 in int8:
one sentence at a time, beam 4, 28 tokens in and 28 out.
"""

import dataclasses
import functools
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import sentencepiece

import t2t_keras
from benchmarks import news_like
from benchmarks.race import race

TOKENS = 28
_EXAMPLE = Path(__file__).parent.parent / "export/mobile/translate.py"


def ours(folder: Path, texts: list[str]) -> Callable[[], float]:
    sys.modules["tensorflow"] = None  # Importing it now fails.
    translate = runpy.run_path(str(_EXAMPLE))["Translator"](folder).translate
    translate(texts[0])
    return lambda: TOKENS * len(list(map(translate, texts)))


def peer(folder: Path, texts: list[str]) -> Callable[[], float]:
    import ctranslate2

    pieces = sentencepiece.SentencePieceProcessor(str(folder / "ours" / "tokenizer.model"))
    translator = ctranslate2.Translator(str(folder / "peer"), compute_type="int8", intra_threads=1)
    lengths = dict.fromkeys(("min_decoding_length", "max_decoding_length"), TOKENS)

    def translate(text: str) -> str:
        [result] = translator.translate_batch([pieces.encode(text, str)], beam_size=4, **lengths)
        return pieces.decode(result.hypotheses[0])

    translate(texts[0])
    return lambda: TOKENS * len(list(map(translate, texts)))


def prepare(folder: Path, sentences: int) -> list[str]:
    """Writes the model as `ours` and as `peer`, and returns the texts to translate."""
    trained = news_like.untrained_model(folder / "ours", "base")
    from t2t_keras.models.directory import (
        ModelDirectory,  # Not at the top: peers need no TensorFlow.
    )

    t2t_keras.export_model(folder / "ours", folder / "peer", format="ctranslate2")
    # With the end token banned and no extra length, every output is as long as its source.
    directory, tokenizer = ModelDirectory(folder / "ours"), trained.tokenizer
    banned = (*tokenizer.banned_ids, tokenizer.end_id)
    directory.write_tokenizer(dataclasses.replace(tokenizer, banned_ids=banned))
    directory.write_config(t2t_keras.load_config(trained.config, {"decoding.extra_length": 0}))
    return news_like.sentences(tokenizer, sentences, TOKENS)


def main(folder: Path) -> None:
    texts = prepare(folder, sentences=10)
    path = t2t_keras.export_model(
        folder / "ours", folder / "lite", format="tflite", precision="int8"
    )
    print(f"model.tflite: {Path(path).stat().st_size / 1e6:.1f} MB")
    title = f"One sentence at a time: output tokens a second, {TOKENS} to a sentence"
    race(
        title,
        functools.partial(ours, folder / "lite", texts),
        {"CTranslate2, int8": functools.partial(peer, folder, texts)},
        rounds=3,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
