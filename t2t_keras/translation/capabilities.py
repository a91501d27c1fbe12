"""Defines the `Engine` interface, and refuses the options that an engine does not support."""

from collections.abc import Callable, Set
from typing import NamedTuple, Protocol, TypeAlias

from t2t_keras.config import DecodingConfig
from t2t_keras.errors import UserError
from t2t_keras.text.directions import Languages
from t2t_keras.translation.options import Request, SearchOptions
from t2t_keras.translation.results import TranslationResult

# These name fields of `Request`. An engine that can score pairs also declares "scoring".
SEARCH_OPTIONS = frozenset({"n_best", "beam_size", "length_penalty", "max_length"})
TEXT_OPTIONS = frozenset({"split_sentences", "protect", "format", "glossary"})
LANGUAGE_OPTIONS = frozenset({"source_lang", "target_lang"})
PIPELINE_OPTIONS = SEARCH_OPTIONS | TEXT_OPTIONS | LANGUAGE_OPTIONS
_DEFAULTS = Request()

Translate: TypeAlias = Callable[[list[str], Request], list[TranslationResult]]


class Capabilities(NamedTuple):
    """Lists the options that an engine supports. Every other option must keep its default."""

    name: str  # How an error message refers to the engine.
    options: Set[str] = PIPELINE_OPTIONS
    fixed_search: DecodingConfig | None = None  # If set, the only search that the engine can run.
    languages: Callable[[], Languages] = Languages  # This is a call, since it may ask a server.

    def unsupported(self, request: Request) -> list[str]:
        """Returns the names of the options that `request` uses and the engine lacks."""
        return [
            name
            for name, value in request
            if name not in self.options
            and (
                value.terms
                if name == "glossary"
                else value != type(request).model_fields[name].default
            )
        ]

    def check(self, request: Request, *features: str) -> None:
        """Raises a UserError unless the engine can honour all of `request`, and has `features`."""
        for name in [*self.unsupported(request), *set(features).difference(self.options)]:
            remedy = "use the model directory" + " in float32" * (name != "alignments")
            raise UserError(f"{self.name} does not support {name}; leave that out, or {remedy}")
        if request.source_lang or request.target_lang:
            self.languages().named(request.source_lang, request.target_lang)
        if self.fixed_search:
            own, asked = (SearchOptions.of(x, self.fixed_search) for x in (_DEFAULTS, request))
            if asked._replace(length_bonus=own.length_bonus) != own:
                raise UserError(
                    f"a TFLite model's search is fixed: beam size {own.beam_size}, length "
                    f"penalty {own.length_penalty}, one translation; to change these, export "
                    "again or use the model directory in float32"
                )


class Engine(Protocol):
    """Translates valid texts, with a request that has been checked against its capabilities."""

    @property
    def capabilities(self) -> Capabilities: ...

    def __call__(self, texts: list[str], request: Request) -> list[TranslationResult]: ...
