"""One race of a translator of ours with CTranslate2, from text to text."""

import dataclasses
import functools
import json
import logging
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import t2t_keras
from benchmarks import ctranslate2_text
from benchmarks.race import corpora, race
from t2t_keras.backends.process import cores
from t2t_keras.data.readers.lines import read_lines

ROUNDS = 3
Translate = Callable[[list[str]], list[str]]


class Row(NamedTuple):
    """Holds our ratio to the peer, and other figures as (ours, the peer's)."""

    ratio: float
    speeds: str
    bleu: Sequence[float] = ()
    peak_mb: Sequence[float] = ()


class Figures(NamedTuple):
    """Holds what one contender measured in a race."""

    rate: float  # Sentences a second.
    wait: float  # The median seconds of a call.
    bleu: float
    peak_mb: float


def ours(model: Path, exact: bool = False, **search: Any) -> Translate:
    translator = t2t_keras.load(model, exact=exact)
    logging.getLogger("t2t_keras").setLevel(logging.ERROR)  # Review warnings would bury the table.
    return functools.partial(translator.translate, split_sentences=False, **search)


def lines(name: str, language: str) -> list[str]:
    return list(read_lines(str(next(corpora().glob(f"{name}.{language}*")))))


@dataclasses.dataclass(frozen=True)
class Versus:
    folder: Path  # As `ctranslate2_text` takes it. It gets each contender's translations too.
    tuning: str = "newstest2012/newstest2012"  # The peer's settings are chosen on this.
    test: str = "newstest2014/newstest2014"
    thinning: int = 1

    def best_peer(
        self, precision: str, sizes: tuple[int, ...], every: int, **search: float
    ) -> functools.partial[Translate]:
        """With its fastest workers, threads and batch among `sizes`. (1,) is a sentence alone."""
        alone, texts = sizes == (1,), lines(self.tuning, "en")[:: every * self.thinning]
        tried = [(1 if alone else cores(), 1, size) for size in sizes]
        rates = {}
        for settings in dict.fromkeys([*tried, (1, cores(), sizes[len(sizes) // 2])]):
            load = functools.partial(
                ctranslate2_text.translator, self.folder, precision, *settings, **search
            )
            whole = np.repeat(texts, ROUNDS).tolist()
            peer = functools.partial(_contender, load, whole, alone, self.folder / "log")
            rates[load] = race("", None, {str(settings): peer}, rounds=1)[str(settings)]
        return max(rates, key=rates.__getitem__)

    def __call__(
        self,
        title: str,
        own: Callable[[], Translate],
        peer: functools.partial[Translate],
        every: int = 1,
    ) -> Row:
        """Races `own` against `peer`, and returns their row of the table."""
        other = "CTranslate2 {}, {} x {} threads, batch {}".format(*peer.args[1:])
        alone = peer.args[-1] == 1
        rates, waits, bleus, peaks = zip(
            *self.race(title, {"t2t-keras": own, other: peer}, every, alone), strict=True
        )
        if alone:
            speeds = ", ".join(f"{x * 1e3:.1f} ms" for x in waits)
            return Row(waits[1] / waits[0], speeds, bleus, peaks)
        return Row(rates[0] / rates[1], ", ".join(f"{x:,.1f}/s" for x in rates), bleus, peaks)

    def race(
        self,
        title: str,
        loaders: Mapping[str, Callable[[], Translate]],
        every: int = 1,
        alone: bool = False,
    ) -> list[Figures]:
        """Races the loaders' translators on one line in `every`. The first is `t2t-keras`."""
        texts, references = (lines(self.test, x)[:: every * self.thinning] for x in ("en", "de"))
        logs = {name: self.folder / f"{title} ({name.split()[0]}).jsonl" for name in loaders}
        others = {
            name: functools.partial(_contender, load, texts, alone, logs[name])
            for name, load in loaders.items()
        }
        heading = f"{title}, {len(texts):,} sentences: sentences a second"
        figures, peaks = [], {}
        rates = race(heading, others.pop("t2t-keras"), others, ROUNDS, peaks)
        for name, log in logs.items():
            calls = list(map(json.loads, log.read_text().splitlines()))
            found = {k: v for batch, made, _ in calls for k, v in zip(batch, made, strict=True)}
            pairs = list(zip(texts, references, strict=True))
            bleu = t2t_keras.evaluate([found[text] for text in texts], pairs).bleu
            median, worst = np.percentile([seconds for *_, seconds in calls], [50, 99])
            figures.append(Figures(rates[name], median, bleu, peaks[name]))
            waits = f", median {median * 1e3:.1f} ms, 99th {worst * 1e3:.1f}"
            print(f"  {name}: BLEU {bleu:.2f}{waits * alone}")
        print(flush=True)
        return figures

    def first_translation(self) -> Row:
        command = Path(sys.executable).with_name("t2t-translate")
        commands = (
            [command, f"--model={self.folder / 'ours'}"],
            [sys.executable, ctranslate2_text.__file__, self.folder],
        )
        rounds = [list(map(_seconds, commands)) for _ in range(9)]
        own, peers = map(statistics.median, zip(*rounds, strict=True))
        print(
            f"From the command to the first translation: {own:.2f} s, and CTranslate2 {peers:.2f} s"
        )
        return Row(peers / own, f"{own:.2f} s, {peers:.2f} s")


def _seconds(command: list[Any]) -> float:
    started = time.perf_counter()
    subprocess.run(command, input=b"A dog runs.\n", capture_output=True, check=True)
    return time.perf_counter() - started


def _contender(load: Callable[[], Translate], texts: list[str], alone: bool, log: Path) -> Any:
    """Each round takes the next third of `texts`, and logs each call."""
    translate, parts = load(), iter(texts[start::ROUNDS] for start in range(ROUNDS))
    translate(["A dog runs."] * (1 if alone else 16))
    log.write_text("")

    def one_round() -> float:
        part = next(parts)
        with log.open("a") as file:
            for batch in [[text] for text in part] if alone else [part]:
                started = time.perf_counter()
                call = [batch, translate(batch), time.perf_counter() - started]
                print(json.dumps(call), file=file)
        return len(part)

    return one_round
