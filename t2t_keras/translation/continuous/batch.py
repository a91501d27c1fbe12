"""Steps a batch of sentences through the decoder, and gives a finished one's row to the next."""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from t2t_keras.search.sentence_search import Finished, GreedySearch, SearchRules, SentenceSearch
from t2t_keras.translation.continuous.shapes import Shape
from t2t_keras.translation.continuous.tensors import StepTensors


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
    """Holds the sentences that one thread is decoding, in the first rows of `tensors`."""

    _search: Callable[..., Any]

    def __init__(
        self, tensors: StepTensors, rules: SearchRules, start_id: int, program: str
    ) -> None:
        self._tensors, self._rules = tensors, rules
        self._start_id, self._program = start_id, program
        self._rows: list[_Row] = []

    def __len__(self) -> int:
        return len(self._rows)

    @property
    def longest_source(self) -> int:
        return max((len(row.task.source) for row in self._rows), default=0)

    def admit(self, tasks: Sequence[Task]) -> None:
        """Encodes the sources of `tasks` into new rows."""
        kept = len(self)
        for task in tasks:
            search = self._search(self._rules, task.limit, task.forced)
            self._rows.append(_Row(task, search, tokens=[self._start_id]))
        self._fit(kept)
        self._tensors.encode([task.source for task in tasks], kept)

    def step(self) -> None:
        """Adds a token to every sentence, and finishes those whose search has ended."""
        self._fit(len(self))
        # The last row fills each gap, so none is left to pad.
        for number in reversed(self._advance()):
            row, last = self._rows[number], self._rows.pop()
            if last is not row:
                self._rows[number] = last
                self._tensors.move(len(self), number)
            row.task.finish(row.search.finished, row.coverage[: len(row.task.source)])

    @abc.abstractmethod
    def _advance(self) -> list[int]:
        """Runs one decoding step, and returns the rows whose search has ended, in order."""

    def _fit(self, kept: int) -> None:
        slots = beams = 0
        for row in self._rows:
            slots, beams = max(slots, row.length), beams + len(row.tokens)
        needed = Shape(len(self), self._rules.beam_size, self.longest_source, slots, beams)
        self._tensors.fit(needed, kept)


class GreedyBatch(Batch):
    """Keeps each row's one hypothesis in the slots of its positions."""

    _search = GreedySearch

    def _advance(self) -> list[int]:
        tensors, rows, count = self._tensors, self._rows, len(self)
        every, positions = np.arange(count), tensors.positions[:count]
        tensors.tokens[:count] = [row.tokens[0] for row in rows]
        positions[:] = [row.position for row in rows]
        depths, own = tensors.depths[:count, 0], positions + 1
        depths[:, 0] = own
        log_probs, candidates = (each.tolist() for each in tensors.run(self._program))
        tensors.write(every, positions)
        depths[every, own] = own
        tensors.coverage += tensors.attention

        ended = []
        for number, row in enumerate(rows):
            if row.task.forced is not None and not row.position:
                tensors.coverage[number] = 0
            row.tokens[0] = token = row.search.advance(log_probs[number], candidates[number])
            row.position, row.length = row.length, row.length + 1
            if token is None:
                row.coverage = tensors.coverage[number, 0].tolist()
                ended.append(number)
        return ended


class BeamBatch(Batch):
    """Shares a row's slots among its beams, and reuses a slot once no live beam has its token."""

    _search = SentenceSearch

    def _advance(self) -> list[int]:
        tensors, width, first = self._tensors, self._rules.beam_size, 0
        log_probs, candidates = self._run()
        ended, places, parent_places = [], [], []
        for number, row in enumerate(self._rows):
            last, start = first + len(row.tokens), number * width
            if row.task.forced is not None and not row.position:
                tensors.coverage[number] = 0
            parents = row.search.advance(log_probs[first:last], candidates[first:last])
            if row.search.winner is not None:
                row.coverage = tensors.coverage[number, row.search.winner].tolist()
            first = last
            if not parents:
                ended.append(number)
                continue
            _give_slots(row, parents)
            for beam, parent in enumerate(parents):
                if beam != parent:
                    places.append(start + beam)
                    parent_places.append(start + parent)
        if places:
            after, before = np.array(places), np.array(parent_places)
            for array in (tensors.depths, tensors.coverage):
                by_place = array.reshape(-1, array.shape[2])
                by_place[after] = by_place.take(before, axis=0)
        return ended

    def _run(self) -> tuple[Any, Any]:
        """Runs the step for the live beams, caches their tokens, and returns their candidates."""
        tensors, width = self._tensors, self._rules.beam_size
        columns: list[int] = []
        for number, row in enumerate(self._rows):
            for beam, token in enumerate(row.tokens):
                columns += token, row.position, number * width + beam, number, row.slots[beam]
        tokens, positions, places, rows, slots = np.array(columns).reshape(-1, 5).T
        live, own = len(tokens), positions + 1
        tensors.tokens[:live] = tokens
        tensors.positions[:live] = positions
        tensors.places[:live] = places
        tensors.beams.put(places, np.arange(live))  # A dead beam's place keeps any valid number.
        depths = tensors.depths.reshape(tensors.beams.size, -1)
        depths[places, 0] = own

        log_probs, candidates = tensors.run(self._program)
        tensors.write(rows, slots)
        depths[places, slots + 1] = own
        tensors.coverage += tensors.attention
        wanted = (
            None if self._rules.no_repeat_ngram_size else width + 1 + len(self._rules.suppressed)
        )
        return log_probs[:live, :wanted].tolist(), candidates[:live, :wanted].tolist()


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
