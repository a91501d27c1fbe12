"""Runs our commands as a user does, and measures them from outside."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def measure(command: str, *flags: object, until: str = "\0", stop_at: str = "\0") -> Cost:
    """The seconds until a logged line starts with `until`, or else to the end, and the peak memory.

    A line that starts with `stop_at` gets the command a SIGTERM.
    """
    arguments = [str(Path(sys.executable).with_name(command)), *map(str, flags)]
    started, seconds = time.monotonic(), 0.0
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        for line in process.stderr or ():
            print(f"  [{time.monotonic() - started:4.0f} s] {line}", end="", file=sys.stderr)
            if line.startswith(until):
                seconds = seconds or time.monotonic() - started
            if line.startswith(stop_at):
                process.terminate()
        _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in (0, -signal.SIGTERM):
        raise SystemExit(f"{command} failed")
    return Cost(seconds or time.monotonic() - started, usage.ru_maxrss / 1000)


def memory_mb(field: str) -> float:
    """This process's VmRSS, or its peak VmHWM. Linux only."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000
