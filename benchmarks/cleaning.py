"""Measures corpus cleaning: python -m benchmarks.cleaning FOLDER [PART...]

The parts are paracrawl, mix, clean, messages, speed, repeats, scale and training. The last two take
long, so they run only when they are named. Write scale=300000 for fewer than 5 million pairs.
"""

import collections
import contextlib
import logging
import random
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import psutil

import t2t_keras
from benchmarks.race import corpora
from t2t_keras import Corpus
from t2t_keras.cleaning.duplicates import HASHES_PER_PAIR, hash_pairs, reject_repeats
from t2t_keras.cleaning.judge import Judge, Verdicts
from t2t_keras.console import log
from t2t_keras.data.corpus import Pair, read_pairs
from t2t_keras.data.readers.lines import read_lines
from t2t_keras.text.directions import Direction

KINDS = ("misaligned", "copied", "French", "truncated")
EN_DE = {"source_lang": "en", "target_lang": "de"}


def multi30k(language: str, split: str = "train") -> list[str]:
    lines = read_lines(str(corpora() / f"multi30k/{split}.{language}.gz"))
    return [" ".join(line.split()) for line in lines]


def noisy_mix(
    sources: Sequence[str], targets: Sequence[str], french: Sequence[str]
) -> list[tuple[str, str, str]]:
    """Returns the good pairs, shuffled with as many bad ones, each with its kind."""
    draw = random.Random(1)
    rows = [(*pair, "good") for pair in zip(sources, targets, strict=True)]
    order = draw.sample(range(len(sources)), len(sources))
    for number, row in enumerate(order):
        words, kind = targets[row].split(), number % len(KINDS)
        cut = " ".join(words[: max(1, int(len(words) * draw.uniform(1 / 3, 2 / 3)))])
        bad = targets[order[number - 1]], sources[row], french[row], cut
        rows.append((sources[row], bad[kind], KINDS[kind]))
    draw.shuffle(rows)
    return rows


def cleaned(folder: Path, pairs: Sequence[Pair], **options: str) -> tuple[list[Pair], np.ndarray]:
    """Returns the kept pairs, and the scores of all."""
    t2t_keras.clean(pairs, folder / "kept.tsv", scores=folder / "scores.txt", **options)
    kept = Corpus(path=folder / "kept.tsv", format="tsv", header=False)
    return list(read_pairs(kept)), np.loadtxt(folder / "scores.txt")


def auc(good: np.ndarray, bad: np.ndarray) -> float:
    return float((good[:, None] > bad).mean() + (good[:, None] == bad).mean() / 2)


def paracrawl(folder: Path) -> None:
    rows = [x.split("\t") for x in read_lines(str(corpora() / "paracrawl/judged.en-de.tsv.gz"))]
    sources, targets, bicleaner, judgements = zip(*rows, strict=True)
    _, scores = cleaned(folder, list(zip(sources, targets, strict=True)), **EN_DE)
    good, bad = np.isin(judgements, ["V", "F"]), np.isin(judgements, ["A", "L"])
    for name, own in {"t2t-clean": scores, "Bicleaner": np.array(bicleaner, float)}.items():
        print(f"ParaCrawl, {name}: AUC {auc(own[good], own[bad]):.3f}")
    kept = scores >= 0
    print(f"  Keeps {kept[good].mean():.1%} of V and F, and {kept[bad].mean():.1%} of A and L")


def mix(folder: Path) -> tuple[list[Pair], list[Pair]]:
    rows = noisy_mix(*map(multi30k, ("en", "de", "fr")))
    pairs = [(source, target) for source, target, _ in rows]
    kept, _ = cleaned(folder, pairs, **EN_DE)
    kind_of = {(source, target): kind for source, target, kind in rows}
    given = collections.Counter(kind for *_, kind in rows)
    left = collections.Counter(kind_of[pair] for pair in kept)
    bad = 1 - (left.total() - left["good"]) / (given.total() - given["good"])
    print(f"The mix: keeps {left['good'] / given['good']:.1%} of good, removes {bad:.1%} of bad")
    print(" ", ", ".join(f"{kind} {1 - left[kind] / given[kind]:.1%}" for kind in KINDS))
    return pairs, kept


def clean(folder: Path) -> None:
    given = {
        ("Multi30k", "de"): list(zip(multi30k("en"), multi30k("de"), strict=True)),
        ("Tatoeba", "zh"): list(read_pairs(Corpus(path=corpora() / "tatoeba/cmn.txt"))),
    }
    for (name, language), pairs in given.items():
        kept, _ = cleaned(folder, pairs, source_lang="en", target_lang=language)
        print(f"{name} loses {1 - len(kept) / len(set(pairs)):.2%} of its distinct pairs")


def messages(folder: Path) -> None:
    pairs = list(zip(multi30k("en", "val"), multi30k("de", "val"), strict=True))
    for name, options in {
        "An empty result": {**EN_DE, "exclude": pairs},
        "No language's code": {**EN_DE, "target_lang": "german"},
        "Another language's code": {**EN_DE, "target_lang": "nl"},
        "Swapped sides": {"source_lang": "de", "target_lang": "en"},
    }.items():
        try:
            cleaned(folder, pairs, **options)
            print(f"{name}: no message")
        except t2t_keras.UserError as error:
            print(f"{name}: {error}")


def speed(folder: Path) -> None:
    """Times the judging on one core, with the rules alone and then with the score too."""
    news = [
        list(read_lines(str(corpora() / f"newstest2012/newstest2012.{x}"))) for x in ("en", "de")
    ]
    captions = multi30k("en")[:6000], multi30k("de")[:6000]
    for name, sides in {"Multi30k": captions, "newstest2012": news}.items():
        pairs = list(zip(*sides, strict=True))
        judge = Judge(pairs, Direction("en", "de"))
        for stage in ("the rules", "the rules and the score"):
            started = time.process_time()
            judge(pairs), hash_pairs(pairs)
            rate = len(pairs) / (time.process_time() - started)
            print(f"{name}, {stage}: {rate:,.0f} pairs for each CPU second")
            if not judge.scorer:
                judge.learn_matching(pairs, 4_000_000)


def scale(folder: Path, count: int = 5_000_000) -> None:
    """Cleans `count` pairs, each a caption of the mix with a made-up name, on two cores."""
    rows, draw = noisy_mix(*map(multi30k, ("en", "de", "fr"))), random.Random(0)
    with (folder / "large.tsv").open("w", encoding="utf-8") as file:
        for number in range(count):
            (source, target, _), name = rows[number % len(rows)], draw.choices("aeiklmnorstu", k=7)
            file.write("{0}: {1}\t{0}: {2}\n".format("".join(name).title(), source, target))
    flags = {**EN_DE, "corpus": folder / "large.tsv", "output": folder / "kept.tsv", "threads": 2}
    arguments = ["-m", "t2t_keras.bin.clean", *(f"--{x}={value}" for x, value in flags.items())]
    started, peak, seconds = time.monotonic(), 0, {}
    with subprocess.Popen([sys.executable, *arguments]) as command:
        parent = psutil.Process(command.pid)
        while command.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [parent, *parent.children()]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                seconds |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
            time.sleep(0.2)
    print(
        f"{count:,} pairs: {time.monotonic() - started:.0f} s, {sum(seconds.values()):.0f} CPU "
        f"seconds, and a peak of {peak / 1e6:,.0f} MB over all processes"
    )


def repeats(folder: Path, count: int = 5_000_000) -> None:
    """Measures the memory that grows with the corpus: every pair's hashes, and their sorting."""
    draw = np.random.default_rng(0)
    tracemalloc.start()
    verdicts = Verdicts(np.zeros(count, np.uint8), draw.random(count, np.float32))
    hashes = draw.integers(2**64, size=(HASHES_PER_PAIR, count), dtype=np.uint64)
    reject_repeats(verdicts, hashes, hashes[0, :1000])
    print(f"Comparing {count:,} pairs takes {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


def training(folder: Path) -> None:
    good, valid, test = (
        list(zip(multi30k("en", split), multi30k("de", split), strict=True))
        for split in ("train", "val", "test_2016_flickr")
    )
    noisy, kept = mix(folder)
    for name, pairs in {"clean": good, "uncleaned": noisy, "cleaned": kept}.items():
        overrides = {"data.drop_harmful": False, "training.augmentation": 0}
        t2t_keras.train("quick", folder / name, pairs, valid, steps=600, overrides=overrides)
        print(f"Trained on {name} data: {t2t_keras.evaluate(t2t_keras.load(folder / name), test)}")


def main(folder: str, *parts: str) -> None:
    log.setLevel(logging.ERROR)
    Path(folder).mkdir(parents=True, exist_ok=True)
    for part in parts or ("paracrawl", "mix", "clean", "messages", "speed", "repeats"):
        name, *counts = part.split("=")
        globals()[name](Path(folder), *map(int, counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
