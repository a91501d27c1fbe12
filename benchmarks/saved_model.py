"""Races two commits' SavedModels in one run: python -m benchmarks.saved_model FOLDER COMMIT

Each commit imports and exports t5-small itself, and CTranslate2 runs beside them, in float32.
FOLDER is the `t5` folder of `benchmarks.speed`, or a new one.
"""

import functools
import sys
import tempfile
from pathlib import Path

import t2t_keras
from benchmarks import ctranslate2_text, release, speed
from benchmarks.versus import Versus, ours
from t2t_keras.backends.process import cores


def export_at(commit: str, output: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        tree, model = release.check_out(commit, Path(name)), f"{name}/model"
        flags = f"--pretrained={speed.NAME}", f"--source_prefix={speed.PREFIX}"
        release.run(tree, "import_model", *flags, f"--model_dir={model}")
        release.run(tree, "export", f"--model={model}", f"--output={output.resolve()}")


def main(folder: Path, commit: str) -> None:
    speed.prepare(folder)
    today, earlier = folder / "served", folder / commit
    if not today.exists():
        t2t_keras.export_model(folder / "ours", today)
    if not earlier.exists():
        export_at(commit, earlier)
    contenders = {
        "t2t-keras": functools.partial(ours, today),
        "--noprotect": functools.partial(ours, today, protect=False),
        commit: functools.partial(ours, earlier),
        "CTranslate2": functools.partial(
            ctranslate2_text.translator, folder, "float32", cores(), 1, 32
        ),
    }
    Versus(folder).race("SavedModels", contenders, every=6)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
