"""Finds out which languages a pretrained model translates, and applies the importer's choice."""

import dataclasses
import functools
import re
from typing import Any

from langcodes.registry_parser import parse_registry

from t2t_keras.errors import UserError
from t2t_keras.text.directions import Direction, Language, Languages
from t2t_keras.text.languages import declared_tag, standard_tag
from t2t_keras.text.tokenizer import Tokenizer

_TASK = re.compile(r"translate (?:from )?(.+?) (?:to|into) (.+?):?", re.IGNORECASE)
_OPUS_CODES = {"jap": "ja"}  # In BCP 47 this code is another language's.


def single_language(code: Any) -> tuple[Language, ...]:
    """Returns the language of an OPUS-MT code, or none for a group such as `gem` or `ROMANCE`."""
    if not (isinstance(code, str) and re.fullmatch(r"[a-z]{2,3}([-_][A-Za-z]{2,4})?", code)):
        return ()
    groups = {x["Subtag"] for x in _registry() if x.get("Scope") in ("collection", "special")}
    tag = "" if code in groups else declared_tag(_OPUS_CODES.get(code, code))
    return (Language(tag),) if tag else ()


def languages_of_task(prefix: str) -> Languages:
    """Returns the languages in a prefix such as `translate English to German:`, if it has any."""
    if not (task := _TASK.fullmatch(prefix)):
        return Languages()
    codes: dict[str, str] = {}
    for entry in _registry():  # Two-letter codes come first.
        for name in entry["Description"] if entry["Type"] == "language" else ():
            codes.setdefault(re.sub(r"^Modern | \(.*", "", name).lower(), entry["Subtag"])
    source, target = (single_language(codes.get(name.lower())) for name in task.groups())
    return Languages(source, target)


@functools.cache
def _registry() -> list[dict[str, Any]]:
    """Returns the entries of IANA's registry of language subtags."""
    return list(parse_registry())  # type: ignore[no-untyped-call]


def with_languages(tokenizer: Tokenizer, source_lang: str, target_lang: str) -> Tokenizer:
    """Makes the given languages the default direction, or names a side that has no tags.

    A source prefix that is a language tag, such as `>>fra<<`, counts as `target_lang`.
    """
    own, prefix = tokenizer.languages, tokenizer.source_prefix
    if own.reads_tags:
        tagged, rest = own.split_tag(prefix)
        if rest:
            raise UserError(
                "the model takes a language tag and no other prefix; give --target_lang instead"
            )
        source_lang, target_lang = source_lang or tagged.source, target_lang or tagged.target
    sources, targets = _named(own.sources, source_lang), _named(own.targets, target_lang)
    own = dataclasses.replace(own, sources=sources, targets=targets)
    source, target = own.named(source_lang, target_lang)
    default = Direction(source or own.default.source, target or own.default.target)
    return dataclasses.replace(
        tokenizer,
        source_prefix="" if own.reads_tags else prefix,
        languages=dataclasses.replace(own, default=default),
    )


def _named(side: tuple[Language, ...], code: str) -> tuple[Language, ...]:
    has_choice = bool(side[1:]) or any(each.ids for each in side)
    return (Language(standard_tag(code)),) if code and not has_choice else side
