"""Writes messages and progress bars to standard error, leaving standard output for results."""

import contextlib
import datetime
import logging
import sys
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn


_SECONDS_BETWEEN_LINES = 10
_SECONDS_OF_SILENCE = 20.0  # Under 30, since a long call may hold the GIL when a line is due.


class _Handler(logging.Handler):
    """Looks standard error up each time, since a progress bar or a notebook may replace it."""

    silent_since = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        self.silent_since = time.monotonic()
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


_handler = _Handler()
_bars: "weakref.WeakSet[Progress]" = weakref.WeakSet()
_heartbeats: list[threading.Event] = []  # The innermost is last.

log = logging.getLogger("t2t_keras")
log.addHandler(_handler)
log.setLevel(logging.INFO)
log.propagate = False


def progress_bar(*columns: "str | ProgressColumn") -> "Progress":
    """Returns a progress bar that is shown only in a terminal or a notebook."""
    # Imported late, so that a single translation does not wait for it.
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    visible = console.is_terminal or console.is_jupyter
    bar = Progress(
        *columns, console=console, disable=not visible, transient=True, redirect_stdout=False
    )
    _bars.add(bar)
    return bar


def duration(seconds: float) -> str:
    """Formats a length of time as hours, minutes and seconds, such as 0:02:05."""
    return str(datetime.timedelta(seconds=round(seconds)))


@contextlib.contextmanager
def heartbeat(activity: str | Callable[[], str]) -> Iterator[None]:
    """Logs what is going on whenever the log has been silent for a while and no bar is shown.

    A text such as "Loading the model" is logged with the time so far. A function returns the whole
    line. Of nested heartbeats, only the innermost logs. This also works as a decorator.
    """
    started, done = time.monotonic(), threading.Event()

    def beat() -> None:
        while not done.wait(_SECONDS_OF_SILENCE / 20):
            now = time.monotonic()
            is_due = now - _handler.silent_since >= _SECONDS_OF_SILENCE
            if is_due and _heartbeats[-1] is done and not any(x.live.is_started for x in _bars):
                elapsed = duration(now - started)
                log.info(activity() if callable(activity) else f"{activity} ({elapsed} so far)")

    thread = threading.Thread(target=beat, name="heartbeat", daemon=True)
    if not _heartbeats:
        _handler.silent_since = started
    _heartbeats.append(done)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        _heartbeats.remove(done)


@contextlib.contextmanager
def idle() -> Iterator[None]:
    """Holds back every heartbeat, while a command has nothing to do but wait for input."""
    _heartbeats.append(innermost := threading.Event())
    try:
        yield
    finally:
        _heartbeats.remove(innermost)


@contextlib.contextmanager
def counter(total: int | None, unit: str, has_bar: bool = True) -> Iterator[Callable[[int], None]]:
    """Yields a function that reports how many items are done, in a bar or in occasional lines."""
    if has_bar and sys.stderr.isatty():
        from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn

        with progress_bar(BarColumn(), MofNCompleteColumn(), unit, TimeRemainingColumn()) as bar:
            task = bar.add_task("", total=total)
            yield lambda done: bar.update(task, completed=done)
        return
    shown = time.monotonic()

    def show(done: int) -> None:
        nonlocal shown
        if total and done < total and time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
            log.info(f"{done:,} of {total:,} {unit}")
            shown = time.monotonic()

    yield show
