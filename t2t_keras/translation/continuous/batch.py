"""Steps a batch of sentences through the decoder, and gives a finished one's row to the next."""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from t2t_keras.search.sentence_search import Finished, GreedySearch, SearchRules, SentenceSearch
from t2t_keras.translation.continuous.tensors import LENGTH_STEP, Shape, StepTensors, padded

# A resize copies the KV cache and makes LiteRT plan again, so it waits until the batch could shrink
# to this share of its size.
_WORTH_SHRINKING = 0.75
_BEAM_STEP = 4  # The number of beams in a step is a multiple of this.


class Task(NamedTuple):
    """Describes one sentence to search."""

    source: Sequence[int]  # The ids that the encoder reads.
    limit: int  # The most tokens to write.
    forced: int | None  # The first token, if the model is given it.
    finish: Callable[[list[Finished], list[float]], None]  # Takes the best one's coverage too.


@dataclasses.dataclass(slots=True)
class _Row:
    task: Task
    search: Any
    position: int = 0
    # For each live beam: its newest token, its token's slot, and a bit for each slot of its tokens.
    tokens: list[int] = dataclasses.field(default_factory=list)
    slots: list[int] = dataclasses.field(default_factory=lambda: [0])
    ancestry: list[int] = dataclasses.field(default_factory=lambda: [1])
    length: int = 1  # The slots up to the last one in use.
    coverage: list[float] = dataclasses.field(default_factory=list)


class Batch(abc.ABC):
    """Holds the sentences that one thread is decoding, each in a row of `tensors`."""

    _search: Callable[..., Any]

    def __init__(
        self,
        tensors: StepTensors,
        rules: SearchRules,
        start_id: int,
        program: str,
        spare_slots: int,
    ) -> None:
        self._tensors, self._rules, self._start_id, self._program = (
            tensors,
            rules,
            start_id,
            program,
        )
        self._spare_slots = spare_slots
        self._rows: dict[int, _Row] = {}

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def longest_source(self) -> int:
        return max((len(row.task.source) for row in self._rows.values()), default=0)

    def admit(self, tasks: Sequence[Task]) -> None:
        """Encodes the sources of `tasks` into free rows."""
        self._resize_for(
            len(self) + len(tasks), max(self.longest_source, *(len(x.source) for x in tasks))
        )
        free = [row for row in range(self._tensors.shape.rows) if row not in self._rows]
        self._tensors.encode([task.source for task in tasks], free[: len(tasks)])
        for row, task in zip(free, tasks, strict=False):
            search = self._search(self._rules, task.limit, task.forced)
            self._rows[row] = _Row(task, search, tokens=[self._start_id])

    def fit(self) -> None:
        """Makes room for the next step, and drops free rows and padding if that is worth a copy."""
        if self._rows:
            self._resize_for(len(self), self.longest_source)

    @abc.abstractmethod
    def step(self) -> None:
        """Adds a token to every sentence, and finishes those whose search has ended."""

    def _resize_for(self, rows: int, source: int) -> None:
        """Resizes the tensors if they are too small for this much, or much too large."""
        slots = max((row.length for row in self._rows.values()), default=1)
        needed, now = (
            Shape(rows, self._rules.beam_size, padded(source), padded(slots)),
            self._tensors.shape,
        )
        fits = needed.beam_size == now.beam_size and all(map(int.__le__, needed, now))
        size, size_now = (x.rows * (x.source + x.slots) for x in (needed, now))
        if not fits or size + self._spare_slots < _WORTH_SHRINKING * size_now:
            if rows * LENGTH_STEP <= self._spare_slots:  # Growing would cost more than the padding.
                needed = needed._replace(slots=max(needed.slots, needed.source) + LENGTH_STEP)
            self._tensors.resize(needed, list(self._rows))
            self._rows = dict(enumerate(self._rows.values()))

    def _finish(self, number: int) -> None:
        row = self._rows.pop(number)
        row.task.finish(row.search.finished, row.coverage[: len(row.task.source)])


class GreedyBatch(Batch):
    """Keeps each row's one hypothesis in the slots of its positions."""

    _search = GreedySearch

    def step(self) -> None:
        tensors = self._tensors
        if max(row.length for row in self._rows.values()) > tensors.shape.slots:
            self.fit()
        rows, count = self._rows, tensors.shape.rows
        tokens, positions = [0] * count, [0] * count
        for number, row in rows.items():
            tokens[number], positions[number] = row.tokens[0], row.position
        tensors.tokens[:], tensors.positions[:] = tokens, positions
        depths, own = tensors.depths[:, 0], tensors.positions + 1
        depths[:, 0] = own
        log_probs, candidates = (each.tolist() for each in tensors.run(self._program, count))
        every = np.arange(count)
        tensors.write(every, tensors.positions)
        depths[every, own] = own
        tensors.coverage += tensors.attention

        for number, row in list(rows.items()):
            if row.task.forced is not None and not row.position:
                tensors.coverage[number] = 0
            row.tokens[0] = token = row.search.advance(log_probs[number], candidates[number])
            row.position, row.length = row.length, row.length + 1
            if token is None:
                row.coverage = tensors.coverage[number, 0].tolist()
                self._finish(number)


class BeamBatch(Batch):
    """Shares a row's slots among its beams, and reuses a slot once no live beam has its token."""

    _search = SentenceSearch
    _count = 0  # How many beams the last step had room for.

    def step(self) -> None:
        tensors = self._tensors
        if max(row.length for row in self._rows.values()) > tensors.shape.slots:
            self.fit()
        log_probs, candidates = self._run()

        width, first = self._rules.beam_size, 0
        places, parent_places = [], []
        for number, row in list(self._rows.items()):
            last, start = first + len(row.tokens), number * width
            if row.task.forced is not None and not row.position:
                tensors.coverage[number] = 0
            parents = row.search.advance(log_probs[first:last], candidates[first:last])
            if row.search.winner is not None:
                row.coverage = tensors.coverage[number, row.search.winner].tolist()
            first = last
            if not parents:
                self._finish(number)
                continue
            _give_slots(row, parents)
            for beam, parent in enumerate(parents):
                if beam != parent:
                    places.append(start + beam)
                    parent_places.append(start + parent)
        if places:
            after, before = np.array([places, parent_places])
            for array in (tensors.depths, tensors.coverage):
                by_place = array.reshape(-1, array.shape[2])
                by_place[after] = by_place.take(before, axis=0)

    def _run(self) -> tuple[Any, Any]:
        """Runs the step for the live beams, caches their tokens, and returns their candidates."""
        tensors, width = self._tensors, self._rules.beam_size
        columns: list[int] = []
        for number, row in self._rows.items():
            for beam, token in enumerate(row.tokens):
                columns += token, row.position, number * width + beam, number, row.slots[beam]
        tokens, positions, places, rows, slots = np.array(columns).reshape(-1, 5).T
        live, own = len(tokens), positions + 1
        tensors.tokens[:live], tensors.positions[:live], tensors.places[:live] = (
            tokens,
            positions,
            places,
        )
        tensors.beams.fill(0)
        tensors.beams.put(places, np.arange(live))
        depths = tensors.depths.reshape(len(tensors.places), -1)
        depths[places, 0] = own

        if not _WORTH_SHRINKING * self._count - _BEAM_STEP <= live <= self._count:
            self._count = -(-(live + live // 8) // _BEAM_STEP) * _BEAM_STEP
        offers = tensors.run(self._program, min(self._count, len(tensors.places)))
        tensors.write(rows, slots)
        depths[places, slots + 1] = own
        tensors.coverage += tensors.attention
        wanted = (
            None if self._rules.no_repeat_ngram_size else width + 1 + len(self._rules.suppressed)
        )
        return tuple(each[:live, :wanted].tolist() for each in offers)


def _give_slots(row: _Row, parents: list[int]) -> None:
    """Moves `row` on to its search's new beams, each of whose tokens gets the first free slot."""
    inherited, used = [row.ancestry[parent] for parent in parents], 0
    for each in inherited:
        used |= each
    row.slots, row.ancestry = [], []
    for each in inherited:
        bit = ~used & (used + 1)
        used |= bit
        row.slots.append(bit.bit_length() - 1)
        row.ancestry.append(each | bit)
    row.tokens = [ids[-1] for _, ids in row.search.beams]
    row.position, row.length = row.position + 1, used.bit_length()
