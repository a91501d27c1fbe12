"""Wraps an engine, so that each of its calls of the model becomes a job for the scheduler."""

import dataclasses
import itertools
from collections.abc import Callable
from typing import Any, TypeAlias

from t2t_keras.server.scheduling import Job
from t2t_keras.text.patterns import SPAN
from t2t_keras.translation.capabilities import Capabilities, Engine
from t2t_keras.translation.continuous.search import ContinuousSearch, Take
from t2t_keras.translation.inference.batching import BatchedSearch, rows_that_fit
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.pipeline import segmentation
from t2t_keras.translation.pipeline.stages import Pipeline
from t2t_keras.translation.results import TranslationResult

Schedule: TypeAlias = Callable[[Job], list[Any]]  # Waits for a job's results.

# A short search has at most this many source tokens times beams. Attention is quadratic, so the
# tokens of a sentence count for more once it is over the usual length.
_SHORT_SEARCH, _USUAL_LENGTH = 1000, 32
_PART, _CALL = 400, 4000  # The sizes of a text's parts and of a call of an export, in characters.
_CALLS_AT_ONCE = 2  # One call's batches fill the cores while the other's last batch ends.


def workers_for(engine: Engine) -> int:
    """Returns how many batches keep the engine's cores busy."""
    return engine.searcher.workers if isinstance(engine, Pipeline) else _CALLS_AT_ONCE


def scheduled(engine: Engine, schedule: Schedule) -> Engine:
    """Returns an engine that gives the same results, but runs its model through `schedule`.

    The Python pipeline gets each text whole, and only its search over token ids is divided.
    """
    if not isinstance(engine, Pipeline):
        return _ScheduledExport(engine, schedule)
    kind: Any = (
        _ContinuousSearch if isinstance(engine.searcher, ContinuousSearch) else _ScheduledSearch
    )
    searcher = kind(engine.searcher, schedule)
    if not (aligner := engine.aligner):
        return dataclasses.replace(engine, searcher=searcher)

    def attend(*ids: Any) -> Any:
        job = Job(lambda batch, _: [aligner.attend(*batch[0])], [ids], [1], is_short=True)
        return schedule(job)[0]

    own = dataclasses.replace(aligner, attend=attend, searcher=searcher)
    return dataclasses.replace(engine, searcher=searcher, aligner=own)


@dataclasses.dataclass(frozen=True)
class _ScheduledSearch:
    """Replaces a `BatchedSearch`, and leaves the forming of batches to the scheduler."""

    searcher: BatchedSearch
    schedule: Schedule

    def __call__(
        self, sources: list[list[int]], options: SearchOptions, **constraints: Any
    ) -> list[Any]:
        own = self.searcher

        def run(batch: list[list[int]], is_express: bool) -> list[Any]:
            # LiteRT has a separate interpreter for a lone batch, which long jobs must leave free.
            search = (is_express and own.single_batch_search) or own.search
            serial = dataclasses.replace(own, search=search, single_batch_search=None, workers=1)
            return serial(batch, options, **constraints)

        lengths, beams = list(map(len, sources)), options.beam_size
        room = min(own.batch_tokens, rows_that_fit(own.batch_size, 1, 1))
        sizes = [max(length * beams / room, 1 / own.batch_size) for length in lengths]
        key = options if all(each is None for each in constraints.values()) else None
        return self.schedule(Job(run, sources, sizes, _is_short(sources, options), key))


@dataclasses.dataclass(frozen=True)
class _ContinuousSearch:
    """Replaces a `ContinuousSearch`, whose free rows the scheduler fills from any request."""

    searcher: ContinuousSearch
    schedule: Schedule

    def __call__(self, sources: list[list[int]], options: SearchOptions) -> list[Any]:
        def run(take: Take, is_express: bool) -> None:
            self.searcher.run(take, options, is_express, self.searcher.batch_size)

        sizes, is_short = list(map(len, sources)), _is_short(sources, options)
        return self.schedule(Job(run, sources, sizes, is_short, options, is_continuous=True))


def _is_short(sources: list[list[int]], options: SearchOptions) -> bool:
    cost = sum(len(ids) * max(1, len(ids) / _USUAL_LENGTH) for ids in sources)
    return bool(options.beam_size * cost <= _SHORT_SEARCH)


@dataclasses.dataclass(frozen=True)
class _ScheduledExport:
    """Sends runs of whole sentences to an export, which has the text pipeline in its graph."""

    engine: Engine
    schedule: Schedule

    @property
    def capabilities(self) -> Capabilities:
        return self.engine.capabilities

    def __call__(self, texts: list[str], request: Request) -> list[TranslationResult]:
        by_text = [_parts(text, request) for text in texts]
        parts = list(itertools.chain(*by_text))
        sizes = [(len(part) + 10) / _CALL for part in parts]
        key = [value.terms if name == "glossary" else value for name, value in request]
        is_short = sum(map(len, parts)) + len(parts) <= _PART
        job = Job(lambda batch, _: self.engine(batch, request), parts, sizes, is_short, key)
        found = iter(self.schedule(job))
        return [segmentation.join_results([next(found) for _ in own]) for own in by_text]


def _parts(text: str, request: Request) -> list[str]:
    """Splits `text` between sentences, but only if each part reads as it does in the whole."""
    if len(text) <= _PART:
        return [text]
    sentences, parts = segmentation.split_sentences(text, request), [""]
    for sentence in sentences:
        source = sentence.unmask()
        # A span may be the content of a <pre> that has just opened, and >> a language tag.
        if len(parts[-1]) >= _PART and not sentence.text.startswith((SPAN, ">>")):
            parts.append("")
        parts[-1] += source
    again = [each for part in parts for each in segmentation.split_sentences(part, request)]
    return parts if again == sentences else [text]
