"""Runs the Keras model in TensorFlow. This engine supports every option."""

import dataclasses
import functools
import threading
from typing import Any

import numpy as np
import tensorflow as tf

from t2t_keras.backends.process import cores
from t2t_keras.models.directory import Trained
from t2t_keras.search.prefix_constraint import PrefixConstraint
from t2t_keras.search.sampling import Sampling
from t2t_keras.translation.capabilities import PIPELINE_OPTIONS, Capabilities
from t2t_keras.translation.inference import decoding
from t2t_keras.translation.inference.batching import BATCH_SIZE, BatchedSearch, batches_at_once
from t2t_keras.translation.inference.scoring import Scorer
from t2t_keras.translation.markup.alignment import Aligner
from t2t_keras.translation.options import SamplingOptions, SearchOptions
from t2t_keras.translation.pipeline.stages import Pipeline

_OPTIONS = PIPELINE_OPTIONS | {"sampling", "target_prefix", "scoring", "alignments"}
_SAMPLING_SPECS = tuple(tf.TensorSpec([], kind) for kind in (tf.float32, tf.int32, tf.float32))
_DRAWS = tf.TensorSpec([None, None], tf.float32), _SAMPLING_SPECS


@dataclasses.dataclass(frozen=True, kw_only=True)
class KerasEngine(Pipeline):
    """Runs the Python text pipeline around the Keras model, and also scores sentence pairs."""

    score: Scorer


def keras_pipeline(
    trained: Trained, batch_size: int = BATCH_SIZE, function: Any = None, threads: int | None = None
) -> KerasEngine:
    """Builds the engine for a model. `function` is a `decoding_function` that is already traced."""
    config, tokenizer, _ = trained
    # Training may have limited each op to one thread. Then each core gets its own batch.
    one_thread_an_op = tf.config.threading.get_intra_op_parallelism_threads() == 1
    workers = cores() if one_thread_an_op and not threads else batches_at_once(threads)
    searcher = BatchedSearch(_Search(trained, function), tokenizer.pad_id, batch_size, workers)
    attention = functools.partial(decoding.cross_attention, trained)
    attend = tf.function(attention, decoding.PAIR, autograph=False)
    limit = config.model.max_length
    aligner = Aligner(tokenizer, lambda *ids: attend(*ids).numpy(), searcher, limit)
    capabilities = Capabilities("Keras", _OPTIONS, languages=lambda: tokenizer.languages)
    parts = tokenizer, searcher, config.decoding, limit, aligner, capabilities
    return KerasEngine(*parts, score=Scorer(trained, workers))


class _Search:
    """Runs beam search or sampling, with or without a prefix. Each graph is traced on first use."""

    def __init__(self, trained: Trained, function: Any) -> None:
        self._trained, self._function = trained, function
        self._graph, self._tracing = functools.cache(self._trace), threading.Lock()

    def __call__(
        self, source_ids: Any, options: SearchOptions, sampling: Any = None, transitions: Any = None
    ) -> tuple[Any, Any, Any]:
        draws = self._draws(sampling, source_ids) if sampling else ()
        prefix = () if transitions is None else (transitions,)
        with self._tracing:  # Concurrent batches must not trace the same graph twice.
            graph = self._graph(bool(draws), bool(prefix))
        best = graph(source_ids, options, draws, prefix)
        return best.ids.numpy(), best.scores.numpy(), best.uncovered.numpy()

    def _draws(self, sampling: SamplingOptions, source_ids: Any) -> Any:
        """Seeds each row's random numbers with its own tokens, so its batch does not matter."""
        config, tokenizer, _ = self._trained
        limit = int(source_ids.shape[1] * config.decoding.most_growth)
        limit += config.decoding.extra_length
        rows = (row[: row.index(tokenizer.end_id)] for row in source_ids.tolist())
        draws = [np.random.RandomState([sampling.seed, *row]).rand(limit + 1) for row in rows]
        return np.array(draws, np.float32), (sampling.temperature, sampling.top_k, sampling.top_p)

    def _trace(self, samples: bool, has_prefix: bool) -> Any:
        if self._function and not (samples or has_prefix):
            return lambda source_ids, options, *_: self._function(source_ids, options)

        def search(source_ids: tf.Tensor, options: SearchOptions, draws: Any, prefix: Any) -> Any:
            def constrain(state: Any) -> Any:
                if has_prefix:
                    state = PrefixConstraint(state, prefix[0], tf.zeros_like(source_ids[:, :1]))
                return Sampling(state, *draws) if samples else state

            return decoding.decode(self._trained, source_ids, options, constrain=constrain)

        transitions = tf.TensorSpec([None, self._trained.tokenizer.vocab_size], tf.int32)
        inputs = (
            decoding.SOURCE_IDS,
            decoding.OPTIONS,
            _DRAWS * samples,
            (transitions,) * has_prefix,
        )
        graph = tf.function(search, inputs, autograph=False)
        graph.get_concrete_function()
        return graph
