"""This checkout against an earlier commit: python -m benchmarks.release COMMIT MODEL_DIR TEXT

MODEL_DIR must be one that COMMIT opens. It compares float32 translations and scores of the first
1,000 lines of TEXT, the weights after 50 steps of `tiny` on Multi30k without placeholder tokens,
and the command's speed.
"""

import json
import operator
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.race import corpora, processor
from t2t_keras.data.readers.lines import read_lines

ROOT = Path(__file__).parent.parent
_ROUNDS = 3


def check_out(commit: str, folder: Path) -> Path:
    """`folder`, from which Python then imports that commit's package."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], capture_output=True)
    if archive.returncode:
        raise RuntimeError(f"this clone lacks commit {commit}; run `git fetch --unshallow`")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    os.rename(folder / "configs", folder / "t2t_keras/configs")
    return folder


def run(tree: Path, command: str, *flags: str, lines: str = "") -> tuple[str, float]:
    """What the command of that tree prints, and its seconds."""
    arguments, started = (
        [sys.executable, "-m", f"t2t_keras.bin.{command}", *flags],
        time.monotonic(),
    )
    done = subprocess.run(
        arguments, cwd=tree, input=lines, capture_output=True, text=True, check=True
    )
    return done.stdout, time.monotonic() - started


def compare_translations(trees: list[Path], model: str, lines: list[str]) -> None:
    flags = f"--model={model}", "--precision=float32", "--n_best=1"
    printed = (run(tree, "translate", *flags, lines="".join(lines))[0] for tree in trees)
    old, new = ([json.loads(line)[0] for line in each.splitlines()] for each in printed)
    for field in ("translation", "score"):
        same = sum(one[field] == other[field] for one, other in zip(old, new, strict=True))
        print(f"The same {field} on {same:,} of {len(lines):,} lines", flush=True)


def compare_training(trees: list[Path], folder: Path) -> None:
    source, target = (corpora().resolve() / f"multi30k/train.{each}.gz" for each in ("en", "de"))
    flags = "--config=tiny", "--steps=50", f"--source={source}", f"--target={target}"
    for number, tree in enumerate(trees):
        schema = (tree / "t2t_keras/config/schema.py").read_text()
        known = (name for name in ("stand_in_share", "augmentation") if f" {name}: " in schema)
        without = [f"--set=training.{name}=0" for name in known]
        run(tree, "train", *flags, *without, f"--model_dir={folder / str(number)}")
    old, new = (np.load(folder / f"{number}/weights.npz") for number in range(2))
    same = sum(np.array_equal(old[name], new[name]) for name in old)
    print(f"After 50 steps, {same} of {len(old)} weights are the same to the bit", flush=True)


def compare_speed(trees: list[Path], model: str, lines: list[str]) -> None:
    def seconds(text: str) -> list[float]:
        return [run(tree, "translate", f"--model={model}", lines=text)[1] for tree in trees]

    seconds(lines[0])  # So that any conversion is cached.
    print(f"This checkout's time over the commit's, on {processor()}")
    for some in (lines[:1], lines[:300]):
        ratios = [operator.truediv(*seconds("".join(some))[::-1]) for _ in range(_ROUNDS)]
        spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"  {len(some)} line(s): {statistics.median(ratios):.2f} ({spread})", flush=True)


def main(commit: str, model: str, text: str, folder: Path) -> None:
    trees, model = [check_out(commit, folder), ROOT], os.path.abspath(model)
    lines = [f"{line}\n" for line in read_lines(text)][:1000]
    compare_translations(trees, model, lines)
    compare_training(trees, folder)
    compare_speed(trees, model, lines)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(*sys.argv[1:4], Path(name))
