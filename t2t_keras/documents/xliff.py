"""Translates XLIFF 1.2 and 2.0, filling the empty targets and marking them for review."""

import copy
import warnings
from collections.abc import Iterator
from typing import Any

from lxml import etree

from t2t_keras.data.readers.localization import parse_xliff
from t2t_keras.data.readers.xml import name_of
from t2t_keras.documents.segments import Mark, Piece, Segment
from t2t_keras.documents.source import Source, Writer

_XML_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_INDENTATION = r"[ \t]*\n[ \t]+"
_AROUND_TEXT = ("g", "mrk", "pc")
# Codes that begin and end a range, and the attributes that pair them, of which the first counts.
_OPENING, _CLOSING = ("bpt", "bx", "sc", "sm"), ("ept", "ex", "ec", "em")
_PAIRED_BY = ("rid", "startRef", "id")
_FOR_REVIEW = {
    "trans-unit": {"state": "needs-review-translation"},
    "segment": {"state": "translated", "subState": "t2t:needs-review"},
}


def read(source: Source) -> Writer:
    root = parse_xliff(source.content, source.name)
    _set_language(root, source)
    waiting = []
    for unit in root.iter("{*}trans-unit", "{*}segment"):
        originals = unit.findall("{*}source") + unit.findall("{*}seg-source")
        if not originals:
            raise source.fault(unit.sourceline, f"a {name_of(unit)} has no source; export it again")
        if _inherited(unit, "translate") != "no" and _is_empty(unit.find("{*}target")):
            original = originals[-1]
            soft = None if _inherited(original, _XML_SPACE) == "preserve" else _INDENTATION
            segment = source.segment(list(_pieces(original)), original.sourceline, soft)
            waiting.append((original, segment))

    def written() -> bytes:
        for original, segment in waiting:
            _fill(_target_after(original), segment)
        content: bytes = etree.tostring(root.getroottree(), encoding="UTF-8", xml_declaration=True)
        return content + b"\n"

    return written


def structure(source: Source) -> list[str]:
    return sorted(map(name_of, parse_xliff(source.content, source.name).iter()))


def _set_language(root: Any, source: Source) -> None:
    is_first = root.get("version", "1").startswith("1")
    name = "target-language" if is_first else "trgLang"
    for holder in root.iterfind("{*}file") if is_first else [root]:
        if tag := source.choose_target(holder.get(name)):
            holder.set(name, tag)
        else:
            warnings.warn(f"{source.name} is left without {name}; give --target_lang", stacklevel=1)


def _inherited(element: Any, name: str) -> str | None:
    return next((x.get(name) for x in (element, *element.iterancestors()) if x.get(name)), None)


def _is_empty(target: Any) -> bool:
    if target is None:
        return True
    has_codes = any(name_of(each) != "mrk" for each in target.iterdescendants(etree.Element))
    return not has_codes and not "".join(target.itertext()).strip()


def _pieces(element: Any) -> Iterator[Piece]:
    """Yields an element's text and marks.

    A mark's content is its element, or None at an end tag.
    """
    yield (before := element.text or "")
    for child in element:
        name, after = name_of(child), child.tail or ""
        key = f"code {next(filter(None, map(child.get, _PAIRED_BY)), '')}"
        if _holds_text(child):
            kind: Any = "break" if child.get("mtype") == "seg" else "tag"
            yield Mark(child, kind, opens=name)
            yield from _pieces(child)
            yield Mark(None, kind, closes=name)
        elif name in _OPENING or name in _CLOSING:
            yield Mark(child, opens=key) if name in _OPENING else Mark(child, closes=key)
        elif child.get("ctype") == "lb" or child.get("subType") == "xlf:lb":
            yield Mark(child, "break")
        else:  # A code that touches no word stands for one, such as a variable's value.
            is_apart = name in ("x", "ph") and not (before[-1:].isalnum() or after[:1].isalnum())
            is_word = is_apart or name in _AROUND_TEXT or child.tag is etree.Entity
            yield Mark(child, "word" if is_word else "tag")
        yield (before := after)


def _holds_text(element: Any) -> bool:
    is_kept = element.get("translate") == "no" or element.get("mtype") == "protected"
    return name_of(element) in _AROUND_TEXT and not is_kept


def _target_after(original: Any) -> Any:
    unit = original.getparent()
    if (target := unit.find("{*}target")) is None:
        target = etree.Element(etree.QName(etree.QName(original).namespace, "target"))
        if space := original.get(_XML_SPACE):
            target.set(_XML_SPACE, space)
        original.addnext(target)
        target.tail, original.tail = original.tail or target.tail, unit.text
    (target if name_of(unit) == "trans-unit" else unit).attrib.update(_FOR_REVIEW[name_of(unit)])
    return target


def _fill(target: Any, segment: Segment) -> None:
    target[:], target.text, parent = [], None, target
    for piece in segment.translated:
        if isinstance(piece, str):
            if len(parent):
                parent[-1].tail = (parent[-1].tail or "") + piece
            else:
                parent.text = (parent.text or "") + piece
        elif piece.content is None:
            parent = parent.getparent()
        elif _holds_text(piece.content):
            parent = etree.SubElement(parent, piece.content.tag, piece.content.attrib)
        else:
            parent.append(copy.deepcopy(piece.content))
            parent[-1].tail = None
