"""Text to token ids and back, through SentencePiece."""

import dataclasses
import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import Self

import sentencepiece

from t2t_keras.errors import UserError, nearest
from t2t_keras.text.languages import same_language
from t2t_keras.text.patterns import compiled

_MANY = 2000
WORD_MARK = "▁"
LANGUAGE_TAG = ">>[^ <>]+<<"
TAG_AT_START = rf"^\s*({LANGUAGE_TAG}) *"


@dataclasses.dataclass(frozen=True)
class Side:
    """One language's SentencePiece model, and the model's id for each piece if they differ."""

    proto: bytes = dataclasses.field(repr=False)
    id_map: tuple[int, ...] | None = dataclasses.field(default=None, repr=False)

    @cached_property
    def processor(self) -> sentencepiece.SentencePieceProcessor:
        return sentencepiece.SentencePieceProcessor(model_proto=self.proto)

    @property
    def ids(self) -> Sequence[int]:
        """The model's id for each piece."""
        return self.id_map or range(len(self.processor))

    @cached_property
    def piece_of_id(self) -> dict[int, int]:
        """Pieces that the model lacks share the id of `<unk>`, which comes first and keeps it."""
        return {token: piece for piece, token in reversed(list(enumerate(self.ids)))}

    @cached_property
    def unknown_id(self) -> int:
        return int(self.ids[self.processor.unk_id()])

    @cached_property
    def word_starts(self) -> frozenset[int]:
        """The ids whose pieces begin a word."""
        return frozenset(
            token
            for token, piece in self.piece_of_id.items()
            if self.processor.id_to_piece(piece).startswith(WORD_MARK)
        )

    @cached_property
    def characters(self) -> frozenset[str]:
        """Those that have a piece of their own, and come back from it unchanged."""
        pieces = self.processor.id_to_piece(list(range(len(self.processor))))
        single = [piece for piece in pieces if len(piece) == 1]
        rows = zip(single, self.encode(single), strict=True)
        return frozenset(char for char, ids in rows if self.decode(ids) == char)

    def lacks(self, char: str) -> bool:
        return self.unknown_id in self.encode([char])[0]

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        """The ids of each normalised text, without special tokens."""
        # Starting its threads takes as long as encoding a hundred sentences.
        encode = self.processor.encode
        rows = encode(list(texts)) if len(texts) > _MANY else list(map(encode, texts))
        return [[self.id_map[piece] for piece in row] for row in rows] if self.id_map else rows

    def decode(self, ids: Iterable[int]) -> str:
        pieces = [self.piece_of_id[token] for token in ids if token in self.piece_of_id]
        return str(self.processor.decode(pieces))


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Both sides, and the special ids. `start_id` may equal `pad_id`."""

    source: Side
    target: Side
    vocab_size: int
    pad_id: int
    start_id: int
    end_id: int
    banned_ids: tuple[int, ...]  # Search never writes these.
    source_prefix: str = ""
    language_tags: tuple[str, ...] = ()  # Such as >>fra<<, with which a text may begin.

    @cached_property
    def prefix_ids(self) -> list[int]:
        return self.source.encode([self.source_prefix])[0]

    def untagged(self, text: str) -> tuple[str, str]:
        """The language tag that begins a text, if the model has tags, and the rest."""
        found = compiled(TAG_AT_START).match(text) if self.language_tags else None
        if found is None:
            return "", text
        if found[1] not in self.language_tags:
            guess = nearest(found[1], self.language_tags)
            raise UserError(f"{text[:60]!r}: the model has no such language tag; try {guess}")
        return found[1], text[found.end() :]

    def tag_for(self, language: str | None) -> str:
        """The language tag that asks for `language`, if the model has tags."""
        if not (language and self.language_tags):
            return ""
        found = same_language(language, [tag.strip("<>") for tag in self.language_tags])
        if len(found) != 1:
            listed = " ".join(found or self.language_tags)
            raise UserError(f"the model has no one tag for {language}; choose from {listed:.200}")
        return f">>{found[0]}<<"

    def source_ids(self, ids: Sequence[int], tag: str = "") -> list[int]:
        """A sentence's ids as the encoder reads them. A language tag replaces the prefix."""
        return [*(self.source.encode([tag])[0] if tag else self.prefix_ids), *ids, self.end_id]

    def encode_sources(self, sentences: Sequence[str]) -> list[list[int]]:
        """`source_ids` of whole normalised sentences."""
        tags, texts = zip(*map(self.untagged, sentences), strict=True)
        return list(map(self.source_ids, self.source.encode(texts), tags))

    def room(self, max_length: int) -> int:
        """How many of a sentence's own ids fit in `max_length` source ids."""
        return max_length - max(len(self.prefix_ids), bool(self.language_tags)) - 1

    def to_files(self) -> dict[str, bytes]:
        """The name and content of each file that `from_files` needs."""
        spec = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        files = {}
        for name, side in (("source", self.source), ("target", self.target)):
            shared = self.source.proto == self.target.proto
            file = "tokenizer.model" if shared else f"{name}.model"
            files[file] = side.proto
            spec[name] = {"model": file, "id_map": side.id_map}
        return {**files, "tokenizer.json": json.dumps(spec).encode()}

    @classmethod
    def from_files(cls, read: Callable[[str], bytes], origin: str) -> Self:
        try:
            spec = json.loads(read("tokenizer.json"))
            side = cache(lambda file, id_map: Side(read(file), id_map))  # Often the same.
            for name in ("source", "target"):
                id_map = spec[name]["id_map"]
                spec[name] = side(spec[name]["model"], id_map and tuple(id_map))
                spec[name].encode(["Fails unless the model parses."])
            for name in ("banned_ids", "language_tags"):
                spec[name] = tuple(spec.get(name, ()))
            return cls(**spec)
        except UserError:
            raise
        except (ValueError, KeyError, TypeError, RuntimeError):
            raise UserError(f"the tokenizer in {origin} is damaged; restore it") from None
