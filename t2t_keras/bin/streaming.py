"""Translates a file, a pipe or a terminal, one line out for each line in."""

import dataclasses
import json
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from t2t_keras.console import counter, heartbeat, idle, log
from t2t_keras.data.readers.lines import decode_lines, read_lines
from t2t_keras.files.outputs import open_outputs
from t2t_keras.translation.api import Translator
from t2t_keras.translation.options import Request
from t2t_keras.translation.pipeline import segmentation
from t2t_keras.translation.results import TranslationResult
from t2t_keras.translation.review_log import Doubt, ReviewSummary, as_json_line, review_hint

_WINDOW = 1024  # The most lines that are held, and sorted by length, at once.
_LONG_LINE = 20_000  # Characters. A longer line is translated in parts, with its own progress.


class Files(NamedTuple):
    """Names the files that `translate_lines` reads and writes, and says how to read the input."""

    source: str | None  # None stands for standard input.
    output: str | None  # None stands for standard output.
    review: str | None
    alignments: str | None
    encoding: str
    is_prefixed: bool = False  # Whether each line is a source, a tab and a target prefix.


def translate_lines(
    load: Callable[[], Translator], files: Files, n_best: int | None, **options: Any
) -> None:
    """Translates `files.source` line by line. With `n_best`, each output line is a JSON list.

    Errors in an input file, the model or the options are all raised before the output is touched.
    """
    source, output, review, alignments, encoding, is_prefixed = files
    is_stream = not source or Path(source).is_fifo() or Path(source).is_char_device()
    total = None if is_stream else sum(1 for _ in read_lines(str(source), encoding))
    translator, options["n_best"] = load(), 1 if n_best is None else n_best
    options["alignments"] = bool(alignments)
    translator.translate_batch([""], **options | {"target_prefix": ""})

    lines = read_lines(source, encoding) if source else _standard_input(encoding)
    is_interactive = (source is None and os.isatty(0)) or (output is None and os.isatty(1))
    done, tally = 0, ReviewSummary()
    reports = review or os.devnull, alignments or os.devnull
    with (
        open_outputs(output, *reports, streaming=True) as (file, doubts, links),
        counter(total, "lines", has_bar=not is_interactive) as show,
        heartbeat(lambda: f"Translating: {done:,}{f' of {total:,}' if total else ''} lines done"),
    ):
        for window in _windows(lines):
            results = (_translate_prefixed if is_prefixed else _translate_window)(
                translator, window, options
            )
            for text, result in zip(window, results, strict=True):
                done, reviewed = done + 1, result.to_reviewed(text)
                records = json.dumps(
                    list(map(dataclasses.asdict, result.hypotheses)), ensure_ascii=False
                )
                file.write((records if n_best else reviewed.translation).encode() + b"\n")
                if alignments:
                    aligned = translator.to_aligned(
                        text.split("\t")[0] if is_prefixed else text, result
                    )
                    links.write(aligned.pharaoh.encode() + b"\n")
                tally.add(reviewed.reasons)
                if reviewed.reasons:
                    doubt = Doubt(
                        done, reviewed.reasons, text, reviewed.translation, reviewed.messages
                    )
                    doubts.write(as_json_line(doubt))
            for each in (links, doubts, file):  # A reader of a line then finds its reports too.
                each.flush()
            show(done)
    if review or tally.flagged:
        log.info(tally.summary(done, "lines", review_hint(review)))


def _translate_prefixed(
    translator: Translator, lines: list[str], options: dict[str, Any]
) -> list[TranslationResult]:
    fields = [line.partition("\t") for line in lines]
    options = options | {"target_prefix": [prefix for _, _, prefix in fields]}
    return translator.translate_batch([text for text, _, _ in fields], **options)


def _translate_window(
    translator: Translator, texts: list[str], options: dict[str, Any]
) -> list[TranslationResult]:
    if options.get("target_prefix"):  # A prefix applies to a whole line, so no line is split.
        return translator.translate_batch(texts, **options)

    def translate_long(text: str) -> TranslationResult:
        rules = {name: options[name] for name in ("split_sentences", "protect", "format")}
        pieces, results = segmentation.split_long_text(text, Request(**rules), _LONG_LINE), []
        for number, piece in enumerate(pieces):
            log.info(f"Translating a line of {len(text):,} characters: {number / len(pieces):.0%}")
            results += translator.translate_batch([piece], **options)
        return segmentation.join_results(results)

    short = iter(translator.translate_batch([x for x in texts if len(x) <= _LONG_LINE], **options))
    return [next(short) if len(text) <= _LONG_LINE else translate_long(text) for text in texts]


def _standard_input(encoding: str) -> Iterator[str]:
    # Open a separate reader: Python aborts at exit if a thread is still waiting on `sys.stdin`.
    with open(0, "rb", closefd=False) as stream:
        yield from decode_lines(stream, "standard input", encoding)


def _windows(lines: Iterable[str]) -> Iterator[list[str]]:
    """Groups the lines that have arrived: a full window from a file, or one typed line."""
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
            with idle():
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
