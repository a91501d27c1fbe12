"""Finds where the elements of an XLIFF file are in its text, which lxml does not record."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from lxml import etree

from t2t_keras.documents.segments import Edit

_QUOTED = r""""[^"]*"|'[^']*'"""
_MARKUP = re.compile(
    rf"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>|<!(?:{_QUOTED}|[^>\[])*+"
    rf"|<(?P<slash>/?)(?P<name>[^\s/>]+)(?:{_QUOTED}|[^>])*+>",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rf"\s([^\s=]+)\s*=\s*({_QUOTED})")


class Tags:
    """Maps each element of a well-formed file to its start tag and its end tag."""

    def __init__(self, root: Any, text: str) -> None:
        self._text = text
        self._tags: dict[Any, tuple[re.Match[str], re.Match[str]]] = {}
        elements, stack = root.getroottree().iter(etree.Element), []
        for tag in (found for found in _MARKUP.finditer(text) if found["name"]):
            if not tag["slash"]:
                stack.append((next(elements), tag))
            if tag["slash"] or tag[0].endswith("/>"):
                element, opening = stack.pop()
                self._tags[element] = opening, tag

    def span(self, element: Any) -> tuple[int, int]:
        opening, closing = self._tags[element]
        return opening.start(), closing.end()

    def markup(self, node: Any) -> str:
        """Returns an element, a comment or an entity as it was written."""
        if node in self._tags:
            return self._text[slice(*self.span(node))]
        return str(etree.tostring(node, encoding="unicode", with_tail=False))

    def inside(self, element: Any) -> str:
        opening, closing = self._tags[element]
        return self._text[opening.end() : closing.start()]

    def around(self, element: Any) -> tuple[str, str]:
        """Returns an element's start tag and end tag, even if it was written as one empty tag."""
        opening, closing = self._tags[element]
        if opening is closing:
            return opening[0].removesuffix("/>") + ">", f"</{opening['name']}>"
        return opening[0], closing[0]

    def indentation(self, element: Any) -> str:
        """Returns the line break and the margin before an element, if it starts a line."""
        previous = element.getprevious()
        before = (element.getparent().text if previous is None else previous.tail) or ""
        return before[before.rfind("\n") :] if "\n" in before and before.isspace() else ""

    def setting(self, element: Any, values: Mapping[str, str]) -> Iterator[Edit]:
        """Yields the edits that set an element's attributes, adding any that it lacks."""
        tag = self._tags[element][0]
        own = {found[1]: found for found in _ATTRIBUTE.finditer(self._text, *tag.span())}
        last = max((found.end() for found in own.values()), default=tag.end("name"))
        for name, value in values.items():
            if name not in own:
                yield Edit(last, last, f' {name}="{value}"')
            elif element.get(name) != value:
                yield Edit(own[name].start(2) + 1, own[name].end(2) - 1, value)
