"""Decodes the character references of HTML, and writes text back with the source's own spelling."""

import html
import html.entities
import re

# Without its semicolon, `&copy 2031` still has a reference, but `&copy=2` has none.
_REFERENCE = re.compile(r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|\w{1,32})(?:;|(?![\w=]))")
_AMPERSAND = r"&(?:#?\w+;?)?"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;", "{": "&#123;"}
_PUNCTUATION = re.compile(rf"{_AMPERSAND}|[^A-Za-z0-9 \t\n]")


def decoded(raw: str) -> str:
    """Replaces each known character reference by its character."""
    return _REFERENCE.sub(lambda found: _meaning(found[0]), raw)


class Escaper:
    """Escapes a translation, and spells each character as the source did, such as `&copy;`."""

    def __init__(self, raw: str, quote: str = "") -> None:
        known: set[str] = {x for x in _REFERENCE.findall(raw) if _meaning(x) != x}
        bare = _REFERENCE.sub(lambda found: " " if found[0] in known else found[0], raw)
        self._bare, self._quote = set(_PUNCTUATION.findall(bare)), quote
        self._spellings = {_meaning(x): x.removesuffix(";") + ";" for x in sorted(known)}

    def __call__(self, text: str) -> str:
        return _PUNCTUATION.sub(self._escaped, text)

    def _escaped(self, found: re.Match[str]) -> str:
        text, start, char = found.string, found.start(), found[0][0]
        is_markup = (
            char in ("<", self._quote)
            or text.startswith(("{{", "{%", "{#"), start)
            or text.endswith(("-->", "]]>"), 0, start + 1)
        )
        if found[0] in self._bare and not is_markup:
            return found[0]
        usual = _ESCAPES[char] if is_markup or char in "&>" else char
        return self._spellings.get(char, usual) + found[0][1:]


def _meaning(reference: str) -> str:
    if reference[1] == "#":
        return html.unescape(reference)
    return html.entities.html5.get(reference[1:], reference)
