"""Times contenders in turn, each in a process of its own, so that drift hits them all alike."""

import math
import multiprocessing
import os
import platform
import re
import statistics
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias
from unittest import mock

import numpy as np

from benchmarks.processes import memory_mb
from t2t_keras.backends.startup import import_tensorflow

# Sets a contender up, and returns its round: a call that does some work and says how much.
Contender: TypeAlias = Callable[[], Callable[[], float]]

# Peers get a malloc that keeps its memory, which spares them page faults. We run as users do.
_PEER_ENVIRONMENT = {"MALLOC_TRIM_THRESHOLD_": str(2**32), "MALLOC_MMAP_MAX_": "0"}

_round: Callable[[], float]


def processor() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    name = re.search(r"model name\s*: (.*)", text)
    flags = [
        flag for flag in ("avx2", "avx512f", "avx512_bf16", "amx_bf16") if flag in text.split()
    ]
    return (
        f"{name[1] if name else platform.processor()} ({', '.join(flags)}), {os.cpu_count()} cores"
    )


def corpora() -> Path:
    if "T2T_DATA" not in os.environ:
        raise SystemExit("set T2T_DATA to the folder of corpora; BUILD.md says what goes in it")
    return Path(os.environ["T2T_DATA"])


def matrix_ceiling(precision: str = "float32") -> float:
    """The best matrix product of NumPy and TensorFlow on all cores, in operations a second."""
    tf, best = import_tensorflow(), math.inf
    ones = np.ones((2048, 2048), np.float32)
    for a in [tf.cast(ones, precision)] * 20 + [ones] * 10:
        started = time.perf_counter()
        a @ a
        best = min(best, time.perf_counter() - started)
    print(f"The matrix-product ceiling is {2 * 2048**3 / best / 1e9:.0f} GFLOP/s in {precision}\n")
    return 2 * 2048**3 / best


def race(
    title: str,
    ours: Contender | None,
    peers: Mapping[str, Contender],
    rounds: int,
    peaks: dict[str, float] | None = None,
) -> dict[str, float]:
    """Prints each one's median rate and range, and our ratio to the best peer. Gives medians.

    Each one's peak memory, in MB, is added to `peaks`.
    """
    peaks = {} if peaks is None else peaks
    rates: dict[str, list[float]] = {}
    with ExitStack() as stack:
        pools, ready = {}, {}
        for name, contender in {**({"t2t-keras": ours} if ours else {}), **peers}.items():
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            pools[name], started = stack.enter_context(pool), time.perf_counter()
            with mock.patch.dict(os.environ, _PEER_ENVIRONMENT if name in peers else {}):
                pool.submit(_set_up, contender).result()
            ready[name] = time.perf_counter() - started
        for _ in range(rounds):
            for name, pool in pools.items():
                rates.setdefault(name, []).append(pool.submit(_timed).result())
        peaks |= {name: pool.submit(memory_mb, "VmHWM").result() for name, pool in pools.items()}
    medians = {name: statistics.median(values) for name, values in rates.items()}
    if ours:
        print(f"{title}\n{processor()}; median and range of {rounds} interleaved rounds")
    for name, values in rates.items():
        rate = f"{medians[name]:8,.1f} ({min(values):,.1f} to {max(values):,.1f})"
        print(f"  {name:46} {rate:30} peak {peaks[name]:,.0f} MB, warm in {ready[name]:.0f} s")
    if ours:
        ratio = medians["t2t-keras"] / max(medians[name] for name in peers)
        print(f"  ratio to the best peer: {ratio:.2f}", flush=True)
    return medians


def _set_up(contender: Contender) -> None:
    global _round
    _round = contender()


def _timed() -> float:
    started = time.perf_counter()
    return _round() / (time.perf_counter() - started)
