"""Lists the languages that the server has, and chooses the models for a request's languages."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import langcodes

from t2t_keras.errors import UserError
from t2t_keras.server.chain import Chain, Leg
from t2t_keras.text.directions import Direction
from t2t_keras.text.languages import best_match, declared_tag
from t2t_keras.translation.auto_source import AUTO, Source, detect_sources

# Clients look for their own code in the list before they ask, so these spellings are listed too.
_CLIENT_CODES = ("zh-Hans", "zh-Hant", "zh-CN", "zh-TW", "zh-HK", "no", "nb", "iw", "tl")


class ServedLanguages:
    """Finds a direct model for a direction, or else two models that share a pivot language.

    Codes of one language and script, such as `pt` and `pt-BR`, are variants: any of them serves
    for another, the nearest first.
    """

    def __init__(self, legs: Mapping[Direction, Leg]) -> None:
        self._legs, self.default = legs, next(iter(legs))
        self.codes = list(dict.fromkeys(code for direction in legs for code in direction))
        self._variants = {code: _nearest_first(code, self.codes) for code in self.codes}
        self._pivots = list(dict.fromkeys([*_nearest_first("en", self.codes), *self.codes]))
        direct: dict[str, set[str]] = {code: set() for code in self.codes}
        for source, target in legs:
            for variant in self._variants[source]:
                direct[variant].update(self._variants[target])
        self._targets = {
            code: near.union(*(direct[pivot] for pivot in near)).difference(self._variants[code])
            | near.intersection(self._variants[code])
            for code, near in direct.items()
        }

    @functools.cached_property
    def listed(self) -> list[dict[str, Any]]:
        """Returns the reply to `/languages`. An entry that only respells another has `aliasOf`."""
        spellings = (*self.codes, *(code.split("-")[0] for code in self.codes), *_CLIENT_CODES)
        served = {x: code for x in dict.fromkeys(spellings) if (code := best_match(x, self.codes))}
        return [
            {
                "code": spelling,
                "name": _display_name(spelling),
                "targets": [x for x, target in served.items() if target in self._targets[code]],
                **({} if spelling == code else {"aliasOf": code}),
            }
            for spelling, code in served.items()
        ]

    def direction(self, source: str, target: str) -> Direction:
        """Returns the server's codes for a request's, and refuses a direction that it lacks."""
        source, target = source if source == AUTO else self._known(source), self._known(target)
        if source == AUTO and not self._sources(target):
            targets = set().union(*self._targets.values())
            raise UserError(
                f"{target} is not available as a target language; choose from {_listed(targets)}"
            )
        if source != AUTO:
            self.chain(source, target)
        return Direction(source, target)

    def sources_of(self, texts: Sequence[str], source: str, target: str) -> list[Source]:
        """Returns each text's source language, which is detected if `source` is `auto`."""
        if source == AUTO:
            return detect_sources(texts, self._sources(target), target)
        return [Source(source, is_target=not self.chain(source, target).legs)] * len(texts)

    def chain(self, source: str, target: str) -> Chain:
        """Returns the models that translate between two of the server's codes."""
        if source == target and (source, target) not in self._legs:
            return Chain()
        if leg := self._direct(source, target):
            return Chain((leg,))
        if target in self._variants[source]:
            return Chain()
        for pivot in self._pivots:
            first, second = self._direct(source, pivot), self._direct(pivot, target)
            if first and second:
                return Chain((first, second), pivot)
        targets = self._targets[source]
        raise UserError(
            f"{target} is not available as a target language from {source}; "
            + (
                f"choose from {_listed(targets)}"
                if targets
                else f"no model translates from {source}"
            )
        )

    def _direct(self, source: str, target: str) -> Leg | None:
        pairs = (Direction(x, y) for y in self._variants[target] for x in self._variants[source])
        return next(filter(None, map(self._legs.get, pairs)), None)

    def _sources(self, target: str) -> list[str]:
        return [code for code in self.codes if target in self._targets[code]]

    def _known(self, code: str) -> str:
        if (found := best_match(code, self.codes)) is None:
            raise UserError(f"{code:.40} is not supported; choose from {_listed(self.codes)}")
        return found


def _nearest_first(wanted: str, codes: Sequence[str]) -> list[str]:
    """Returns the `codes` that have the language and the script of `wanted`, the nearest first."""
    left, found = list(codes), []
    while code := best_match(wanted, left):
        found.append(code)
        left.remove(code)
    return found


def _display_name(code: str) -> str:
    return langcodes.get(tag).display_name() if (tag := declared_tag(code)) else code


def _listed(codes: Iterable[str]) -> str:
    return ", ".join(sorted(codes))
