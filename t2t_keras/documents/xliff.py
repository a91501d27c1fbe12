"""Translates XLIFF 1.2 and 2.0, filling the waiting targets and marking them for review."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any
from xml.sax import saxutils

from lxml import etree

from t2t_keras.data.readers.localization import parse_xliff
from t2t_keras.data.readers.xml import name_of
from t2t_keras.documents.segments import Edit, Mark, Piece, Segment, spliced
from t2t_keras.documents.source import XML_ENCODING, Source, Writer
from t2t_keras.documents.xliff_tags import Tags
from t2t_keras.text.languages import declared_tag

_XML_SPACE, _XML_LANG = (f"{{http://www.w3.org/XML/1998/namespace}}{x}" for x in ("space", "lang"))
_INDENTATION = r"(?<![ \t])[ \t]*\n[ \t]+"
_AROUND_TEXT = ("g", "mrk", "pc")
# Codes that begin and end a range, and the attributes that pair them, of which the first counts.
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_PAIRED_BY = ("rid", "startRef", "id")
_WAITING = ("new", "needs-translation", "initial")
_FOR_REVIEW_1 = {"state": "needs-review-translation"}
_FOR_REVIEW_2 = {"state": "translated", "subState": "t2t:needs-review"}


def read(source: Source) -> Writer:
    root = parse_xliff(source.content, source.name)
    source = source.in_declared_encoding(XML_ENCODING, is_trusted=True)
    tags, edits = Tags(root, source.text), list[Edit]()
    is_first = root.get("version", "1").startswith("1")
    names = ("source-language", "target-language") if is_first else ("srcLang", "trgLang")
    for holder in root.iterfind("{*}file") if is_first else [root]:
        original, declared = (holder.get(name, "") for name in names)
        # Xcode's templates are from English to English, and each target is a copy of its source.
        is_same = bool(declared) and declared_tag(declared) == declared_tag(original)
        wanted = is_same and (source.target_lang or source.model_lang())
        is_template = bool(wanted) and declared_tag(str(wanted)) != declared_tag(declared)
        language = source.choose_target(None if is_template else declared)
        if language:
            edits += tags.setting(holder, {names[1]: language})
        else:
            problem = f"is left without {names[1]}; give --target_lang"
            source.warn(f"{source.name} {problem}")
        edits += _Units(source, tags, language, is_template).edits(holder)
    if (found := XML_ENCODING.match(source.text)) and found[1].lower() != "utf-8":
        edits.append(Edit(*found.span(1), "UTF-8"))
    return lambda: source.spliced(edits)


def structure(source: Source) -> list[str]:
    return sorted(map(name_of, parse_xliff(source.content, source.name).iter()))


class _Units:
    """Reads the units of one `<file>` in order, since an annotation may span several segments."""

    def __init__(self, source: Source, tags: Tags, language: str | None, is_template: bool) -> None:
        self._source, self._tags = source, tags
        self._language, self._is_template = language, is_template
        self._annotations: dict[Any, bool] = {}  # Whether each open annotation is translatable.

    def edits(self, holder: Any) -> Iterator[Edit]:
        parent = None
        for unit in holder.iter("{*}trans-unit", "{*}segment", "{*}ignorable"):
            originals = unit.findall("{*}source") + unit.findall("{*}seg-source")
            if not originals:
                problem = f"a {name_of(unit)} has no source; export it again"
                raise self._source.fault(unit.sourceline, problem)
            is_wanted = _inherited(unit, "translate") != "no"
            if name_of(unit) == "trans-unit" or unit.getparent() is not parent:
                parent, self._annotations = unit.getparent(), {None: is_wanted}
            original = originals[-1]
            pieces = list(_merged(self._pieces(original)))
            is_wanted = is_wanted or any(isinstance(x, str) and x.strip() for x in pieces)
            if is_wanted and name_of(unit) != "ignorable" and self._is_waiting(unit):
                soft = None if _inherited(original, _XML_SPACE) == "preserve" else _INDENTATION
                segment = self._source.segment(pieces, original.sourceline, soft)
                yield from self._filling(unit, original, segment)

    def _is_waiting(self, unit: Any) -> bool:
        target = unit.find("{*}target")
        if _is_empty(target) or target.get("state", unit.get("state")) in _WAITING:
            return True
        is_copy = list(target.itertext()) == list(unit.find("{*}source").itertext())
        if self._is_template and not is_copy:
            problem = "a target differs from its source in this template, so it is kept; check it"
            self._source.warn(str(self._source.fault(target.sourceline, problem)))
        return self._is_template and is_copy

    def _pieces(self, element: Any) -> Iterator[Piece]:
        """Yields an element's text and marks. A mark's content is its markup."""
        yield self._text(before := element.text or "")
        for child in element:
            name, after = name_of(child), child.tail or ""
            key = f"code {next(filter(None, map(child.get, _PAIRED_BY)), '')}"
            is_protected = child.get("translate") == "no" or child.get("mtype") == "protected"
            if name in ("sm", "mrk", "g") and (is_protected or child.get("translate") == "yes"):
                self._annotations[key if name == "sm" else child] = not is_protected
            if name in _AROUND_TEXT and (child.text or len(child)):
                kind: Any = "break" if child.get("mtype") == "seg" else "tag"
                opening, closing = self._tags.around(child)
                yield self._kept(Mark(opening, kind, opens=name))
                yield from self._pieces(child)
                yield self._kept(Mark(closing, kind, closes=name))
            elif name in _OPENING or name in _CLOSING:
                names = (key, "") if name in _OPENING else ("", key)
                yield self._kept(Mark(self._tags.markup(child), "tag", *names))
            elif child.get("ctype") == "lb" or child.get("subType") == "xlf:lb":
                yield Mark(self._tags.markup(child), "break")
            else:  # A code that touches no word stands for one, such as a variable's value.
                touches = before[-1:].isalnum() or after[:1].isalnum()
                is_word = (name in ("x", "ph") and not touches) or child.tag is etree.Entity
                yield self._kept(Mark(self._tags.markup(child), "word" if is_word else "tag"))
            self._annotations.pop(key if name == "em" else child, None)
            yield self._text(before := after)

    def _kept(self, mark: Mark) -> Mark:
        """Turns a mark within protected text into a part of that text."""
        is_translatable = next(reversed(self._annotations.values()))
        return mark if is_translatable or mark.kind == "break" else _Protected(mark.content, "word")

    def _text(self, text: str) -> Piece:
        is_translatable = next(reversed(self._annotations.values()))
        return text if is_translatable else _Protected(_escaped(text), "word")

    def _filling(self, unit: Any, original: Any, segment: Segment) -> Iterator[Edit]:
        tags, target = self._tags, unit.find("{*}target")
        is_first = name_of(unit) == "trans-unit"
        values = dict(_FOR_REVIEW_1) if is_first else {}
        if not is_first:
            yield from tags.setting(unit, _FOR_REVIEW_2)
        if target is None:
            start = end = tags.span(original)[1]
            name = f"{original.prefix}:target" if original.prefix else "target"
            if space := original.get(_XML_SPACE):
                values = {"xml:space": space, **values}
            listed = "".join(f" {key}={saxutils.quoteattr(x)}" for key, x in values.items())
            opening, closing = f"{tags.indentation(original)}<{name}{listed}>", f"</{name}>"
        else:
            if target.get(_XML_LANG) and self._language and self._is_template:
                values["xml:lang"] = self._language
            (start, end), (opening, closing) = tags.span(target), tags.around(target)
            changes = (Edit(a - start, b - start, x) for a, b, x in tags.setting(target, values))
            opening = spliced(opening, changes)
        content = functools.partial(_content, segment, tags.inside(original))
        yield Edit(start, end, lambda: opening + content() + closing)


class _Protected(Mark):
    """Marks a part of a span that must not be translated."""


def _merged(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """Joins the parts of each protected span into one word."""
    for is_protected, alike in itertools.groupby(pieces, lambda x: isinstance(x, _Protected)):
        if not is_protected:
            yield from alike
        elif markup := "".join(x.content for x in alike if isinstance(x, Mark)):
            yield Mark(markup, "word")


def _inherited(element: Any, name: str) -> str | None:
    return next((x.get(name) for x in (element, *element.iterancestors()) if x.get(name)), None)


def _is_empty(target: Any) -> bool:
    if target is None:
        return True
    has_codes = any(name_of(each) != "mrk" for each in target.iterdescendants(etree.Element))
    return not has_codes and not "".join(target.itertext()).strip()


def _content(segment: Segment, original: str) -> str:
    if not segment.is_changed:
        return original
    return "".join(_escaped(x) if isinstance(x, str) else x.content for x in segment.translated)


def _escaped(text: str) -> str:
    return saxutils.escape(text, {"\r": "&#13;"})
