"""Reports training progress in a progress bar or log lines, and to TensorBoard."""

import collections
import contextlib
import html
import time
from collections.abc import Iterator
from typing import Any, Self

import tensorflow as tf
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.table import Column

from t2t_keras.console import duration, heartbeat, log, progress_bar
from t2t_keras.files import storage
from t2t_keras.files.formats import DATA
from t2t_keras.models.directory import ModelDirectory
from t2t_keras.training.schedule import Schedule
from t2t_keras.training.state import RunState
from t2t_keras.training.step import StepMetrics
from t2t_keras.training.validation import ValidationResult

_FIRST_STEP = "Compiling and taking the first step"
_WORDING = {"bleu": "BLEU {:.2f}", "bits_per_byte": "{:.3f} bits per byte"}


class Reporter:
    """Reports training and validation metrics. Training metrics are means since the last log.

    A log file gets a line every `log_every` steps, and whenever it has been silent for a while.
    """

    def __init__(self, directory: ModelDirectory, schedule: Schedule, log_every: int) -> None:
        self._schedule, self._log_every = schedule, log_every
        # Sample translations quote the corpus, so they are kept with it and not in the logs.
        self._logs, self._samples = directory / "logs", directory / f"{DATA}/samples"
        self._writers: dict[str, Any] = {}
        wrapping = TextColumn("{task.description}", table_column=Column(no_wrap=False))
        self._bar = progress_bar(BarColumn(16), TaskProgressColumn(), wrapping)
        self._line = ""  # The latest training line.
        self._task = self._bar.add_task(_FIRST_STEP, total=1)
        self._running = contextlib.ExitStack()
        self._sums: collections.defaultdict[str, float] = collections.defaultdict(float)
        self._origin: tuple[float, float] | None = None  # The time and progress of the first call.

    def __enter__(self) -> Self:
        self._writer(self._logs)
        self._bar.start()
        started = time.monotonic()
        self._running.enter_context(
            heartbeat(
                lambda: (
                    self._line or f"{_FIRST_STEP} ({duration(time.monotonic() - started)} so far)"
                )
            )
        )
        return self

    def __exit__(self, *exception: object) -> None:
        self._running.close()
        self._bar.stop()
        for writer in self._writers.values():
            with contextlib.suppress(tf.errors.OpError):  # Every point was flushed, or that failed.
                writer.close()

    @contextlib.contextmanager
    def activity(self, text: str) -> Iterator[None]:
        """Shows `text` in place of the training line while the block runs."""
        self._bar.update(self._task, description=text)
        with heartbeat(text):
            yield
        self._bar.update(self._task, description=self._line)

    def report_steps(
        self,
        state: RunState,
        metrics: StepMetrics,
        steps: int,
        tokens: int,
        seconds: float,
        rate: float,
    ) -> None:
        sums, first = self._sums, self._origin is None
        new = {**metrics._asdict(), "steps": steps, "tokens": tokens, "seconds": seconds}
        for name, value in new.items():
            sums[name] += value
        applied = max(1, sums["steps"] - sums["skipped"])
        figures = {
            "loss": sums["loss"] / applied,
            "gradient_norm": sums["gradient_norm"] / applied,
            "learning_rate": rate,
            "tokens_per_second": sums["tokens"] / sums["seconds"],
        }
        progress = min(1, self._schedule.progress(state.step, state.seconds))
        self._line = (
            f"step {state.step:,}  epoch {state.step / self._schedule.batches_per_epoch:.2f}  "
            f"loss {figures['loss']:.3f}  lr {rate:.2e}  "
            f"{figures['tokens_per_second']:,.0f} tokens/s  {self._time_left(progress)}"
        )
        self._bar.update(self._task, completed=progress, description=self._line)
        if first or progress == 1 or state.step % self._log_every == 0:
            if self._bar.disable:
                log.info(self._line)
            with self._summaries(self._logs, state.step):
                for name, value in figures.items():
                    tf.summary.scalar(f"train/{name}", value)
            sums.clear()

    def validated(self, step: int, result: ValidationResult) -> None:
        scores = "  ".join(
            _WORDING.get(name, f"{name.removeprefix('bleu/')} {{:.2f}}").format(value)
            for name, value in result.scores.items()
        )
        log.info(f"step {step:,}  validation loss {result.loss:.3f}  {scores}")
        with self._summaries(self._logs, step):
            for name, value in {"loss": result.loss, **result.scores}.items():
                tf.summary.scalar(f"valid/{name}", value)
        if result.samples:
            table = [("source", "translation", "reference"), *result.samples]
            # TensorBoard reads text as Markdown and HTML.
            cells = [[f"<pre>{html.escape(cell)}</pre>" for cell in row] for row in table]
            with self._summaries(self._samples, step):
                tf.summary.text("valid/samples", cells)

    def _time_left(self, progress: float) -> str:
        """Estimates the time left from the pace since the first call, which mostly compiled."""
        self._origin = self._origin or (time.monotonic(), progress)
        then, progress_then = self._origin
        if progress <= progress_then:
            return f"{duration(0)} left" if progress == 1 else "time left unknown"
        seconds = (time.monotonic() - then) * (1 - progress) / (progress - progress_then)
        return f"{duration(seconds)} left"

    def _writer(self, folder: str) -> Any:
        if folder not in self._writers:
            with storage.writes_explained(folder):
                self._writers[folder] = tf.summary.create_file_writer(folder)
        return self._writers[folder]

    @contextlib.contextmanager
    def _summaries(self, folder: str, step: int) -> Iterator[None]:
        writer = self._writer(folder)
        with storage.writes_explained(folder), writer.as_default(step):
            yield
            writer.flush()
