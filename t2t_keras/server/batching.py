"""Runs each request in its own thread, with engines whose models all requests share."""

import collections
import contextlib
import functools
import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from typing import Any, TypeVar

from t2t_keras.server import engines
from t2t_keras.server.scheduling import Job, Scheduler
from t2t_keras.translation.capabilities import Engine

_LARGE = 1000  # A request of this many characters takes noticeable time to mask and split.
_SECONDS_TO_CLOSE = 10
_Result = TypeVar("_Result")


class _Caller(threading.local):
    """Describes the request that the current thread works on."""

    def __init__(self) -> None:
        self.future = Future[Any]()
        self.turn: threading.Lock | None = None  # Held except while waiting for the model.


class Batching:
    """Merges concurrent requests into shared batches of each model (dynamic batching)."""

    def __init__(self) -> None:
        self._schedulers: list[Scheduler] = []
        self._caller, self._threads = _Caller(), weakref.WeakSet[threading.Thread]()
        # Large requests of one order of magnitude run their Python code one at a time. So few
        # threads compete with a short request for the GIL, and none waits for a far larger one.
        self._turns = collections.defaultdict[int, threading.Lock](threading.Lock)

    def share(self, engine: Engine) -> Engine:
        """Returns an engine like `engine`, for the work that is given to `submit` to call."""
        scheduler = Scheduler(engines.workers_for(engine))
        self._schedulers.append(scheduler)
        self._threads.update(scheduler.threads)
        return engines.scheduled(engine, functools.partial(self._schedule, scheduler))

    def submit(self, work: Callable[[], _Result], size: int) -> Future[_Result]:
        """Starts `work`, which translates about `size` characters, and returns its future.

        Cancelling the future stops the work before its next batch.
        """
        future = Future[_Result]()
        turn = self._turns[len(str(size))] if size >= _LARGE else None

        def run() -> None:
            self._caller.future, self._caller.turn = future, turn
            with turn or contextlib.nullcontext(), contextlib.suppress(InvalidStateError):
                try:
                    if not future.cancelled():
                        future.set_result(work())
                except Exception as error:
                    future.set_exception(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.add(thread)
        return future

    def close(self) -> None:
        """Drops all work, and waits for running batches, since exiting during one can crash."""
        for scheduler in self._schedulers:
            scheduler.close()
        deadline = time.monotonic() + _SECONDS_TO_CLOSE
        for thread in list(self._threads):
            thread.join(max(0, deadline - time.monotonic()))

    def _schedule(self, scheduler: Scheduler, job: Job) -> list[Any]:
        results = scheduler.submit(job, self._caller.future.cancelled)
        if not (turn := self._caller.turn):
            return results.result()
        turn.release()
        try:
            return results.result()
        finally:
            turn.acquire()
