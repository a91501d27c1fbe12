"""Describes the languages that a model translates between, and chooses a direction among them."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self

from t2t_keras.errors import NoSuchLanguageError, UserError
from t2t_keras.text.languages import best_match, code_of, standard_tag
from t2t_keras.text.patterns import compiled, contains

# A text may begin with its target language, as in >>de<<, or with both, as in >>en:de<<.
# MADLAD's spelling, <2de>, works too.
LANGUAGE_TAG = ">>[^ <>]+<<"
TAG_AT_START = r"^\s*(?:>>|<2)((?:[A-Za-z][\w-]*:)?)([A-Za-z][\w-]*)(?:<<|>) ?"
NOT_BLANK = r"[^ \t\n\r]"
UNKNOWN_TAG = ">>?<<"  # An export before format 4 refuses this text if it has language tags.


class Direction(NamedTuple):
    """Names a source and a target language as a model does. An unknown language is ""."""

    source: str = ""
    target: str = ""

    def __str__(self) -> str:
        return f"{self.source}→{self.target}"

    @property
    def options(self) -> dict[str, Any]:
        """Returns the keyword arguments that ask a translator for this direction."""
        return {"source_lang": self.source or None, "target_lang": self.target or None}

    @property
    def tag(self) -> str:
        """Returns the language tag that selects this direction at the start of a text."""
        return f">>{self.source}:{self.target}<<" if self.source else f">>{self.target}<<"


UNSPECIFIED = Direction()


class Language(NamedTuple):
    """Holds a model's name for a language, and any token ids that put it before a source."""

    name: str
    ids: tuple[int, ...] = ()


@dataclasses.dataclass(frozen=True)
class Languages:
    """Lists a model's languages. A side with an empty list is unknown, and accepts any code."""

    sources: tuple[Language, ...] = ()
    targets: tuple[Language, ...] = ()
    directions: tuple[Direction, ...] = ()  # If there are none, every source has every target.
    default: Direction = UNSPECIFIED
    # The target tokens for each source token in the corpus of each direction, if there are several.
    length_ratios: tuple[tuple[Direction, float], ...] = dataclasses.field(
        default=(), compare=False
    )

    def __bool__(self) -> bool:
        return bool(self.sources or self.targets)

    @cached_property
    def source_names(self) -> dict[str, tuple[int, ...]]:
        """Maps the name of each source language to its token ids."""
        return dict(self.sources)

    @cached_property
    def target_names(self) -> dict[str, tuple[int, ...]]:
        """Maps the name of each target language to its token ids."""
        return dict(self.targets)

    @cached_property
    def reads_tags(self) -> bool:
        """Returns whether a language tag at the start of a text selects the direction."""
        has_ids = any(each.ids for each in (*self.sources, *self.targets))
        return bool(self.targets and (has_ids or self.sources[1:] or self.targets[1:]))

    @cached_property
    def needs_choice(self) -> bool:
        """Returns whether the model cannot translate a text until it is told a language."""
        try:
            self.resolve()
        except UserError:
            return True
        return False

    @cached_property
    def examples(self) -> list[Direction]:
        """Returns one direction into each target language, the default first, to test a model."""
        sources = sorted(self.source_names, key=lambda x: (x != self.default.source, x[:2] != "en"))
        targets = sorted(self.target_names, key=lambda name: name != self.default.target)
        return [
            Direction(next((x for x in sources if self.has(x, target)), ""), target)
            for target in targets or [""]
        ]

    def tagged_in_turn(self, texts: Sequence[str]) -> list[str]:
        """Gives `texts` the tags of the `examples` in turn, if the model needs to be told."""
        if not self.needs_choice:
            return list(texts)
        return [f"{x.tag} {text}" for text, x in zip(texts, itertools.cycle(self.examples))]

    def has(self, source: str, target: str) -> bool:
        """Returns whether the model translates between two of its own names of languages."""
        return not self.directions or not self._pairs.isdisjoint({(source, target), ("", target)})

    def named(self, source_lang: str | None, target_lang: str | None) -> Direction:
        """Returns the model's names for the codes that are given, and refuses what it lacks."""
        source = _matched(source_lang, self.sources, "from")
        target = _matched(target_lang, self.targets, "into")
        if source and target and not self.has(source, target):
            listed = ", ".join(map(str, self.directions))
            raise NoSuchLanguageError(
                f"the model does not translate {source}→{target}; it has {listed}"
            )
        return Direction(source, target)

    def resolve(self, source_lang: str | None = None, target_lang: str | None = None) -> Direction:
        """Returns the direction for two codes. A missing one is the default, or the only choice.

        The source may stay unknown, unless the model needs a token for it.
        """
        source, target = self.named(source_lang, target_lang)
        if self.targets and not target:
            choices = [x for x in self.target_names if not source or self.has(source, x)]
            if not (target := _implied(choices, self.default.target)):
                raise UserError(
                    f"the model translates into {_listed(choices)}; give --target_lang, or begin "
                    f"each text with a tag such as {Direction('', choices[0]).tag}"
                )
        if self.sources and not source:
            choices = [x for x in self.source_names if self.has(x, target)]
            source = _implied(choices, self.default.source)
            if not source and any(map(self.source_names.get, choices)):
                raise UserError(f"the model translates from {_listed(choices)}; give --source_lang")
        return Direction(source, target)

    def split_tag(self, text: str) -> tuple[Direction, str]:
        """Returns the names in the text's language tag, if it has one, and the rest of the text."""
        (source, target), rest = (
            split_language_tag(text) if self.reads_tags else (UNSPECIFIED, text)
        )
        if not target:
            return UNSPECIFIED, text
        if target not in self.target_names or (source and source not in self.source_names):
            guess = best_match(target, list(self.target_names))
            tags = " ".join(Direction("", x).tag for x in ([guess] if guess else self.target_names))
            raise NoSuchLanguageError(
                f"{text[:60]!r}: the model has no such language tag; it has {tags}"
            )
        return Direction(source, target), rest

    def direction_of(self, text: str, asked: Direction) -> tuple[Direction, str]:
        """Returns the text's direction and the text without its tag, which overrides `asked`."""
        own, rest = self.split_tag(text)
        if self.needs_choice and not contains(
            text, NOT_BLANK
        ):  # A blank line among tagged ones needs no tag.
            return self.examples[0], text
        return self.resolve(own.source or asked.source, own.target or asked.target), rest

    def ids_of(self, direction: Direction) -> tuple[int, ...]:
        """Returns the token ids that select `direction`: the target's, and then the source's."""
        source, target = direction
        return self.target_names.get(target, ()) + self.source_names.get(source, ())

    def length_ratio(self, direction: Direction) -> float | None:
        """Returns the direction's length ratio, or for an unknown source the target's mean."""
        into = {x.source: ratio for x, ratio in self.length_ratios if x.target == direction.target}
        return into.get(direction.source, sum(into.values()) / len(into)) if into else None

    def restricted(self, source_lang: str | None, target_lang: str | None) -> Self:
        """Returns these languages with only the given source and the given target left.

        A side that was unknown gets the given language.
        """
        source, target = self.named(source_lang, target_lang)
        sources = [x for x in self.sources if source in ("", x.name)]
        targets = [x for x in self.targets if target in ("", x.name)]
        sources = [x for x in sources if not target or self.has(x.name, target)]
        targets = [x for x in targets if not source or self.has(source, x.name)]
        return dataclasses.replace(
            self,
            sources=tuple(sources or [Language(standard_tag(x)) for x in [source_lang] if x]),
            targets=tuple(targets or [Language(standard_tag(x)) for x in [target_lang] if x]),
            directions=() if source_lang or target_lang else self.directions,
        )

    def to_json(self) -> dict[str, Any]:
        return {
            "sources": self.source_names,
            "targets": self.target_names,
            "directions": self.directions,
            "default": self.default,
            "length_ratios": [(*direction, ratio) for direction, ratio in self.length_ratios],
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        def side(name: str) -> tuple[Language, ...]:
            return tuple(Language(x, tuple(ids)) for x, ids in stored.get(name, {}).items())

        return cls(
            side("sources"),
            side("targets"),
            tuple(Direction(*each) for each in stored.get("directions", ())),
            Direction(*stored.get("default", ())),
            tuple((Direction(x, y), ratio) for x, y, ratio in stored.get("length_ratios", ())),
        )

    @cached_property
    def _pairs(self) -> frozenset[tuple[str, str]]:
        return frozenset(self.directions)


def split_language_tag(text: str) -> tuple[Direction, str]:
    """Returns the names in the language tag that begins `text`, if any, and the rest of it."""
    found = compiled(TAG_AT_START).match(text) if ">" in text else None
    return (
        (Direction(found[1].removesuffix(":"), found[2]), text[found.end() :])
        if found
        else (UNSPECIFIED, text)
    )


def _matched(wanted: str | None, side: Sequence[Language], preposition: str) -> str:
    if not (wanted and side):
        return ""
    names = [each.name for each in side]
    if (found := best_match(wanted, names)) is None:
        raise NoSuchLanguageError(
            f"the model does not translate {preposition} {wanted:.40}; choose from {_listed(names)}"
        )
    return found


def _implied(choices: Sequence[str], default: str) -> str:
    return default if default in choices else choices[0] if len(choices) == 1 else ""


def _listed(names: Sequence[str]) -> str:
    return ", ".join(sorted(set(map(code_of, names))))
