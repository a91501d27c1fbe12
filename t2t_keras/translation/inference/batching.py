"""Sorts sources into batches of similar length, and searches several batches at a time."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

import numpy as np

from t2t_keras.translation.options import SearchOptions

BATCH_SIZE = 64
_MIN_SHARED_BATCH = 8  # Batches shrink to give each worker one, but not below this size.
_Result = TypeVar("_Result")

# (source ids [B, S], options, any constraints) -> the ids, scores and `uncovered` of `Decoded`
Search: TypeAlias = Callable[..., tuple[Any, Any, Any]]


class Hypothesis(NamedTuple):
    ids: list[int]  # With the end token unless the limit came first; then padding.
    score: float
    uncovered: Sequence[int] = (0, 0, 0)  # The best one's omission: see `find_omissions`.


class Searcher(Protocol):
    """Searches any number of sources, on up to `workers` threads."""

    @property
    def workers(self) -> int: ...

    def __call__(self, sources: list[list[int]], options: SearchOptions) -> list[list[Hypothesis]]:
        """Returns each source's hypotheses, best first."""


@dataclasses.dataclass(frozen=True)
class BatchedSearch:
    """Runs `search` over any number of sources, in batches that `workers` threads share."""

    search: Search
    pad_id: int
    batch_size: int = BATCH_SIZE
    workers: int = 1
    # A faster search for a lone batch, which has all the cores to itself.
    single_batch_search: Search | None = None
    batch_tokens: int = 2**31  # The most source tokens times beams that `search` is fast with.

    def __call__(
        self, sources: list[list[int]], options: SearchOptions, **constraints: Any
    ) -> list[list[Hypothesis]]:
        """Returns each source's hypotheses, best first. Unset constraints are left out."""
        given = {name: value for name, value in constraints.items() if value is not None}
        batches = list(self._batches(list(map(len, sources)), options.beam_size))
        search = (
            self.single_batch_search
            if self.single_batch_search and len(batches) == 1
            else self.search
        )

        def run(batch: list[int]) -> list[list[Hypothesis]]:
            source_ids = pad_batch([sources[row] for row in batch], self.pad_id)
            found = (each.tolist() for each in search(source_ids, options, **given))
            return [
                [Hypothesis(ids[0], scores[0], uncovered), *map(Hypothesis, ids[1:], scores[1:])]
                for ids, scores, uncovered in zip(*found, strict=True)
            ]

        return run_batches(run, batches, self.workers)

    def _batches(self, lengths: list[int], beam_size: int) -> Iterator[list[int]]:
        """Yields each batch's indices, longest sources first, so that workers finish together."""
        waiting, start = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True), 0
        most = min(self.batch_size, max(_MIN_SHARED_BATCH, -(-len(lengths) // self.workers)))
        while start < len(waiting):
            length = lengths[waiting[start]]
            room = rows_that_fit(self.batch_size, beam_size, length)
            rows = max(1, min(most, room, self.batch_tokens // (length * beam_size)))
            yield waiting[start : start + rows]
            start += rows


def pad_batch(rows: Sequence[Sequence[int]], pad_id: int) -> Any:
    ids = np.full((len(rows), max(map(len, rows))), pad_id, np.int32)
    for row, own in zip(ids, rows, strict=True):
        row[: len(own)] = own
    return ids


def rows_that_fit(batch_size: int, beam_size: Any, length: Any) -> Any:
    """Returns how many sources of this length and beam size fit in one batch's memory.

    Memory grows with beam size times length, and a full batch may have 4 beams of 64 tokens.
    """
    return batch_size * 4 * 64 // (beam_size * length)


def batches_at_once(threads: int | None) -> int:
    """Returns how many batches to run concurrently in TensorFlow, which is at most two.

    One batch's small ops fill the cores that the other batch leaves idle.
    """
    return min(2, threads or 2)


def run_batches(
    run: Callable[[list[int]], list[_Result]], batches: list[list[int]], workers: int
) -> list[_Result]:
    """Calls `run` on each batch of row indices, in threads, and returns the results by row."""
    if workers == 1 or len(batches) == 1:
        results = list(map(run, batches))
    else:
        pool = ThreadPoolExecutor(workers)
        try:
            results = list(pool.map(run, batches))
        finally:
            pool.shutdown(cancel_futures=True)  # So that Ctrl-C does not wait for them all.
    found = dict(zip(itertools.chain(*batches), itertools.chain(*results), strict=True))
    return [found[row] for row in range(len(found))]
