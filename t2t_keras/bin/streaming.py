"""Translates a file, a pipe or a terminal, one line out for each line in."""

import contextlib
import dataclasses
import itertools
import json
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

from t2t_keras.bin.doubts import Doubts
from t2t_keras.console import log, progress_bar
from t2t_keras.data.lines import decode_lines, read_lines
from t2t_keras.errors import UserError
from t2t_keras.translation.api import Translator

_WINDOW = 1024  # The most lines that are held, and sorted by length, at once.


class Files(NamedTuple):
    source: str | None  # None stands for standard input.
    output: str | None  # And for standard output.
    review: str | None
    glossary: str | None
    encoding: str


def translate_lines(
    load: Callable[[], Translator], files: Files, n_best: int | None, **options: Any
) -> None:
    """With `n_best`, each line is a JSON list.

    A file's faults, the model's and the options' are all found before the output is touched.
    """
    _refuse_to_overwrite(files)
    source, output, review, _, encoding = files
    is_stream = not source or Path(source).is_fifo() or Path(source).is_char_device()
    total = None if is_stream else sum(1 for _ in read_lines(str(source), encoding))
    translator, options["n_best"] = load(), 1 if n_best is None else n_best
    translator._answers([""], **options)

    lines = read_lines(source, encoding) if source else _standard_input(encoding)
    typed_or_shown = (source is None and os.isatty(0)) or (output is None and os.isatty(1))
    with (
        _writer(review or os.devnull) as write_doubt,
        _writer(output) as write,
        _line_counter(total, hidden=typed_or_shown or not os.isatty(2)) as show_count,
    ):
        doubts = Doubts(write_doubt)
        for window in _windows(lines):
            for text, answer in zip(window, translator._answers(window, **options), strict=True):
                records = json.dumps(
                    list(map(dataclasses.asdict, answer.ranked)), ensure_ascii=False
                )
                write(records if n_best else answer.ranked[0].translation)
                doubts.add(text, answer.reviewed())
            show_count(doubts.lines)
            if total and len(window) == _WINDOW and not os.isatty(2):
                log.info(f"{doubts.lines:,} of {total:,} lines")
    if review or doubts.doubtful:
        log.info(doubts.summary(review))


@contextlib.contextmanager
def _line_counter(total: int | None, hidden: bool) -> Iterator[Callable[[int], None]]:
    if hidden:
        yield lambda lines: None
        return
    from rich.progress import BarColumn, MofNCompleteColumn, TimeRemainingColumn

    with progress_bar(BarColumn(), MofNCompleteColumn(), "lines", TimeRemainingColumn()) as bar:
        task = bar.add_task("", total=total)
        yield lambda lines: bar.update(task, completed=lines)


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


def _refuse_to_overwrite(files: Files) -> None:
    named = {
        "input": files.source or 0,
        "glossary": files.glossary,
        "output": files.output or 1,
        "review": files.review,
    }
    for (one, first), (other, second) in itertools.combinations(named.items(), 2):
        if other != "glossary" and first is not None and second and _is_one_file(first, second):
            name = second if isinstance(second, str) else first
            raise UserError(f"{name} is both {one} and {other}; write to another file")


def _is_one_file(first: str | int, second: str | int) -> bool:
    try:
        return os.path.samestat(os.stat(first), os.stat(second)) and os.path.isfile(first)
    except OSError:  # One is still to be made.
        return os.path.realpath(str(first)) == os.path.realpath(str(second))
