"""What `t2t_keras.load` returns: the same two methods, whatever runs the model."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Annotated, TypeAlias

from pydantic import Field

from t2t_keras.config.schema import MAX_LENGTH, BeamSize, LengthPenalty, Section
from t2t_keras.config.validation import validated
from t2t_keras.errors import UserError
from t2t_keras.sentences import MAX_LINE_BYTES


@dataclasses.dataclass(frozen=True)
class Translation:
    """A text's translation, and its length-penalised log-probability, summed over sentences."""

    translation: str
    score: float


class Request(Section):
    """A caller's choices. None leaves one to the model."""

    n_best: BeamSize = 1
    beam_size: BeamSize | None = None
    length_penalty: LengthPenalty | None = None
    max_length: Annotated[int, Field(ge=1, le=MAX_LENGTH)] | None = None
    split_sentences: bool = True


# What runs a model on checked input. It gives each text's translations, best first.
Engine: TypeAlias = Callable[[list[str], Request], list[list[Translation]]]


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
        request = {
            "n_best": n_best,
            "beam_size": beam_size,
            "length_penalty": length_penalty,
            "max_length": max_length,
            "split_sentences": split_sentences,
        }
        return self._engine(check_texts(texts), validated(Request, request))


def check_texts(texts: Iterable[str], most_bytes: int | None = MAX_LINE_BYTES) -> list[str]:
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
        if most_bytes and size > most_bytes:
            raise UserError(f"text {number} is over {most_bytes:,} bytes; send it in parts")
    return texts
