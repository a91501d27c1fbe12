"""Converts one language's text to token ids and back with SentencePiece."""

import dataclasses
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import ClassVar, TypeAlias

import sentencepiece

_MIN_THREADED_TEXTS = 2000
WORD_MARK = "▁"
Spellings: TypeAlias = tuple[tuple[str, str], ...]  # A capital, and a pattern for what follows it.


@dataclasses.dataclass(frozen=True)
class SubwordModel:
    """Wraps one language's SentencePiece model.

    `id_map` maps pieces to token ids if they differ.
    """

    proto: bytes = dataclasses.field(repr=False)
    id_map: tuple[int, ...] | None = dataclasses.field(default=None, repr=False)
    spellings: Spellings = ()  # The contexts of capitals that fine-tuning added: see `casing`.

    word_mark: ClassVar[str] = WORD_MARK  # How a piece spells the space before a word.
    reads_any_text: ClassVar[bool] = False  # Whether every character is read as well as any other.

    @cached_property
    def processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.proto)

    @property
    def ids(self) -> Sequence[int]:
        """Returns the model's token id for each SentencePiece piece."""
        return self.id_map or range(len(self.processor))

    @cached_property
    def piece_of_id(self) -> dict[int, int]:
        """Maps each token id to the index of its piece.

        Pieces that the model lacks share the id of `<unk>`, and that id maps to `<unk>`, which
        comes first.
        """
        return {token: piece for piece, token in reversed(list(enumerate(self.ids)))}

    @cached_property
    def unknown_id(self) -> int:
        return int(self.ids[self.processor.unk_id()])

    @cached_property
    def word_starts(self) -> frozenset[int]:
        """Returns the token ids whose pieces begin a word."""
        return frozenset(
            token
            for token, piece in self.piece_of_id.items()
            if self.processor.id_to_piece(piece).startswith(self.word_mark)
        )

    @cached_property
    def ordinary_ids(self) -> dict[str, int]:
        """Maps each text piece to its token id, omitting unknown, control and byte pieces."""
        return {text: token for token in self.piece_of_id if (text := self.ordinary_piece(token))}

    def ordinary_piece(self, token: int) -> str:
        """Returns a token's piece, or "" for an unknown, control or byte piece or for no piece."""
        own, piece = self.processor, self.piece_of_id.get(token)
        if piece is None or own.is_unknown(piece) or own.is_control(piece) or own.is_byte(piece):
            return ""
        return str(own.id_to_piece(piece))

    @cached_property
    def characters(self) -> frozenset[str]:
        """Returns the characters that have their own piece and survive a round trip unchanged."""
        pieces = self.processor.id_to_piece(list(range(len(self.processor))))
        single = [piece for piece in pieces if len(piece) == 1]
        rows = zip(single, self.encode(single), strict=True)
        return frozenset(char for char, ids in rows if self.decode(ids) == char)

    def lacks(self, char: str) -> bool:
        """Returns whether `char` encodes to `<unk>`."""
        return self.unknown_id in self.encode([char])[0]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """Returns the token ids of each normalised text, without special tokens."""
        # Starting SentencePiece's threads takes as long as encoding a hundred sentences.
        encode = self.processor.encode
        rows = encode(list(texts)) if len(texts) > _MIN_THREADED_TEXTS else list(map(encode, texts))
        return [[self.id_map[piece] for piece in row] for row in rows] if self.id_map else rows

    def decode(self, ids: Iterable[int]) -> str:
        pieces = [self.piece_of_id[token] for token in ids if token in self.piece_of_id]
        return str(self.processor.decode(pieces))
