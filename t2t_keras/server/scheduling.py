"""Shares a model among concurrent requests, one bounded batch at a time and round-robin."""

import collections
import contextlib
import dataclasses
import functools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import Any, NamedTuple

# The seconds to wait for more short jobs to batch: since the last arrival, and in total.
_GATHERING, _MOST_GATHERING = 0.002, 0.02


class Job(NamedTuple):
    """Describes items, such as sentences, whose results do not depend on each other."""

    run: Callable[[Any, bool], Any]  # (batch, whether it is express) -> results
    items: Sequence[Any]
    sizes: Sequence[float]  # The share of a batch that each item fills.
    is_short: bool
    key: Any = None  # Short jobs with equal keys, other than None, may share a batch.
    # If set, `run` batches continuously: in place of a batch, it gets a call that hands out items.
    is_continuous: bool = False


@dataclasses.dataclass(eq=False)
class _Progress:
    job: Job
    is_abandoned: Callable[[], bool]
    future: Future[list[Any]] = dataclasses.field(default_factory=Future)
    results: dict[int, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        # The largest item is taken first, so that a batch has little padding.
        self.rows = sorted(range(len(self.job.items)), key=self.job.sizes.__getitem__)


class Scheduler:
    """Runs up to `workers` batches at a time, and one express batch of short jobs beside them.

    A running batch cannot be interrupted, and a single long sentence takes seconds. The express
    batch spares short jobs that wait.
    """

    def __init__(self, workers: int) -> None:
        self._workers, self._changed = workers, threading.Condition()
        self._waiting: collections.deque[_Progress] = collections.deque()
        self._running = collections.Counter[str]()  # Batches by kind: long, short or express.
        self._arrived, self._is_closed = 0.0, False
        self.threads = [
            threading.Thread(target=self._work, daemon=True) for _ in range(workers + 1)
        ]
        for thread in self.threads:
            thread.start()

    def submit(self, job: Job, is_abandoned: Callable[[], bool]) -> Future[list[Any]]:
        """Returns a future of the items' results, which is cancelled once the job is abandoned."""
        progress = _Progress(job, is_abandoned)
        with self._changed:
            if self._is_closed or is_abandoned():
                progress.future.cancel()
            elif not job.items:
                progress.future.set_result([])
            else:
                self._waiting.append(progress)
                if job.is_short and job.key is not None:
                    self._arrived = time.monotonic()
                self._changed.notify()
        return progress.future

    def close(self) -> None:
        """Cancels the waiting jobs. The threads end after their current batches."""
        with self._changed:
            self._is_closed = True
            for progress in self._waiting:
                progress.future.cancel()
            self._changed.notify_all()

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._is_closed or self._next())
                if self._is_closed:
                    return
            # Clients that were answered together come back together.
            latest = time.monotonic() + _MOST_GATHERING
            while (left := min(latest, self._arrived + _GATHERING) - time.monotonic()) > 0:
                time.sleep(left)
            with self._changed:
                if not (chosen := self._next()):
                    continue
                first, kind = chosen
                batch = [] if first.job.is_continuous else self._take(first)
                self._running[kind] += 1
                self._changed.notify()
            if batch:
                self._run(batch, kind == "express")
            else:
                self._run_continuously(first, kind == "express")
            with self._changed:
                self._running[kind] -= 1

    def _drop_abandoned(self) -> None:
        for each in [x for x in self._waiting if x.future.done() or x.is_abandoned()]:
            each.future.cancel()
            self._waiting.remove(each)

    def _next(self) -> tuple[_Progress, str] | None:
        """Returns the job that may start a batch now, and the kind of that batch."""
        self._drop_abandoned()
        running = self._running
        short = next((each for each in self._waiting if each.job.is_short), None)
        if short and not running["express"] and (running["long"] or not running.total()):
            return short, "express"
        if self._waiting and running["long"] + running["short"] < self._workers:
            return self._waiting[0], "short" if self._waiting[0].job.is_short else "long"
        return None

    def _take(
        self, first: _Progress, fits: Callable[[Any], bool] | None = None
    ) -> list[tuple[_Progress, int]]:
        """Fills a batch from `first` and the jobs that may join it, which then queue again."""
        batch: list[tuple[_Progress, int]] = []
        largest = 0.0
        for each in self._sharing_with(first):
            while each.rows:
                largest = max(largest, each.job.sizes[each.rows[-1]])
                is_full = batch and largest * (len(batch) + 1) > 1
                if not fits(each.job.items[each.rows[-1]]) if fits else is_full:
                    break
                batch.append((each, each.rows.pop()))
        for each in dict.fromkeys(each for each, _ in batch):
            self._waiting.remove(each)
            self._waiting += [each] * bool(each.rows)
        return batch

    def _sharing_with(self, first: _Progress) -> list[_Progress]:
        """Returns the waiting jobs whose items may be in a batch with those of `first`."""
        if first.job.is_short and (key := first.job.key) is not None:
            return [x for x in self._waiting if x.job.is_short and x.job.key == key]
        return [first] * (first in self._waiting)

    def _run_continuously(self, first: _Progress, is_express: bool) -> None:
        """Refills a batch as its items finish, until a job waits that cannot join it."""
        running: set[tuple[_Progress, int]] = set()
        has_begun = False

        def take(fits: Callable[[Any], bool]) -> list[tuple[Any, Callable[[Any], None]]]:
            nonlocal has_begun
            with self._changed:
                self._drop_abandoned()
                is_in_the_way = is_express or len(self._sharing_with(first)) < len(self._waiting)
                batch = [] if has_begun and is_in_the_way else self._take(first, fits)
                has_begun = True
                running.update(batch)
            return [(x.job.items[row], functools.partial(finish, x, row)) for x, row in batch]

        def finish(progress: _Progress, row: int, result: Any) -> None:
            running.remove((progress, row))
            self._answer(progress, row, result)

        try:
            first.job.run(take, is_express)
        except Exception as error:
            for each in {x for x, _ in running} or {first}:
                with contextlib.suppress(InvalidStateError):
                    each.future.set_exception(error)

    def _run(self, batch: list[tuple[_Progress, int]], is_express: bool) -> None:
        sharing = list(dict.fromkeys(each for each, _ in batch))
        try:
            results = sharing[0].job.run([each.job.items[row] for each, row in batch], is_express)
            answered = list(zip(batch, results, strict=True))
        except Exception as error:
            if len(sharing) == 1:
                with contextlib.suppress(InvalidStateError):
                    sharing[0].future.set_exception(error)
                return
            for each in sharing:  # Retry each job alone, so that one's bad text fails no other.
                self._run([entry for entry in batch if entry[0] is each], is_express)
            return
        for (each, row), result in answered:
            self._answer(each, row, result)

    def _answer(self, progress: _Progress, row: int, result: Any) -> None:
        with self._changed, contextlib.suppress(InvalidStateError):
            results = progress.results
            results[row] = result
            if len(results) == len(progress.job.items):
                progress.future.set_result([results[n] for n in sorted(results)])
