"""Training at the paper's scale, on made-up news: python -m benchmarks.scale corpus|step

corpus  The time to the first step, and peak memory, for 4.5 million pairs and for a tenth of them.
step    One real step of `base` and of `big`, with 25,000 tokens a side.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks import news_like
from benchmarks.processes import measure
from benchmarks.race import processor


def corpus(folder: Path) -> None:
    peaks = []
    for pairs in (450_000, 4_500_000):
        source, target = news_like.write(folder, pairs)
        flags = [
            "--config=tiny",
            "--set=training.augmentation=0",
            f"--model_dir={folder / str(pairs)}",
        ]
        flags += [f"--source={source}", f"--target={target}"]
        first = measure("t2t-train", *flags, until="step ", stop_at="step 1 ")
        restart = measure("t2t-train", *flags, until="step ", stop_at="step 100 ")
        peaks.append(max(first.peak_mb, restart.peak_mb))
        print(
            f"{pairs:,} pairs: first step after {first.seconds:.0f} s, a restart's after "
            f"{restart.seconds:.0f} s; peak memory over 100 steps {peaks[-1]:,.0f} MB",
            flush=True,
        )
    print(f"memory ratio: {peaks[1] / peaks[0]:.2f}")


def step(folder: Path) -> None:
    (source, target), valid = news_like.write(folder, 20_000), news_like.write(folder, 2)
    for preset in ("base", "big"):
        flags = [f"--config={preset}", f"--model_dir={folder / preset}", "--steps=1"]
        flags += [f"--source={source}", f"--target={target}"]
        flags += [f"--valid_source={valid[0]}", f"--valid_target={valid[1]}"]
        cost = measure("t2t-train", *flags)
        print(
            f"{preset}: {cost.seconds:.0f} s in all, peak memory {cost.peak_mb:,.0f} MB", flush=True
        )


if __name__ == "__main__":
    if sys.argv[1:] not in (["corpus"], ["step"]):
        sys.exit(__doc__)
    print(processor(), flush=True)
    with tempfile.TemporaryDirectory() as name:
        {"corpus": corpus, "step": step}[sys.argv[1]](Path(name))
