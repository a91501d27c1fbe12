"""Implements `ContinuousSearch`, which refills a batch on each core until the sources run out."""

import collections
import contextlib
import functools
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import numpy as np

from t2t_keras.backends.compiled_model import CompiledModel, Model, aligned_zeros
from t2t_keras.config import DecodingConfig
from t2t_keras.config.schema import MAX_BEAM_SIZE
from t2t_keras.search.sentence_search import Finished, SearchRules
from t2t_keras.text.tokenizer import Tokenizer
from t2t_keras.translation.continuous.batch import Batch, BeamBatch, GreedyBatch, Task
from t2t_keras.translation.continuous.layout import SPARE_CANDIDATES, ProgramLayout
from t2t_keras.translation.continuous.shapes import ShapePlanner
from t2t_keras.translation.continuous.tensors import StepTensors
from t2t_keras.translation.inference.batching import Hypothesis
from t2t_keras.translation.inference.omissions import find_omission
from t2t_keras.translation.options import SearchOptions

Fits: TypeAlias = Callable[[list[int]], bool]
# Takes a test of whether a source still fits, and returns the next sources that do,
# each with the call that receives its hypotheses.
Take: TypeAlias = Callable[[Fits], Sequence[tuple[list[int], Callable[[Any], None]]]]

# A file's rows are refilled once no more than this share is still in use. Refilling sooner mixes
# short outputs with long ones, and the padding then costs more than the fuller steps save.
_REFILL_SHARE = 1 / 16
# A batch's KV cache may take this share of the weights' size, or this many bytes. A larger batch
# saves no time, since its keys and values no longer stay in the processor's caches.
_CACHE_SHARE, _MIN_CACHE_BYTES = 0.4, 8e6
# A worker frees its KV caches after this many sentences, or a server's memory would creep up with
# each batch that is the largest so far. New pages are too slow to do so after every batch.
_MAX_AGE = 1000
_SHARED_BYTES = 16e6  # A smaller model's matrix products end before a second thread wakes.
_MIN_SHARED_BATCH = 8  # Batches shrink to give each worker one, but not below this size.


class ContinuousSearch:
    """Searches any number of sources, as `BatchedSearch` does, with continuous batching."""

    def __init__(
        self,
        model: Model,
        layout: ProgramLayout,
        tokenizer: Tokenizer,
        decoding: DecodingConfig,
        batch_size: int,
        workers: int,
    ) -> None:
        self._model, self._layout = model, layout
        self._tokenizer, self._decoding = tokenizer, decoding
        self.batch_size, self.workers = batch_size, workers
        self._most_slots = max(_MIN_CACHE_BYTES, _CACHE_SHARE * model.size) / layout.slot_bytes
        self._lone_threads = workers if model.size > _SHARED_BYTES else 1
        # The last one used is the next one taken, so none is made until all others are busy.
        self._idle = collections.defaultdict[int, queue.LifoQueue[Any]](queue.LifoQueue)
        self._room = threading.BoundedSemaphore(workers + 1)
        with self._borrowed(self._lone_threads):  # A damaged conversion fails here.
            pass

    def __call__(self, sources: list[list[int]], options: SearchOptions) -> list[list[Hypothesis]]:
        """Returns each source's hypotheses, best first."""
        if not sources:
            return []
        # The longest go first, so that a batch has little padding and workers finish together.
        waiting = sorted(range(len(sources)), key=lambda row: len(sources[row]))
        found: dict[int, list[Hypothesis]] = {}
        workers = max(1, min(self.workers, len(sources) // _MIN_SHARED_BATCH))
        lock = threading.Lock()

        def take(fits: Fits) -> Any:
            with lock:
                rows = []
                while waiting and fits(sources[waiting[-1]]):
                    rows.append(waiting.pop())
            return [(sources[row], functools.partial(found.__setitem__, row)) for row in rows]

        work = functools.partial(
            self.run, take, options, workers == 1, -(-len(sources) // workers), _REFILL_SHARE
        )
        if workers == 1:
            work()
        else:
            with ThreadPoolExecutor(workers - 1) as pool:
                others = [pool.submit(work) for _ in range(workers - 1)]
                try:
                    work()
                finally:
                    with lock:
                        waiting.clear()  # After Ctrl-C, the others only finish their rows.
            for each in others:
                each.result()
        return [found[row] for row in range(len(sources))]

    def run(
        self,
        take: Take,
        options: SearchOptions,
        is_alone: bool,
        most_rows: int,
        refill_share: float = 1.0,
    ) -> None:
        """Decodes in this thread until `take` has no more sources and every row has finished.

        A batch that `is_alone` may use every core. `take` is asked before each step at which the
        batch has at most `refill_share` of the sentences that it had after its last refill.
        """
        rules, most_rows = self._rules(options), min(most_rows, self.batch_size)
        with self._borrowed(self._lone_threads if is_alone else 1) as (_, tensors):
            batch, filled = self._batch(tensors, rules), 0
            while True:
                if len(batch) <= refill_share * filled and (
                    taken := take(self._fitting(batch, most_rows, options))
                ):
                    batch.admit([self._task(*each, rules, options) for each in taken])
                    filled = len(batch)
                elif not batch:
                    break
                batch.step()
            if tensors.age >= _MAX_AGE:
                tensors.clear()

    def attend(self, source_ids: Any, target_ids: Any) -> Any:
        """Returns every head's cross-attention weights [layers · H, T, S] for one sentence pair."""
        shape = self._layout.decoders[0]
        arrays = {
            "weights": aligned_zeros((shape.layers * shape.heads, len(target_ids), len(source_ids)))
        }
        for name, ids in (("source_ids", source_ids), ("target_ids", target_ids)):
            arrays[name] = aligned_zeros((len(ids),), np.int32)
            arrays[name][:] = ids
        with self._borrowed(self._lone_threads) as (model, _):
            model.bind("attend", arrays)()
        return arrays["weights"]

    def _fitting(self, batch: Batch, most_rows: int, options: SearchOptions) -> Fits:
        """Returns a test of whether one more source fits in a batch, which counts those that do."""
        rows, longest = len(batch), batch.longest_source
        # Beams share most of their tokens, but a wide beam has many of its own.
        growth = 1 + max(1, options.length_ratio) * (1 + options.beam_size / 16)

        def fits(source: list[int]) -> bool:
            nonlocal rows, longest
            length = len(source)
            slots = (rows + 1) * max(longest, length) * growth
            if rows and (rows == most_rows or slots > self._most_slots):
                return False
            rows, longest = rows + 1, max(longest, length)
            return True

        return fits

    def _batch(self, tensors: StepTensors, rules: SearchRules) -> Batch:
        # N-gram blocking may rule out any number of the candidates.
        wanted = MAX_BEAM_SIZE if rules.no_repeat_ngram_size else rules.beam_size
        offered = self._layout.candidates["beams"] - SPARE_CANDIDATES
        program = "greedy" if wanted == 1 else "beams" if wanted <= offered else "widest"
        kind = GreedyBatch if program == "greedy" else BeamBatch
        return kind(tensors, rules, self._tokenizer.start_id, program)

    def _rules(self, options: SearchOptions) -> SearchRules:
        own = self._decoding
        return SearchRules(
            self._tokenizer.end_id,
            options.beam_size,
            options.n_best,
            options.length_penalty + options.length_bonus,
            own.beam_margin,
            frozenset(() if options.may_write_unknown else self._layout.unknown_ids),
            own.min_length + self._tokenizer.forces_first_token,
            own.no_repeat_ngram_size,
            own.length_normalization,
            own.early_stopping,
        )

    def _task(
        self,
        source: list[int],
        deliver: Callable[[Any], None],
        rules: SearchRules,
        options: SearchOptions,
    ) -> Task:
        """Describes a source's search, which `deliver`s what `decoding.decode` would return."""
        tokenizer, own = self._tokenizer, self._decoding
        forced = int(tokenizer.forces_first_token)
        limit = int(np.float32(len(source)) * np.float32(own.most_growth)) + own.extra_length
        limit = min(limit, options.max_length, self._layout.position_limit or limit)

        def finish(finished: list[Finished], coverage: list[float]) -> None:
            found = [
                Hypothesis(
                    list(ids[forced:]), score * rules.penalty(len(ids), options.length_bonus)
                )
                for score, ids in finished[: options.n_best]
            ]
            if found:
                seen = [0.0] * forced + coverage
                uncovered = find_omission(
                    tokenizer, source, seen, len(found[0].ids), options.length_ratio
                )
                found[0] = found[0]._replace(uncovered=uncovered)
            deliver(found + [Hypothesis([], -np.inf)] * (options.n_best - len(found)))

        return Task(source[forced:], limit + forced, source[0] if forced else None, finish)

    @contextlib.contextmanager
    def _borrowed(self, threads: int) -> Iterator[tuple[CompiledModel, StepTensors]]:
        """Lends a compiled model and its tensors. Callers beyond the cores wait their turn."""
        with self._room:
            try:
                worker = self._idle[threads].get_nowait()
            except queue.Empty:
                compiled = CompiledModel(self._model, threads)
                plan = ShapePlanner(self._model.size, self._layout.slot_bytes)
                worker = compiled, StepTensors(compiled, self._layout, plan)
            yield worker  # After an error its state is unknown, so it is not put back.
            self._idle[threads].put(worker)
