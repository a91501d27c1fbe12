"""What `t2t_keras.load` returns: the same two methods, whatever runs the model."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple, Protocol

from t2t_keras.config import DecodingConfig
from t2t_keras.config.schema import MAX_LENGTH
from t2t_keras.config.validation import validated
from t2t_keras.errors import UserError
from t2t_keras.sentences import MAX_LINE_BYTES


@dataclasses.dataclass(frozen=True)
class Translation:
    """A text's translation, and its length-penalised log-probability, summed over sentences."""

    translation: str
    score: float


class SearchOptions(NamedTuple):
    """Numbers in Python, and scalar tensors in a graph."""

    beam_size: Any
    n_best: Any
    length_penalty: Any
    extra_length: Any
    max_length: Any

    @classmethod
    def of(
        cls, config: DecodingConfig, n_best: int = 1, max_length: int | None = None
    ) -> "SearchOptions":
        limit = max_length or 2 * MAX_LENGTH
        return cls(config.beam_size, n_best, config.length_penalty, config.extra_length, limit)


class Engine(Protocol):
    """What runs a model on checked input. It gives each text's translations, best first."""

    @property
    def decoding(self) -> DecodingConfig: ...

    def __call__(
        self, texts: list[str], options: SearchOptions, split_sentences: bool
    ) -> list[list[Translation]]: ...


class Translator:
    """Translates text. Make one with `t2t_keras.load`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def translate(
        self,
        texts: Iterable[str],
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        max_length: int | None = None,
        split_sentences: bool = True,
    ) -> list[str]:
        """The best translation of each text. Options left unset are the model's own.

        `max_length` caps the tokens of each sentence's translation.
        """
        ranked = self.translate_n_best(
            texts,
            1,
            beam_size=beam_size,
            length_penalty=length_penalty,
            max_length=max_length,
            split_sentences=split_sentences,
        )
        return [translations[0].translation for translations in ranked]

    def translate_n_best(
        self,
        texts: Iterable[str],
        n_best: int,
        *,
        beam_size: int | None = None,
        length_penalty: float | None = None,
        max_length: int | None = None,
        split_sentences: bool = True,
    ) -> list[list[Translation]]:
        """Up to `n_best` translations of each text with their scores, best first.

        For a text of several sentences, the nth entry joins each sentence's nth best.
        """
        chosen = {"beam_size": beam_size, "length_penalty": length_penalty}
        changes = {name: value for name, value in chosen.items() if value is not None}
        decoding = validated(DecodingConfig, {**self._engine.decoding.model_dump(), **changes})
        if not 1 <= n_best <= decoding.beam_size:
            raise UserError(
                f"n_best={n_best} should be from 1 to the beam size, {decoding.beam_size}; "
                "change n_best or beam_size"
            )
        if max_length is not None and not 1 <= max_length <= MAX_LENGTH:
            raise UserError(f"max_length={max_length} should be from 1 to {MAX_LENGTH}")
        options = SearchOptions.of(decoding, n_best, max_length)
        return self._engine(_checked(texts), options, split_sentences)


def _checked(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str | bytes):
        raise UserError("expected a list of texts, not one text; write translate([text])")
    texts = list(texts)
    for number, text in enumerate(texts, start=1):
        if not isinstance(text, str):
            raise UserError(f"text {number} is {text!r:.80}; give strings")
        try:
            size = len(text.encode())
        except UnicodeEncodeError:
            raise UserError(f"text {number} holds a lone surrogate; decode it again") from None
        if size > MAX_LINE_BYTES:
            raise UserError(f"text {number} is over {MAX_LINE_BYTES:,} bytes; send it in parts")
    return texts
