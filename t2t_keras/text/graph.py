"""The text rules and the tokenizer as TensorFlow ops. Tests hold them equal to the Python ones."""

import zlib
from collections.abc import Iterable

import numpy as np
import tensorflow as tf
import tensorflow_text

from t2t_keras.backends.process import native_logs_hidden
from t2t_keras.text import sentences
from t2t_keras.text.tokenizer import Side


def normalize(texts: tf.Tensor) -> tf.Tensor:
    composed = tensorflow_text.normalize_utf8(texts, "NFC")
    return tf.strings.strip(tf.strings.regex_replace(composed, sentences.WHITE_SPACE, " "))


def has_letter_or_digit(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_full_match(texts, f"(?s).*{sentences.LETTER_OR_DIGIT}.*")


def is_utf8(texts: tf.Tensor) -> tf.Tensor:
    return tf.equal(tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="ignore"), texts)


def split_sentences(normalized: tf.Tensor, split: tf.Tensor) -> tf.RaggedTensor:
    """Each text's sentences, or where `split` is false the text itself. An empty text has none."""
    marked = tf.where(split, _rewrite(normalized, sentences.SPLITTING_RULES), normalized)
    lines = tf.strings.split(marked, "\n")
    return tf.ragged.boolean_mask(lines, tf.not_equal(lines, ""))


def join_sentences(texts: tf.Tensor, groups: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """`count` texts, of which number n joins the `texts` whose group is n."""
    joined = tf.strings.unsorted_segment_join(texts, groups, count, separator="\n")
    return _rewrite(joined, sentences.JOINING_RULES)


def _rewrite(texts: tf.Tensor, rules: Iterable[tuple[str, str]]) -> tf.Tensor:
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


class GraphSide(tf.Module):
    """A tokenizer's Side."""

    def __init__(self, side: Side, vocab_size: int) -> None:
        super().__init__()
        # `tf.saved_model.load` tells models apart by name alone, and would give both sides one.
        name = f"pieces_{zlib.crc32(side.proto):x}"
        with native_logs_hidden():
            self._sentencepiece = tensorflow_text.SentencepieceTokenizer(side.proto, name=name)
        self._id_of_piece = np.array(side.id_map or range(len(side.processor)), np.int32)
        self._piece_of_id = np.array([side.piece_of_id.get(n, -1) for n in range(vocab_size)], "i4")
        self._starts_word = np.isin(np.arange(vocab_size), list(side.word_starts))

    def encode(self, normalized: tf.Tensor) -> tf.RaggedTensor:
        return tf.gather(self._id_of_piece, self._sentencepiece.tokenize(normalized))

    def decode(self, ids: tf.RaggedTensor) -> tf.Tensor:
        pieces = tf.gather(self._piece_of_id, ids)
        return self._sentencepiece.detokenize(tf.ragged.boolean_mask(pieces, pieces >= 0))

    def cut(self, ids: tf.RaggedTensor, room: int) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """The parts that `cutting.cut` makes of all rows, and the row that each is from."""
        reach, lengths = room // 4, ids.row_lengths()
        counts = tf.where(lengths <= room, tf.ones_like(lengths), -(-lengths // (room - reach)))
        parts = tf.ragged.range(counts)
        rows, numbers = parts.value_rowids(), parts.values
        even = numbers * tf.gather(lengths, rows) // tf.gather(counts, rows)
        even += tf.gather(ids.row_starts(), rows)
        starts = tf.where(tf.gather(self._starts_word, ids.values))[:, 0]
        earlier = tf.searchsorted(starts, even, side="right", out_type=tf.int64)
        nearest = tf.gather(tf.pad(starts, [[1, 0]], constant_values=-room), earlier)
        cuts = tf.where((numbers > 0) & (even - nearest <= reach), nearest, even)
        return tf.RaggedTensor.from_row_starts(ids.values, cuts, validate=False), rows
