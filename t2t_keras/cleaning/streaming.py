"""Passes over a corpus in chunks, holding only a sample and a few numbers for each pair."""

import collections
import heapq
import random
import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from typing import TypeAlias

import loky
import numpy as np

from t2t_keras.cleaning.duplicates import HASHES_PER_PAIR, Hashes, hash_pairs
from t2t_keras.cleaning.judge import Judge, Verdicts
from t2t_keras.console import counter
from t2t_keras.data.corpus import Pair
from t2t_keras.errors import UserError

_Judged: TypeAlias = tuple[Verdicts, Hashes]

_SAMPLE_CHARS = 12_000_000
_CHARS_PER_PAIR = 80  # This stands for the memory that a pair takes beside its text.
_CHUNK_CHARS = 1_000_000
_IDLE_SECONDS = 120  # A worker ends after this long without work, so none outlives a killed run.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")

_workers_judge: list[Judge] = []


def sample_and_count(pairs: Iterable[Pair]) -> tuple[list[Pair], int]:
    """Returns a shuffled uniform sample of the pairs that are not blank, and the number of all.

    The sample is bounded by its characters, since a pair may be a word or a page.
    """
    draw, chars, count = random.Random(0).random, 0, 0
    sample: list[tuple[float, Pair]] = []
    floor = 0.0
    for count, pair in enumerate(pairs, start=1):  # noqa: B007
        if (priority := draw()) > floor and all(map(str.strip, pair)):
            heapq.heappush(sample, (priority, pair))
            chars += _size(pair)
            while chars > _SAMPLE_CHARS and sample[1:2]:
                floor, dropped = heapq.heappop(sample)
                chars -= _size(dropped)
    return [pair for _, pair in sorted(sample)], count


def judge_all(judge: Judge, pairs: Iterable[Pair], count: int, workers: int) -> _Judged:
    """Returns the verdicts and the hashes of all `count` pairs."""
    verdicts = Verdicts(np.zeros(count, np.uint8), np.zeros(count, np.float32))
    hashes, done = np.zeros((HASHES_PER_PAIR, count), np.uint64), 0
    with counter(count, "pairs") as show:
        for (reasons, scores), own in _judged_chunks(judge, _chunks(pairs), workers):
            rows = slice(done, done := done + len(reasons))
            verdicts.reasons[rows], verdicts.scores[rows], hashes[:, rows] = reasons, scores, own
            show(done)
    return verdicts, hashes


def exactly(count: int, pairs: Iterable[Pair], name: str) -> Iterator[Pair]:
    """Yields the pairs of a later pass, and fails unless they are as many as in the first."""
    number = 0
    for number, pair in enumerate(pairs, start=1):
        if number > count:
            break
        yield pair
    if number != count:
        raise UserError(f"{name} changed while it was being cleaned; run again when it is complete")


def _judged_chunks(judge: Judge, chunks: Iterable[list[Pair]], workers: int) -> Iterator[_Judged]:
    if workers == 1:
        yield from ((judge(chunk), hash_pairs(chunk)) for chunk in chunks)
        return
    pending = collections.deque[Future[_Judged]]()
    pool = loky.ProcessPoolExecutor(
        workers, timeout=_IDLE_SECONDS, initializer=_start, initargs=[judge], env=_ONE_THREAD
    )
    try:
        for chunk in chunks:
            pending.append(pool.submit(_work, chunk))
            if len(pending) > 2 * workers:  # `map` would read the whole corpus ahead.
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(kill_workers=True)


def _start(judge: Judge) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent reports Ctrl-C, and ends the workers.
    _workers_judge.append(judge)


def _work(chunk: list[Pair]) -> _Judged:
    return _workers_judge[0](chunk), hash_pairs(chunk)


def _chunks(pairs: Iterable[Pair]) -> Iterator[list[Pair]]:
    chunk, chars = [], 0
    for pair in pairs:
        chunk.append(pair)
        if (chars := chars + _size(pair)) >= _CHUNK_CHARS:
            yield chunk
            chunk, chars = [], 0
    if chunk:
        yield chunk


def _size(pair: Pair) -> int:
    return len(pair[0]) + len(pair[1]) + _CHARS_PER_PAIR
