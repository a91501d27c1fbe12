"""Runs beam search over any number of sources inside the graph, in batches of bounded size."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from t2t_keras.translation.inference.batching import BATCH_SIZE, rows_that_fit
from t2t_keras.translation.inference.decoding import Decoded
from t2t_keras.translation.options import SearchOptions

# Each step reads all the weights, which on a CPU takes about as long as searching this many rows.
_ROWS_OF_A_STEP = 16


class FlatHypotheses(NamedTuple):
    """Holds one entry for each hypothesis, ordered by source and then best first."""

    source: tf.Tensor
    rank: tf.Tensor
    score: tf.Tensor
    uncovered: tf.Tensor  # [hypotheses, 3]: that of the source's best hypothesis.
    ids: tf.RaggedTensor


def search_in_batches(
    search: Callable[[tf.Tensor, SearchOptions], Decoded],
    sources: tf.RaggedTensor,
    options: SearchOptions,
    pad_id: int,
) -> FlatHypotheses:
    """Searches `sources` in batches that have the same options and similar lengths.

    Each source has its own options, since Serving batches the rows of different clients together.
    """
    lengths = tf.cast(sources.row_lengths(), tf.int32)
    as_ints = [tf.bitcast(tf.cast(option, tf.float32), tf.int32) for option in options]
    groups = tf.unique(tf.strings.join(list(map(tf.strings.as_string, as_ints)), " ")).idx
    order = tf.argsort(-lengths, stable=True)
    order = tf.gather(order, tf.argsort(tf.gather(groups, order), stable=True))

    def one_batch(start: tf.Tensor, columns: list[tf.TensorArray]) -> Any:
        first = order[start]
        shared = SearchOptions(*(option[first] for option in options))
        room = rows_that_fit(BATCH_SIZE, shared.beam_size, lengths[first])
        batch = order[start : start + tf.clip_by_value(room, 1, BATCH_SIZE)]
        batch = tf.boolean_mask(batch, tf.equal(tf.gather(groups, batch), groups[first]))
        batch = batch[: _rows_worth_padding(tf.gather(lengths, batch))]
        best = search(tf.gather(sources, batch).to_tensor(pad_id), shared)
        parts = (
            tf.repeat(batch, shared.n_best),
            tf.tile(tf.range(shared.n_best), [tf.size(batch)]),
            tf.reshape(best.scores, [-1]),
            tf.reshape(tf.repeat(best.uncovered, shared.n_best, axis=0), [-1]),
            tf.reshape(best.lengths, [-1]),
            tf.boolean_mask(best.ids, tf.sequence_mask(best.lengths, tf.shape(best.ids)[2])),
        )
        written = [each.write(each.size(), part) for each, part in zip(columns, parts, strict=True)]
        return start + tf.size(batch), written

    columns = [
        tf.TensorArray(dtype, 0, dynamic_size=True, infer_shape=False, element_shape=[None])
        for dtype in (tf.int32, tf.int32, tf.float32, tf.int32, tf.int32, tf.int32)
    ]
    _, columns = tf.while_loop(
        lambda start, _: start < tf.size(order), one_batch, (0, columns), parallel_iterations=1
    )
    source, rank, score, uncovered, sizes, ids = (column.concat() for column in columns)
    ids = tf.RaggedTensor.from_row_lengths(ids, sizes, validate=False)
    found = FlatHypotheses(source, rank, score, tf.reshape(uncovered, [-1, 3]), ids)
    in_order = tf.argsort(source, stable=True)
    return FlatHypotheses(*(tf.gather(field, in_order) for field in found))


def _rows_worth_padding(lengths: tf.Tensor) -> tf.Tensor:
    """Returns how many sources of these falling `lengths` to search in one batch.

    The rest wait for the next batch if the padding that they save outweighs that batch's steps.
    """
    count = tf.size(lengths)
    savings = (count - tf.range(count)) * (lengths[0] - lengths) - _ROWS_OF_A_STEP * lengths
    most, place = tf.math.top_k(savings)
    return tf.where(most[0] > 0, place[0], count)
