"""The one place where a model meets search. Python, the SavedModel and TFLite all run this."""

from typing import Any

import tensorflow as tf

from t2t_keras.config import Config
from t2t_keras.models import Transformer
from t2t_keras.pipeline import BATCH_SIZE, Pipeline
from t2t_keras.search.beam import BeamSearch, Hypotheses
from t2t_keras.tokenizer import Tokenizer
from t2t_keras.translator import SearchOptions

_BATCHES_AT_ONCE = 2  # One batch's small ops fill the cores that the other's leave idle.

SOURCE_IDS = tf.TensorSpec([None, None], tf.int32, name="source_ids")
_COUNT = tf.TensorSpec([], tf.int32)
_OPTIONS = SearchOptions(_COUNT, _COUNT, tf.TensorSpec([], tf.float32), _COUNT, _COUNT)


def decode(
    model: Transformer, tokenizer: Tokenizer, source_ids: tf.Tensor, options: SearchOptions
) -> Hypotheses:
    """The best translations of `source_ids` [B, S]. Whatever follows an end token is padding."""
    ends = tf.cast(tf.equal(source_ids, tokenizer.end_id), tf.int32)
    source_mask = tf.equal(tf.cumsum(ends, axis=1, exclusive=True), 0)
    source_lengths = tf.reduce_sum(tf.cast(source_mask, tf.int32), axis=1)
    limits = tf.minimum(source_lengths + options.extra_length, options.max_length)
    search = BeamSearch(
        tokenizer.vocab_size,
        tokenizer.pad_id,
        tokenizer.start_id,
        tokenizer.end_id,
        tokenizer.banned_ids,
        options.beam_size,
        options.n_best,
        options.length_penalty,
    )
    return search(*model.start_decoding(source_ids, source_mask), limits)


def decoding_function(model: Transformer, tokenizer: Tokenizer) -> Any:
    """`decode` as one `tf.function`, traced once for all shapes and options."""
    return tf.function(
        lambda source_ids, options: decode(model, tokenizer, source_ids, options),
        input_signature=[SOURCE_IDS, _OPTIONS],
        autograph=False,
    )


def local_pipeline(
    config: Config, tokenizer: Tokenizer, model: Transformer, batch_size: int = BATCH_SIZE
) -> Pipeline:
    """Text to text with `model`, in this process."""
    function = decoding_function(model, tokenizer)
    function.get_concrete_function()  # Now, not in whichever threads call first.

    def search(source_ids: Any, options: SearchOptions) -> tuple[Any, Any]:
        best = function(source_ids, options)
        return best.ids.numpy(), best.scores.numpy()

    return Pipeline(
        tokenizer, search, config.decoding, config.model.max_length, batch_size, _BATCHES_AT_ONCE
    )
