"""Implements GPT-2's byte-level BPE in TensorFlow ops."""

import numpy as np
import tensorflow as tf

from t2t_keras.text.graph.patterns import DIVIDER
from t2t_keras.text.graph.tokenizer import GraphSubwordModel
from t2t_keras.text.subwords.byte_pairs import (
    BETWEEN_WORDS,
    CHUNK,
    CODE_OF_BYTE,
    WORD,
    BytePairModel,
)
from t2t_keras.text.subwords.model import SubwordModel

_CODES = np.array(CODE_OF_BYTE, np.int32)
_CODES[ord(DIVIDER)] = ord(BETWEEN_WORDS)


class GraphBytePairModel(GraphSubwordModel):
    """Encodes and decodes a vector of texts as `BytePairModel` does in Python."""

    def __init__(self, subwords: BytePairModel, vocab_size: int) -> None:
        super().__init__(subwords, vocab_size)
        self._unknown_id = subwords.unknown_id
        self._bytes = np.array(list(map(subwords.bytes_of, range(vocab_size))), object)

    def encode(self, normalized: tf.Tensor) -> tf.RaggedTensor:
        parted = normalized
        for pattern in (CHUNK, WORD):
            parted = tf.strings.regex_replace(parted, pattern, DIVIDER + rb"\0" + DIVIDER)
        every_byte = tf.io.decode_raw(tf.strings.reduce_join(parted), tf.uint8)
        codes = tf.gather(_CODES, tf.cast(every_byte, tf.int32))
        rows = tf.RaggedTensor.from_row_lengths(codes, tf.strings.length(parted), validate=False)
        ids = super().encode(tf.strings.unicode_encode(rows, "UTF-8"))
        return tf.ragged.boolean_mask(ids, tf.not_equal(ids, self._unknown_id))

    def decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        parts = tf.gather(self._bytes, ids.values)
        joined = tf.strings.unsorted_segment_join(parts, ids.value_rowids(), ids.nrows())
        return tf.strings.unicode_transcode(joined, "UTF-8", "UTF-8")


def graph_subword_model(subwords: SubwordModel, vocab_size: int) -> GraphSubwordModel:
    """Returns the TensorFlow counterpart of either kind of subword model."""
    if isinstance(subwords, BytePairModel):
        return GraphBytePairModel(subwords, vocab_size)
    return GraphSubwordModel(subwords, vocab_size)
