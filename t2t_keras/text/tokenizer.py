"""Defines `Tokenizer`, which holds a model's subword models and special tokens, and stores them."""

import dataclasses
import json
from collections.abc import Callable, Sequence
from functools import cache, cached_property
from typing import Self

from t2t_keras.errors import UserError
from t2t_keras.text.directions import UNSPECIFIED, Direction, Language, Languages
from t2t_keras.text.subwords.byte_pairs import BytePairModel
from t2t_keras.text.subwords.model import SubwordModel

_KINDS = {"sentencepiece": SubwordModel, "byte_pairs": BytePairModel}


@dataclasses.dataclass(frozen=True)
class Tokenizer:
    """Holds the source and target subword models and special ids. `start_id` may be `pad_id`."""

    source: SubwordModel
    target: SubwordModel
    vocab_size: int
    pad_id: int
    start_id: int
    end_id: int
    banned_ids: tuple[int, ...]  # Search never writes these.
    source_prefix: str = ""
    leading_ids: tuple[int, ...] = ()  # These begin every source, before any prefix.
    languages: Languages = dataclasses.field(default_factory=Languages)
    starts_prompts: bool = True  # If not, only an empty prompt gets a start token, as for GPT-2.
    # If set, the encoder does not read a source's first id. The decoder must write it first.
    forces_first_token: bool = False

    @cached_property
    def prefix_ids(self) -> list[int]:
        return self.source.encode([self.source_prefix])[0]

    @cached_property
    def prefix_lengths(self) -> dict[int, int]:
        """Maps the first id of each direction's prefix to the prefix's length."""
        prefixes = map(self.prefix_for, self.languages.examples)
        return {ids[0]: len(ids) for ids in prefixes if ids}

    def prefix_for(self, direction: Direction) -> list[int]:
        """Returns the ids before a source: the direction's tags, or else the source prefix."""
        return [*self.leading_ids, *(self.languages.ids_of(direction) or self.prefix_ids)]

    def source_ids(self, ids: Sequence[int], direction: Direction = UNSPECIFIED) -> list[int]:
        """Adds the prefix of a resolved `direction`, and the end token, to `ids`."""
        return [*self.prefix_for(direction), *ids, self.end_id]

    def encode_sources(
        self, sentences: Sequence[str], asked: Direction = UNSPECIFIED
    ) -> list[list[int]]:
        """Returns the encoder's input ids for normalised sentences, which may begin with a tag."""
        found = (self.languages.direction_of(sentence, asked) for sentence in sentences)
        directions, texts = zip(*found, strict=True)
        return list(map(self.source_ids, self.source.encode(texts), directions))

    def with_forced_token(
        self, source: list[int], target: list[int]
    ) -> tuple[list[int], list[int]]:
        """Returns what the encoder reads and the decoder writes, moving any forced token across."""
        forced = int(self.forces_first_token)
        return source[forced:], source[:forced] + target

    def max_sentence_tokens(self, max_length: int) -> int:
        """Returns how many tokens fit in `max_length` beside the prefix and the end token."""
        return max_length - max(self.prefix_lengths.values(), default=0) - 1

    def to_files(self) -> dict[str, bytes]:
        """Returns the name and the content of each file that `from_files` needs."""
        spec = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        spec["languages"], files = self.languages.to_json(), {}
        for name, subwords in (("source", self.source), ("target", self.target)):
            shared = self.source.proto == self.target.proto
            file = "tokenizer.model" if shared else f"{name}.model"
            files[file] = subwords.proto
            kind = next(key for key, kind in _KINDS.items() if kind is type(subwords))
            spec[name] = {"model": file, "id_map": subwords.id_map, "kind": kind}
            spec[name] |= {"spellings": subwords.spellings} if subwords.spellings else {}
        return {**files, "tokenizer.json": json.dumps(spec).encode()}

    @classmethod
    def from_files(cls, read: Callable[[str], bytes], origin: str) -> Self:
        """Loads a tokenizer whose files `read` returns by name. Errors mention `origin`."""
        try:
            spec = json.loads(read("tokenizer.json"))
            # The source and the target often share one subword model, which is then loaded once.
            load = cache(lambda kind, file, *rest: _KINDS[kind](read(file), *rest))
            for name in ("source", "target"):
                kind, id_map = spec[name].get("kind", "sentencepiece"), spec[name]["id_map"]
                spellings = tuple((x, rest) for x, rest in spec[name].get("spellings", ()))
                spec[name] = load(kind, spec[name]["model"], id_map and tuple(id_map), spellings)
                spec[name].encode(["Fails unless the model parses."])
            for name in ("banned_ids", "leading_ids"):
                spec[name] = tuple(spec.get(name, ()))
            spec["languages"] = Languages.from_json(spec.get("languages", {}))
            if tags := spec.pop("language_tags", ()):
                spec["languages"] = _from_tags(tags, spec["source"], spec["source_prefix"])
            return cls(**spec)
        except UserError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RuntimeError):
            raise UserError(f"the tokenizer in {origin} is damaged; restore its files") from None


def _from_tags(tags: Sequence[str], subwords: SubwordModel, source_prefix: str) -> Languages:
    """Migrates formats 2 and 3, which list tags such as >>fra<< and may have one as the prefix."""
    ids = map(tuple, subwords.encode(tags))
    targets = tuple(map(Language, (tag.strip("<>") for tag in tags), ids))
    default = next((tag for tag in tags if source_prefix.startswith(tag)), "")
    return Languages(targets=targets, default=Direction("", default.strip("<>")))
