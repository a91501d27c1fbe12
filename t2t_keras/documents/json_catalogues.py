"""Translates the values of a JSON catalogue of messages, such as i18next's or Flutter's ARB."""

import collections
import functools
import json
import re
from collections.abc import Container, Iterator
from typing import NamedTuple

from translate.lang.data import plural_tags

from t2t_keras.documents.segments import Edit, Mark, Piece, Segment
from t2t_keras.documents.source import Source, Writer
from t2t_keras.text import icu

_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+")(\s*:\s*)?|([{\[,]\s*)|[}\]]')
# i18next's references to other messages, and the tags of its Trans component.
_MARKUP = re.compile(r"(\$t\((?:[^()]|\([^()]*+\))*+\)|</?\w[\w.-]*+(?:\s[^<>]*)?/?>)")
_PLACEHOLDER = re.compile(r"\{\{[^{}]*+\}\}|\{[^{}]*+\}|[{}]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_PLURAL_SUFFIX = re.compile(r"_(zero|one|two|few|many|other)$")
_MAX_DEPTH = 100


class _Message(NamedTuple):
    keys: tuple[str, ...]  # The keys that lead to the message. An array's items have the key "".
    literal: re.Match[str]
    indentation: str  # The white space before its key.


def read(source: Source) -> Writer:
    _check(source)
    messages, edits = list(_messages(source)), []
    present = {each.keys for each in messages}
    for message in messages:
        line, span = source.line_at(message.literal.start()), message.literal.span()
        if _SURROGATE.search(text := json.loads(message.literal[0])):
            raise source.fault(line, "a \\u escape is half of a character; correct it")
        if message.keys == ("@@locale",):
            edits.append(Edit(*span, functools.partial(_locale, source, message.literal[0])))
            if not source.choose_target():
                source.warn(f"{source.name} keeps its @@locale; give --target_lang")
        elif not any(key.startswith("@") for key in message.keys):  # ARB's notes for translators.
            segment = source.segment(list(_pieces(text)), line)
            added = _missing_plural_keys(message.keys, present, source)
            edits.append(Edit(*span, functools.partial(_written, segment, message, added)))
    return lambda: source.spliced(edits)


def structure(source: Source) -> set[object]:
    """Pairs each key with its message's placeholders. A plural's forms share one key."""
    return {
        (*keys[:-1], _PLURAL_SUFFIX.sub("", keys[-1]), _syntax(json.loads(literal[0])))
        for keys, literal, _ in _messages(source)
    }


def _check(source: Source) -> None:
    try:
        catalogue = json.loads(source.text, parse_int=str)
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        raise source.fault(error.lineno, f"not valid JSON ({cause}); correct it") from None
    except RecursionError:
        raise source.fault(1, f"the JSON is nested over {_MAX_DEPTH} deep; flatten it") from None
    if not isinstance(catalogue, dict):
        raise source.fault(1, 'not a catalogue of messages; give an object of "key": "text"')


def _messages(source: Source) -> Iterator[_Message]:
    """Yields each string value of valid JSON."""
    keys: list[str] = []
    indentation = ""
    for found in _TOKEN.finditer(source.text):
        string, colon, opening = found.groups()
        if colon:
            keys[-1] = json.loads(string)
        elif string:
            yield _Message(tuple(keys), found, indentation)
        elif opening:
            keys += [] if opening[0] == "," else [""]
            indentation = opening[1:]
        else:
            keys.pop()
        if len(keys) > _MAX_DEPTH:
            raise source.fault(1, f"the JSON is nested over {_MAX_DEPTH} deep; flatten it")


def _pieces(text: str) -> Iterator[Piece]:
    # The branches of an ICU argument repeat their sentence, which would also repeat its marks.
    is_branching = re.search(icu.BRANCHING_ARGUMENT, text)
    for n, part in enumerate([text] if is_branching else _MARKUP.split(text)):
        if n % 2 == 0:
            yield part
        elif (name := re.findall(r"[$\w.-]+", part)[0]) == "br":
            yield Mark(part, "break")
        elif name == "$t" or part.endswith("/>"):
            yield Mark(part, "word")
        else:
            yield Mark(part, closes=name) if part.startswith("</") else Mark(part, opens=name)


def _missing_plural_keys(
    keys: tuple[str, ...], present: Container[tuple[str, ...]], source: Source
) -> list[str]:
    """Lists the target language's further forms of a plural, without which i18next falls back."""
    *parents, key = keys
    stem = key.removesuffix("_other")
    if stem == key or stem.endswith("_ordinal") or (*parents, f"{stem}_one") not in present:
        return []
    forms = plural_tags.get((source.choose_target() or "").partition("-")[0], ())
    return [f"{stem}_{form}" for form in forms if (*parents, f"{stem}_{form}") not in present]


def _written(segment: Segment, message: _Message, added_keys: list[str]) -> str:
    if not segment.is_changed:
        return message.literal[0]
    text = "".join(x if isinstance(x, str) else x.content for x in segment.translated)
    literal, *keys = (json.dumps(x, ensure_ascii=False) for x in (text, *added_keys))
    return literal + "".join(f",{message.indentation}{key}: {literal}" for key in keys)


def _locale(source: Source, as_read: str) -> str:
    language = source.is_translated and source.choose_target()
    return json.dumps(language.replace("-", "_")) if language else as_read


def _syntax(text: str) -> object:
    """Describes the parts of a message that a program reads."""
    if not (arguments := re.findall(icu.BRANCHING_ARGUMENT, text)):
        parts = _PLACEHOLDER.findall(text) + _MARKUP.findall(text)
        return frozenset(collections.Counter(parts).items())
    try:
        icu.parse(text)
    except icu.UnsupportedMessageError:
        return None
    return frozenset([*arguments, *_MARKUP.findall(text)])
