"""What `t2t_keras.load` returns: the same two methods, whatever runs the model."""

import dataclasses
import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeAlias

from t2t_keras.config.validation import validated
from t2t_keras.errors import CutTranslationWarning, LongSentenceWarning
from t2t_keras.text.inputs import check_texts
from t2t_keras.translation.options import Request


@dataclasses.dataclass(frozen=True)
class Translation:
    """A text's translation, and its length-penalised log-probability, summed over sentences."""

    translation: str
    score: float


class Answer(NamedTuple):
    ranked: list[Translation]  # Best first.
    in_pieces: bool = False  # Whether a sentence was too long to be read whole.
    reasons: tuple[str, ...] = ()  # To doubt the best.


# What runs a model on checked input.
Engine: TypeAlias = Callable[[list[str], Request], list[Answer]]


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
        texts = check_texts(texts)
        answers = self._engine(texts, validated(Request, request))
        for text, answer in zip(texts, answers, strict=True):
            _warn_of_limits(text, answer)
        return [answer.ranked for answer in answers]


def _warn_of_limits(text: str, answer: Answer) -> None:
    if answer.in_pieces:
        warnings.warn(
            f"a sentence is over this model's limit, so it is translated in pieces: {text[:40]!r}",
            LongSentenceWarning,
            stacklevel=1,
        )
    if "cut" in answer.reasons:
        warnings.warn(
            f"a sentence's translation reached its length limit and was cut: {text[:40]!r}; "
            "if it had more to say, raise max_length or decoding.length_ratio",
            CutTranslationWarning,
            stacklevel=1,
        )
