"""Defines the translation options, and how they override the model's search defaults."""

import secrets
from typing import Annotated, Any, Literal, NamedTuple, Self, TypeAlias, get_args

from pydantic import Field, InstanceOf

from t2t_keras.config import DecodingConfig
from t2t_keras.config.schema import (
    MAX_LENGTH,
    BeamSize,
    LengthPenalty,
    Seed,
    Temperature,
    TopK,
    TopP,
)
from t2t_keras.config.validation import Section
from t2t_keras.errors import UserError
from t2t_keras.text.masking.glossary import Glossary

Format: TypeAlias = Literal["text", "html", "xml"]
FORMATS = get_args(Format)


class SamplingOptions(Section):
    """Holds the options for sampling each token at random, in place of beam search."""

    temperature: Temperature = 1.0
    top_k: TopK = 0
    top_p: TopP = 1.0
    seed: Seed = Field(default_factory=lambda: secrets.randbits(31))


class Request(Section):
    """Holds the options of one call. A search option that is None takes the model's default."""

    n_best: BeamSize = 1
    beam_size: BeamSize | None = None
    length_penalty: LengthPenalty | None = None
    max_length: Annotated[int, Field(ge=1, le=MAX_LENGTH)] | None = None
    split_sentences: bool = True
    protect: bool = True
    format: Format = "text"
    glossary: InstanceOf[Glossary] = Glossary()
    source_lang: str | None = None
    target_lang: str | None = None
    target_prefix: str = ""
    sampling: SamplingOptions | None = None
    alignments: bool = False  # Whether each result must list its `sentences`, for word alignment.


class SearchOptions(NamedTuple):
    """Holds the resolved beam search options, as numbers in Python or as tensors in a graph."""

    beam_size: Any
    n_best: Any
    length_penalty: Any
    max_length: Any
    length_bonus: Any = 0.0  # This is added to `length_penalty` for ranking only.
    may_write_unknown: Any = 0  # 1 lifts the ban on `<unk>`, for `casing.capital_rewrites`.
    length_ratio: Any = 1.0  # The target tokens to expect for each source token.

    @classmethod
    def of(cls, request: Request, own: DecodingConfig) -> Self:
        """Resolves the search options of `request`, taking those that are unset from `own`."""
        beam_size, penalty = request.beam_size or own.beam_size, request.length_penalty
        if request.n_best > beam_size:
            raise UserError(
                f"n_best={request.n_best} is more than the beam size, {beam_size}; raise beam_size"
            )
        has_bonus = penalty is None and request.n_best == 1 and own.beam_margin
        bonus = own.pruning_bonus if has_bonus and own.length_penalty else 0.0
        penalty = own.length_penalty if penalty is None else penalty
        limit = request.max_length or own.max_length or MAX_LENGTH
        return cls(beam_size, request.n_best, penalty, limit, bonus, 0, own.length_ratio or 1.0)
