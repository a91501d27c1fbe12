"""Chooses the translator for a request's source and target languages."""

import functools
from collections.abc import Mapping
from typing import Any

import langcodes

from t2t_keras.errors import UserError
from t2t_keras.server.batching import Batching
from t2t_keras.text.languages import best_match


class LanguagePairs:
    def __init__(self, engines: Mapping[tuple[str, str], Batching]) -> None:
        self.engines = engines
        self._codes = list(dict.fromkeys(code for pair in engines for code in pair))

    @functools.cached_property
    def listed(self) -> list[dict[str, Any]]:
        return [
            {
                "code": code,
                "name": langcodes.get(code).display_name(),
                "targets": [target for source, target in self.engines if source == code],
            }
            for code in self._codes
        ]

    def chosen(self, source: str, target: str) -> tuple[str, str]:
        """Resolves a language pair.

        With no language detection, `auto` needs a target with one source.
        """
        target = self._known(target)
        sources = [one for one, other in self.engines if other == target]
        if source == "auto" and len(sources) != 1:
            raise UserError("this server detects no language; name the source")
        source = sources[0] if source == "auto" else self._known(source)
        if source not in sources:
            raise UserError(f"{target} is not available as a target language from {source}")
        return source, target

    def _known(self, code: str) -> str:
        if (found := best_match(code, self._codes)) is None:
            raise UserError(f"{code:.40} is not supported")
        return found
