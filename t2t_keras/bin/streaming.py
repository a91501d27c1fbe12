"""Translates a file, a pipe or a terminal, one line out for each line in."""

import contextlib
import dataclasses
import json
import os
import queue
import stat
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn

from t2t_keras.console import log, progress_bar
from t2t_keras.data.lines import decode_lines, read_lines
from t2t_keras.errors import UserError
from t2t_keras.translation.api import Translator

_WINDOW = 1024  # The most lines that are held, and sorted by length, at once.


def translate_lines(
    load: Callable[[], Translator],
    source: str | None,
    output: str | None,
    encoding: str,
    n_best: int | None,
    **options: Any,
) -> None:
    """None stands for standard input or output. With `n_best`, each line is a JSON list.

    A file's faults, the model's and the options' are all found before `output` is touched.
    """
    _refuse_to_overwrite(source, output)
    is_stream = not source or Path(source).is_fifo() or Path(source).is_char_device()
    total = None if is_stream else sum(1 for _ in read_lines(str(source), encoding))
    translator = load()
    translator.translate_n_best([""], 1 if n_best is None else n_best, **options)

    lines = read_lines(source, encoding) if source else _standard_input(encoding)
    typed_or_shown = (source is None and os.isatty(0)) or (output is None and os.isatty(1))
    columns = (BarColumn(), MofNCompleteColumn(), "lines", TimeRemainingColumn())
    with _writer(output) as write, progress_bar(*columns, hidden=typed_or_shown) as bar:
        task, done = bar.add_task("", total=total), 0
        for window in _windows(lines):
            for ranked in translator.translate_n_best(window, n_best or 1, **options):
                records = [dataclasses.asdict(each) for each in ranked]
                write(json.dumps(records, ensure_ascii=False) if n_best else ranked[0].translation)
            done += len(window)
            bar.update(task, completed=done)
            if total and len(window) == _WINDOW and not os.isatty(2):
                log.info(f"{done:,} of {total:,} lines")


def _standard_input(encoding: str) -> Iterator[str]:
    # A reader of its own: Python aborts at exit if a thread is still waiting on `sys.stdin`.
    with open(0, "rb", closefd=False) as stream:
        yield from decode_lines(stream, "standard input", encoding)


def _windows(lines: Iterable[str]) -> Iterator[list[str]]:
    """Whatever has arrived: a full window from a file, and a single line from someone typing."""
    arrived: queue.Queue[str | Exception | None] = queue.Queue(_WINDOW)

    def read() -> None:
        try:
            for line in lines:
                arrived.put(line)
            arrived.put(None)
        except Exception as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    window: list[str] = []
    while True:
        try:
            item = arrived.get(timeout=0.01 if window else None)
        except queue.Empty:
            yield window
            window = []
            continue
        if not isinstance(item, str):
            yield window
            if item is None:
                return
            raise item
        window.append(item)
        if len(window) == _WINDOW:
            yield window
            window = []


@contextlib.contextmanager
def _writer(path: str | None) -> Iterator[Callable[[str], None]]:
    """Writes lines as UTF-8, whatever the locale, and holds none back."""

    def write(line: str) -> None:
        file.write(line.encode() + b"\n")
        file.flush()

    file: IO[bytes]
    try:
        with open(path or 1, "wb", closefd=bool(path)) as file:
            yield write
    except BrokenPipeError:
        raise
    except OSError as error:
        raise UserError(
            f"cannot write {path or 'the output'}: {error.strerror}; check the path and free space"
        ) from None


def _refuse_to_overwrite(source: str | None, output: str | None) -> None:
    with contextlib.suppress(OSError):
        read, written = os.stat(source or 0), os.stat(output or 1)
        if stat.S_ISREG(read.st_mode) and os.path.samestat(read, written):
            raise UserError(f"{output or source} is both input and output; write to another file")
