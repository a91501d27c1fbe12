"""Implements GPT-2's byte-level BPE (Radford et al., 2019, section 2.2).

A text is pre-tokenised into words, and each byte is written as a printable character. SentencePiece
then applies the merges in order of rank, so stock TensorFlow Serving can run the tokenizer too.
"""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import ClassVar

from t2t_keras.text.patterns import split_by_pattern
from t2t_keras.text.subwords import model_proto
from t2t_keras.text.subwords.model import SubwordModel

_SPACES = r"\t-\r\x85\p{Z}"
# RE2 has no look-ahead, so pre-tokenisation takes two passes. The first gives each word at most one
# leading space.
CHUNK = f"[{_SPACES}]?[^{_SPACES}]+"
WORD = rf"'(?:[stmd]|re|ve|ll)| ?\p{{L}}+| ?\p{{N}}+| ?[^{_SPACES}\p{{L}}\p{{N}}]+"
BETWEEN_WORDS = " "  # No piece contains this separator, so no merge crosses it.

_UNPRINTABLE = [*range(33), *range(127, 161), 173]
CODE_OF_BYTE = [256 + _UNPRINTABLE.index(n) if n in _UNPRINTABLE else n for n in range(256)]
_BYTE_OF_CODE = {code: byte for byte, code in enumerate(CODE_OF_BYTE)}


@dataclasses.dataclass(frozen=True)
class BytePairModel(SubwordModel):
    """Encodes and decodes text with byte-level BPE.

    Piece n is token n. One extra piece at the end is the unknown piece, which separates words and
    which `encode` drops.
    """

    word_mark: ClassVar[str] = chr(CODE_OF_BYTE[ord(" ")])
    reads_any_text: ClassVar[bool] = True

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        words = [
            BETWEEN_WORDS.join(map(_printable, split_by_pattern(text, CHUNK))) for text in texts
        ]
        return [[x for x in row if x != self.unknown_id] for row in super().encode(words)]

    def decode(self, ids: Iterable[int]) -> str:
        return b"".join(map(self.bytes_of, ids)).decode("utf-8", "replace")

    def bytes_of(self, token: int) -> bytes:
        """Returns the bytes that `token` decodes to, of which a special token has none."""
        piece: str = "" if self.processor.is_control(token) else self.processor.id_to_piece(token)
        return piece.translate(_BYTE_OF_CODE).encode("latin-1", "replace")


@functools.lru_cache(50_000)
def _printable(chunk: str) -> str:
    """Splits `chunk` into words, and writes each of their bytes as a printable character."""
    words = (word.encode().decode("latin-1") for word in split_by_pattern(chunk, WORD) if word)
    return BETWEEN_WORDS.join(word.translate(CODE_OF_BYTE) for word in words)


def build_byte_pair_model(tokens: Sequence[str], ranks: Mapping[str, int]) -> BytePairModel:
    """Builds a model from GPT-2's vocabulary, where `ranks` orders the tokens that merges make.

    A token of several characters that no merge makes is a special token.
    """
    model = model_proto.parse_model(b"")
    model.trainer_spec.model_type, spec = model_proto.BPE, model.normalizer_spec
    spec.add_dummy_prefix = spec.remove_extra_whitespaces = spec.escape_whitespaces = False
    for token in tokens:
        kind = model_proto.NORMAL if len(token) == 1 or token in ranks else model_proto.CONTROL
        model.pieces.add(piece=token, score=-ranks.get(token, 0), type=kind)
    model.pieces.add(piece="<between words>", type=model_proto.UNKNOWN)
    return BytePairModel(model.SerializeToString())
