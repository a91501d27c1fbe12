"""The `base` shape as int8 TFLite, on one thread: python -m benchmarks.mobile

It races the example under export/mobile, which imports no TensorFlow, with CTranslate2 in int8:
one sentence at a time, beam 4, 28 tokens in and 28 out.
"""

import functools
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import t2t_keras
from benchmarks import decoding
from benchmarks.race import race

_EXAMPLE = Path(__file__).parent.parent / "export/mobile/translate.py"


def ours(folder: Path, texts: list[str]) -> Callable[[], float]:
    sys.modules["tensorflow"] = None  # Importing it now fails.
    translate = runpy.run_path(str(_EXAMPLE))["Translator"](folder).translate
    translate(texts[0])
    return lambda: decoding.TOKENS * len(list(map(translate, texts)))


def main(folder: Path) -> None:
    texts = decoding.prepare(folder, sentences=10)
    path = t2t_keras.export_model(
        folder / "ours", folder / "lite", format="tflite", precision="int8"
    )
    print(f"model.tflite: {Path(path).stat().st_size / 1e6:.1f} MB")
    peer = functools.partial(decoding.peer, folder, texts, 1, 1, 1, "int8")
    title = f"One sentence at a time: output tokens a second, {decoding.TOKENS} to a sentence"
    race(
        title,
        functools.partial(ours, folder / "lite", texts),
        {"CTranslate2, int8": peer},
        rounds=3,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
