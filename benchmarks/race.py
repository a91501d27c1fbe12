"""Times contenders in turn, each in a process of its own, so that drift hits them all alike."""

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

from benchmarks.processes import memory_mb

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


def race(title: str, ours: Contender, peers: Mapping[str, Contender], rounds: int) -> None:
    """Prints each one's median rate and range, and our ratio to the best peer."""
    rates: dict[str, list[float]] = {}
    with ExitStack() as stack:
        pools = {}
        for name, contender in {"t2t-keras": ours, **peers}.items():
            pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
            pools[name] = stack.enter_context(pool)
            with mock.patch.dict(os.environ, _PEER_ENVIRONMENT if name in peers else {}):
                pool.submit(_set_up, contender).result()
        for _ in range(rounds):
            for name, pool in pools.items():
                rates.setdefault(name, []).append(pool.submit(_timed).result())
        peaks = {name: pool.submit(memory_mb, "VmHWM").result() for name, pool in pools.items()}
    medians = {name: statistics.median(values) for name, values in rates.items()}
    print(f"{title}\n{processor()}; median and range of {rounds} interleaved rounds")
    for name, values in rates.items():
        spread = f"({min(values):,.0f} to {max(values):,.0f})"
        print(f"  {name:40} {medians[name]:7,.0f} {spread:18} peak memory {peaks[name]:,.0f} MB")
    ratio = medians["t2t-keras"] / max(medians[name] for name in peers)
    print(f"  ratio to the best peer: {ratio:.2f}\n", flush=True)


def _set_up(contender: Contender) -> None:
    global _round
    _round = contender()


def _timed() -> float:
    started = time.perf_counter()
    return _round() / (time.perf_counter() - started)
