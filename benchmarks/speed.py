"""Translating with t5-small against CTranslate2: python -m benchmarks.speed FOLDER [N]

Both have the same weights and beam 4, and are timed from text to text on newstest2014. The peer's
settings are first chosen on newstest2012. Ours are the defaults. FOLDER keeps the models, each
contender's translations and a plot. With N, it takes one line in N, for a quicker and rougher run.
"""

import functools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import t2t_keras
from benchmarks import ctranslate2_t5
from benchmarks.race import Contender, corpora, matrix_ceiling, race
from t2t_keras.backends.process import cores
from t2t_keras.data.lines import read_lines

NAME, PREFIX, ROUNDS = "google-t5/t5-small", ctranslate2_t5.PREFIX, 3
# Multiplications for each token: in the encoder and the memory's projections; in one beam's step.
_SOURCE_PRODUCTS, _TARGET_PRODUCTS = 22.0e6, 38.5e6

Translate = Callable[[list[str]], list[str]]


class Row(NamedTuple):
    title: str
    ours: Callable[[], Translate]
    peer: tuple[str, int, int, int]  # Precision, workers, threads and batch size.
    every: int  # It takes one line in this many.
    alone: bool = False


def ours(model: Path, **options: Any) -> Translate:
    return functools.partial(t2t_keras.load(model, **options).translate, split_sentences=False)


def news(year: int, language: str) -> list[str]:
    return list(read_lines(str(corpora() / f"newstest{year}/newstest{year}.{language}")))


def contender(load: Callable[[], Translate], texts: list[str], alone: bool, log: Path) -> Any:
    """Each round takes the next third of `texts`, and logs each call."""
    translate, parts = load(), iter(texts[start::ROUNDS] for start in range(ROUNDS))
    translate(["A dog runs."] * (1 if alone else 16))
    log.write_text("")

    def one_round() -> float:
        part = next(parts)
        with log.open("a") as file:
            for batch in [[text] for text in part] if alone else [part]:
                started = time.perf_counter()
                print(
                    json.dumps([batch, translate(batch), time.perf_counter() - started]), file=file
                )
        return len(part)

    return one_round


def batch_settings(*sizes: int) -> list[tuple[int, int, int]]:
    return [(cores(), 1, size) for size in sizes] + [(1, cores(), sizes[1])]


def best_peer(
    folder: Path, precision: str, tried: list[tuple[int, int, int]], every: int, alone: bool = False
) -> tuple[str, int, int, int]:
    """The peer's fastest settings among `tried`, each of which is workers, threads and batch."""
    texts, rates = news(2012, "en")[::every], {}
    for settings in [(precision, *each) for each in tried]:
        load = functools.partial(ctranslate2_t5.translator, folder, *settings)
        peer = functools.partial(
            contender, load, np.repeat(texts, ROUNDS).tolist(), alone, folder / "log"
        )
        rates[settings] = race("", None, {str(settings): peer}, rounds=1)[str(settings)]
    return max(rates, key=rates.__getitem__)


def run(folder: Path, row: Row, ceiling: float) -> float:
    """Races one row, prints what the race does not, and returns our ratio to the peer."""
    texts, references = (news(2014, language)[:: row.every] for language in ("en", "de"))
    peer = "CTranslate2 {}, {} x {} threads, batch {}".format(*row.peer)
    loads = {
        "t2t-keras": row.ours,
        peer: functools.partial(ctranslate2_t5.translator, folder, *row.peer),
    }
    logs = {name: folder / f"{row.title} ({name.split()[0]}).jsonl" for name in loads}
    entered: dict[str, Contender] = {
        name: functools.partial(contender, load, texts, row.alone, logs[name])
        for name, load in loads.items()
    }
    title = f"{row.title}, {len(texts):,} sentences: sentences a second"
    rates, medians = race(title, entered.pop("t2t-keras"), entered, ROUNDS), []
    pieces = ctranslate2_t5.pieces(folder)
    for name, log in logs.items():
        sources, outputs, seconds = zip(*map(json.loads, log.read_text().splitlines()), strict=True)
        found = {
            k: v for call in zip(sources, outputs, strict=True) for k, v in zip(*call, strict=True)
        }
        lines = [found[text] for text in texts]
        bleu = t2t_keras.evaluate(lines, list(zip(texts, references, strict=True))).bleu
        read, written = (
            sum(len(ids) + 1 for ids in pieces.encode(side))
            for side in ([PREFIX + text for text in texts], lines)
        )
        share = (
            2 * (read * _SOURCE_PRODUCTS + 4 * written * _TARGET_PRODUCTS) / sum(seconds) / ceiling
        )
        medians.append(statistics.median(seconds))
        waits = (
            f", median {medians[-1] * 1e3:.0f} ms, 99th {np.percentile(seconds, 99) * 1e3:.0f} ms"
        )
        print(f"  {name}: BLEU {bleu:.2f}, {share:.0%} of the ceiling{waits * row.alone}")
    print(flush=True)
    return medians[1] / medians[0] if row.alone else rates["t2t-keras"] / rates[peer]


def first_translation(folder: Path) -> float:
    commands = {
        "t2t-keras": [
            Path(sys.executable).with_name("t2t-translate"),
            f"--model={folder / 'ours'}",
        ],
        "CTranslate2": [sys.executable, ctranslate2_t5.__file__, folder],
    }
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(5):
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run(command, input=b"A dog runs.\n", capture_output=True, check=True)
            seconds[name].append(time.perf_counter() - started)
    own, peers = map(statistics.median, seconds.values())
    print(f"From the command to the first translation: {own:.2f} s, and CTranslate2 {peers:.2f} s")
    return peers / own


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
    if not (folder / "served").exists():
        t2t_keras.import_model(NAME, folder / "ours", source_prefix=PREFIX)
        ctranslate2_t5.convert(NAME, folder)
        t2t_keras.export_model(folder / "ours", folder / "served")
    for exact in (False, True):
        t2t_keras.load(folder / "ours", exact=exact)  # So that its conversion is cached.


def main(folder: Path, thinning: int) -> None:
    prepare(folder)
    ceiling = matrix_ceiling()
    int8, float32 = (
        best_peer(folder, "int8", batch_settings(16, 32, 64), 8 * thinning),
        best_peer(folder, "float32", batch_settings(16, 32), 8 * thinning),
    )
    one_worker = [(1, threads, 1) for threads in sorted({1, cores()})]
    single = best_peer(folder, "int8", one_worker, 50 * thinning, alone=True)
    default = functools.partial(ours, folder / "ours")
    rows = [
        Row("In batches", default, int8, every=1),
        Row("One at a time", default, single, every=10, alone=True),
        Row("Exact search", functools.partial(default, exact=True), int8, every=5),
        Row("SavedModel in float32", functools.partial(ours, folder / "served"), float32, every=4),
    ]
    ratios = {
        row.title: run(folder, row._replace(every=row.every * thinning), ceiling) for row in rows
    }
    ratios["First translation"] = first_translation(folder)
    print(*(f"{title:24} {ratio:.2f}" for title, ratio in ratios.items()), sep="\n")
    plot(ratios, folder / "speed.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 1)
