"""Translates with one model, or with two in turn through a pivot language."""

import dataclasses
from typing import NamedTuple

from t2t_keras.errors import UserError
from t2t_keras.text.directions import Direction
from t2t_keras.translation.capabilities import Capabilities, Engine
from t2t_keras.translation.options import Request
from t2t_keras.translation.results import Omission, Translation, TranslationResult


class Leg(NamedTuple):
    """Holds an engine, and a direction in the codes that the engine is asked for."""

    engine: Engine
    direction: Direction

    def translate(self, texts: list[str], request: Request) -> list[TranslationResult]:
        source, target = self.direction
        own = request.model_copy(update={"source_lang": source, "target_lang": target})
        self.engine.capabilities.check(own)
        return self.engine(texts, own)


@dataclasses.dataclass(frozen=True)
class Chain:
    """Acts as an engine for one direction. With no legs, it returns each text as it is."""

    legs: tuple[Leg, ...] = ()
    pivot: str | None = None  # The code of the language between two legs.

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities("this server")  # Each leg refuses what its own engine lacks.

    def __call__(self, texts: list[str], request: Request) -> list[TranslationResult]:
        if not self.legs:
            return [TranslationResult([Translation(text, 0.0)]) for text in texts]
        if not self.pivot:
            return self.legs[0].translate(texts, request)
        first, second = self.legs
        languages = first.engine.capabilities.languages()
        for text in (text for text in texts if languages.split_tag(text)[0].target):
            raise UserError(
                f"{text[:60]!r}: a language tag cannot pass through {self.pivot}; leave it out"
            )
        # The alternatives are the second leg's, for the first leg's best translation.
        halfway = first.translate(
            texts, request.model_copy(update={"n_best": 1, "beam_size": None})
        )
        results = second.translate([each.hypotheses[0].translation for each in halfway], request)
        return list(map(_with_flags_of, halfway, results))


def _with_flags_of(first: TranslationResult, second: TranslationResult) -> TranslationResult:
    """Returns the second leg's result, with the review flags of both legs."""
    return TranslationResult(
        second.hypotheses,
        {*first.reasons, *second.reasons},
        Omission.total([first.omission, second.omission]),
        {**second.quotes, **first.quotes},
    )
