"""Translating with t5-small against CTranslate2: python -m benchmarks.speed FOLDER [N]

Both have the same weights and beam 4, and are timed from text to text on newstest2014. The peer's
settings are first chosen on newstest2012. Ours are the defaults. FOLDER keeps the models, each
contender's translations and a plot. With N, it takes one line in N, for a quicker and rougher run.
"""

import functools
import sys
from pathlib import Path

import t2t_keras
from benchmarks import ctranslate2_text
from benchmarks.versus import Versus, ours

NAME, PREFIX = "google-t5/t5-small", "translate English to German: "


def plot(ratios: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.5, 2.4), layout="constrained")
    axes = figure.add_subplot(xlabel="t5-small: our speed over CTranslate2's")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.2f", padding=3)
    axes.axvline(1, color="black", linewidth=1)
    axes.invert_yaxis()
    axes.margins(x=0.12)
    figure.savefig(path, dpi=100)


def prepare(folder: Path) -> None:
    if not (folder / "ours").exists():
        t2t_keras.import_model(NAME, folder / "ours", source_prefix=PREFIX)
    if not (folder / "float32").exists():
        ctranslate2_text.convert_pretrained(NAME, folder)


def main(folder: Path, thinning: int) -> None:
    prepare(folder)
    if not (folder / "served").exists():
        t2t_keras.export_model(folder / "ours", folder / "served")
    for exact in (False, True):
        t2t_keras.load(folder / "ours", exact=exact)  # So that its conversion is cached.
    versus, default = Versus(folder, thinning=thinning), functools.partial(ours, folder / "ours")
    int8 = versus.best_peer("int8", (16, 32, 64), every=8)
    rows = {
        "In batches": (default, int8, 1),
        "One at a time": (default, versus.best_peer("int8", (1,), every=50), 10),
        "Exact search": (functools.partial(default, exact=True), int8, 5),
        "Greedy": (
            functools.partial(default, beam_size=1, length_penalty=0),
            versus.best_peer("int8", (32, 64, 128), every=4, beam_size=1),
            1,
        ),
        "SavedModel in float32": (
            functools.partial(ours, folder / "served"),
            versus.best_peer("float32", (16, 32), every=8),
            4,
        ),
    }
    ratios = {title: versus(title, *row) for title, row in rows.items()}
    ratios["First translation"] = versus.first_translation()
    print(*(f"{title:24} {ratio:.2f}" for title, ratio in ratios.items()), sep="\n")
    plot(ratios, folder / "speed.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
