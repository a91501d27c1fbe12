"""Every race with CTranslate2, as one table: python -m benchmarks.speed FOLDER [N] [PART...]

Both sides have the same weights, and are timed from text to text. The peer's settings are first
chosen on other lines than are timed. Ours are the defaults. FOLDER keeps the models, each
contender's translations and a plot. With N, t5-small takes one line of newstest2014 in N. The parts
are t5, tiny, gpt2 and server.
"""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path

import t2t_keras
from benchmarks import ctranslate2_text, gpt2, multilingual, server
from benchmarks.race import corpora, processor
from benchmarks.versus import Row, Versus, ours

NAME, PREFIX = "google-t5/t5-small", "translate English to German: "


def plot(ratios: dict[str, float], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6.5, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Our speed over CTranslate2's")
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


def t5_rows(folder: Path, thinning: int) -> Iterator[tuple[str, Row]]:
    prepare(folder)
    if not (folder / "served").exists():
        t2t_keras.export_model(folder / "ours", folder / "served")
    for exact in (False, True):
        t2t_keras.load(folder / "ours", exact=exact)  # So that its conversion is cached.
    versus, default = Versus(folder, thinning=thinning), functools.partial(ours, folder / "ours")
    int8 = versus.best_peer("int8", (16, 32, 64), every=8)
    rows = {
        "batches": (default, int8, 1),
        "one sentence": (default, versus.best_peer("int8", (1,), every=50), 10),
        "greedy": (
            functools.partial(default, beam_size=1),
            versus.best_peer("int8", (32, 64, 128), every=4, beam_size=1),
            1,
        ),
        "exact search": (functools.partial(default, exact=True), int8, 3),
        "SavedModel in float32": (
            functools.partial(ours, folder / "served"),
            versus.best_peer("float32", (16, 32), every=8),
            3,
        ),
    }
    yield from ((f"t5-small, {title}", versus(title, *row)) for title, row in rows.items())
    yield "t5-small, start-up", versus.first_translation()


def tiny_rows(folder: Path, _: int) -> Iterator[tuple[str, Row]]:
    if not (folder / "ours").exists():
        data = (multilingual.corpus(split, "en", "de") for split in ("train", "val"))
        t2t_keras.train("tiny", folder / "ours", *data)
    if not (folder / "int8").exists():
        t2t_keras.export_model(
            folder / "ours", folder / "int8", format="ctranslate2", precision="int8"
        )
    t2t_keras.load(folder / "ours")
    versus = Versus(folder, "multi30k/val", "multi30k/test_2016_flickr")
    default = functools.partial(ours, folder / "ours")
    rows = {
        "batches": (default, versus.best_peer("int8", (16, 32, 64), 1)),
        "one sentence": (default, versus.best_peer("int8", (1,), 4)),
        "greedy": (
            functools.partial(default, beam_size=1),
            versus.best_peer("int8", (32, 64, 128), 1, beam_size=1),
        ),
    }
    yield from ((f"tiny, {title}", versus(title, *row)) for title, row in rows.items())
    yield "tiny, start-up", versus.first_translation()


def gpt2_rows(folder: Path, _: int) -> Iterator[tuple[str, Row]]:
    gpt2.prepare(folder)
    yield "GPT-2, default settings", gpt2.row(folder, "auto", "int8")


def server_rows(folder: Path, _: int) -> Iterator[tuple[str, Row]]:
    prepare(t5 := folder.with_name("t5"))
    text = str(corpora() / "multi30k/train.en.gz")
    yield "The server, over our command", server.throughput(str(t5 / "ours"), text, 4500)


PARTS = {"t5": t5_rows, "tiny": tiny_rows, "gpt2": gpt2_rows, "server": server_rows}


def main(folder: Path, thinning: int, parts: list[str]) -> None:
    rows = dict(row for part in parts for row in PARTS[part](folder / part, thinning))
    print(f"\n{processor()}\n| Work | Ratio | Speeds | BLEU | Peak MB |")
    for title, (ratio, speeds, bleu, peaks) in rows.items():
        pairs = ", ".join(f"{x:.2f}" for x in bleu), ", ".join(f"{x:,.0f}" for x in peaks)
        print(f"| {title} | {ratio:.2f} | {speeds} | {' | '.join(pairs)} |")
    plot({title: row.ratio for title, row in rows.items()}, folder / "speed.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1, sys.argv[3:] or list(PARTS))
