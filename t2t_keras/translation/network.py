"""What needs the probability of every token: sampling, a target prefix, and scoring pairs.

The int8 conversion and the exports have a shortlist in its place, so these run in TensorFlow.
"""

import dataclasses
import functools
import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.data.corpus import Pair
from t2t_keras.models.directory import Trained
from t2t_keras.search.following import Following
from t2t_keras.search.sampling import Sampling
from t2t_keras.translation.answers import Answer, PairScore
from t2t_keras.translation.batches import Search
from t2t_keras.translation.completing import Completing
from t2t_keras.translation.decoding import OPTIONS, SOURCE_IDS, decode, local_pipeline
from t2t_keras.translation.options import Drawing, Request, SearchOptions
from t2t_keras.translation.pair_scores import Scorer

_SHAPE = tuple(tf.TensorSpec([], kind) for kind in (tf.float32, tf.int32, tf.float32))
_DRAWS = tf.TensorSpec([None, None], tf.float32), _SHAPE


class Network:
    """Each graph is traced when it is first needed."""

    def __init__(self, trained: Trained, batch_size: int, threads: int | None) -> None:
        self._trained, self._cached = trained, functools.cache(self._traced)
        self._tracing = threading.Lock()  # Batches start side by side.
        self.pipeline = local_pipeline(trained, batch_size, self._usual, threads)

    def sampled(self, drawing: Drawing, texts: list[str], request: Request) -> list[Answer]:
        searcher = dataclasses.replace(self.pipeline.searcher, search=self._search(drawing))
        return dataclasses.replace(self.pipeline, searcher=searcher)(texts, request)

    def completed(
        self, drawing: Drawing | None, text: str, prefix: str, request: Request
    ) -> Answer:
        def held_search(source_ids: list[int], moves: Any, options: SearchOptions) -> Any:
            search = self._search(drawing, moves)
            return dataclasses.replace(self.pipeline.searcher, search=search)(
                [source_ids], options
            )[0]

        return Completing(self.pipeline, held_search)(text, prefix, request)

    def scores(self, pairs: Sequence[Pair]) -> list[PairScore]:
        return self._scorer(pairs)

    @functools.cached_property
    def _scorer(self) -> Scorer:
        return Scorer(self._trained, self.pipeline.searcher.workers)

    def _usual(self, source_ids: Any, options: SearchOptions) -> Any:
        return self._graph(False, False)(source_ids, options, (), ())

    def _search(self, drawing: Drawing | None, moves: Any = None) -> Search:
        graph = self._graph(drawing is not None, moves is not None)

        def search(source_ids: Any, options: SearchOptions) -> tuple[Any, Any]:
            draws = self._draws(drawing, source_ids) if drawing else ()
            best = graph(source_ids, options, draws, () if moves is None else (moves,))
            return best.ids.numpy(), best.scores.numpy()

        return search

    def _draws(self, drawing: Drawing, source_ids: Any) -> Any:
        """A row's come from the seed and its own tokens, so its batch does not matter."""
        config, tokenizer, _ = self._trained
        most = int(source_ids.shape[1] * config.decoding.most_growth) + config.decoding.extra_length
        rows = (row[: row.index(tokenizer.end_id)] for row in source_ids.tolist())
        draws = [np.random.RandomState([drawing.seed, *row]).rand(most + 1) for row in rows]
        return np.array(draws, np.float32), (drawing.temperature, drawing.top_k, drawing.top_p)

    def _graph(self, is_drawn: bool, is_held: bool) -> Any:
        with self._tracing:
            return self._cached(is_drawn, is_held)

    def _traced(self, is_drawn: bool, is_held: bool) -> Any:
        def search(source_ids: tf.Tensor, options: SearchOptions, draws: Any, moves: Any) -> Any:
            def steer(state: Any) -> Any:
                if is_held:
                    state = Following(state, moves[0], tf.zeros_like(source_ids[:, :1]))
                return Sampling(state, *draws) if is_drawn else state

            return decode(self._trained, source_ids, options, steer=steer)

        moves = tf.TensorSpec([None, self._trained.tokenizer.vocab_size], tf.int32)
        inputs = [SOURCE_IDS, OPTIONS, _DRAWS * is_drawn, (moves,) * is_held]
        graph = tf.function(search, inputs, autograph=False)
        graph.get_concrete_function()
        return graph
