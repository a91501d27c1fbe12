"""Describes the tensors that the fixed-shape programs and their driver exchange."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

# Besides a token for each beam, a step offers room for the end token and for the unknown token.
SPARE_CANDIDATES = 2


class DecoderShape(NamedTuple):
    layers: int
    heads: int
    key_width: int
    value_width: int
    d_model: int

    @property
    def widths(self) -> dict[str, int]:
        """Maps each kind of cached tensor, for self-attention and then for memory, to its width."""
        own = {"keys": self.key_width, "values": self.value_width}
        return own | {f"memory_{kind}": width for kind, width in own.items()}


class ProgramLayout(NamedTuple):
    """Holds what the driver must know of a conversion. The manifest stores it."""

    decoders: list[DecoderShape]  # One for each member of an ensemble.
    candidates: dict[str, int]  # How many tokens each program offers for a beam.
    unknown_ids: list[int]  # The tokens that only a search with `may_write_unknown` may write.
    position_limit: int | None  # The longest output that learned positions allow.

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "decoders": [DecoderShape(*each) for each in stored["decoders"]]})

    @property
    def slot_bytes(self) -> int:
        """Returns the size of one token's keys and values, over all layers."""
        return sum(4 * x.layers * x.heads * (x.key_width + x.value_width) for x in self.decoders)


def cache_name(kind: str, member: int, layer: int) -> str:
    return f"{kind}_{member}_{layer}"
