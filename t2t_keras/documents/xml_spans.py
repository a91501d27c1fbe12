"""Parses XML into elements that know their place in the file, so that text can be spliced in."""

import dataclasses
import functools
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NoReturn
from xml.parsers import expat
from xml.sax import saxutils

from t2t_keras.documents.segments import Part, Segment, plain_text
from t2t_keras.documents.source import Source

_MAX_DEPTH = 120
_START_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_ATTRIBUTE = re.compile(rb"""\s([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_IN_ATTRIBUTES = {'"': "&quot;", "'": "&apos;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


@dataclasses.dataclass(eq=False, slots=True)
class Element:
    """Holds an element, and the offsets in `content` of its first byte and after its last."""

    name: str
    attributes: dict[str, str]
    content: bytes
    line: int
    start: int
    end: int = 0
    text: str = ""  # The text outside its children.
    children: list["Element"] = dataclasses.field(default_factory=list)

    @property
    def markup(self) -> str:
        return self.between(self.start, self.end)

    @property
    def inside(self) -> tuple[int, int]:
        """The offsets at which the start tag ends and the end tag begins."""
        tag = _START_TAG.match(self.content, self.start)
        assert tag
        return tag.end(), max(tag.end(), self.content.rfind(b"<", self.start, self.end))

    def between(self, start: int, end: int) -> str:
        return self.content[start:end].decode()

    def walk(self, skipping: Collection[str] = ()) -> Iterator["Element"]:
        """Yields this element and those in it, except any in `skipping` and their content."""
        waiting = [self]
        while waiting:
            if (element := waiting.pop()).name not in skipping:
                yield element
                waiting += element.children[::-1]

    def value_span(self, attribute: str) -> tuple[int, int]:
        """Returns the offsets of the value of an attribute that has no prefix."""
        found = _ATTRIBUTE.finditer(self.content, self.start, self.inside[0])
        return next(x.span(x.lastindex or 0) for x in found if x[1] == attribute.encode())


def parse(source: Source, prefixes: Mapping[str, str]) -> Element:
    """Returns the root element. `prefixes` gives the prefix that names get in each namespace."""
    content, parser = source.content, expat.ParserCreate("utf-8", " ")
    stack = [Element("", {}, content, 0, 0)]

    @functools.cache
    def named(name: str) -> str:
        namespace, _, local = name.rpartition(" ")
        return f"{prefixes[namespace]}:{local}" if namespace in prefixes else name

    def refuse(cause: str) -> NoReturn:
        raise source.fault(parser.CurrentLineNumber, f"not readable XML ({cause}); save it again")

    def start(name: str, attributes: dict[str, str]) -> None:
        if len(stack) > _MAX_DEPTH:
            refuse(f"elements are nested over {_MAX_DEPTH} deep")
        own = {named(key): value for key, value in attributes.items()}
        stack.append(
            Element(named(name), own, content, parser.CurrentLineNumber, parser.CurrentByteIndex)
        )

    def end(name: str) -> None:
        element, at = stack.pop(), parser.CurrentByteIndex
        is_empty = not (element.children or element.text) and content.endswith(b"/>", 0, at)
        element.end = at if is_empty else content.index(b">", at) + 1
        stack[-1].children.append(element)

    def text(data: str) -> None:
        stack[-1].text += data

    if b"\0" in content[:4]:
        refuse("it is not in UTF-8")
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text
    parser.EntityDeclHandler = lambda *_: refuse("it declares an entity")
    parser.SkippedEntityHandler = lambda name, _: refuse(f"&{name}; is not declared")
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        refuse(expat.ErrorString(error.code))
    return stack[0].children[0]


def parts_of(element: Element, edits: Iterable[tuple[int, int, Part]]) -> list[Part]:
    """Splits an element's markup at `edits`, which are in order and count bytes of the file."""
    return _parts(element.content, element.start, element.end, edits)


def file_parts(root: Element, edits: Iterable[tuple[int, int, Part]]) -> list[Part]:
    return _parts(root.content, 0, len(root.content), edits)


def _parts(content: bytes, at: int, end: int, edits: Iterable[tuple[int, int, Part]]) -> list[Part]:
    parts: list[Part] = []
    for first, last, part in edits:
        parts += [content[at:first].decode(), part]
        at = last
    return [*parts, content[at:end].decode()]


def text_edit(element: Element, segment: Segment, attribute: str = "") -> tuple[int, int, Part]:
    """Returns the edit that writes a segment as an element's text, or as one of its attributes."""
    start, end = element.value_span(attribute) if attribute else element.inside

    def written() -> str:
        if not segment.is_changed:
            return element.between(start, end)
        return saxutils.escape(plain_text(segment.translated), _IN_ATTRIBUTES if attribute else {})

    return start, end, written
