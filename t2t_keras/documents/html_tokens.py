"""Splits HTML into tags, texts and template code, in linear time, and keeps every character."""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from t2t_keras.documents import templates
from t2t_keras.documents.segments import Edit


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CODE = _names("code kbd samp tt var math")
INLINE = _CODE | _names(
    "a abbr acronym b bdi bdo big br cite data del dfn em font i img input ins mark nobr q rp rt "
    "ruby s small span strike strong sub sup svg time u wbr"
)
_RAW_TEXT = _names("script style textarea xmp")
_KEPT = _CODE | _RAW_TEXT | _names("pre svg")
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
# An element with no end tag ends where another of its group begins.
_GROUPS = {"li": 1, "dt": 2, "dd": 2, "td": 3, "th": 3, "option": 4, "tr": 5}
_DEEPEST_END = 256  # An end tag looks this far for its start tag, which keeps the time linear.

# As in a browser, a comment, a tag or a quoted value that is not closed runs to the text's end.
_MARKUP = re.compile(
    rf"(?P<code>{templates.CODE}|<\?php[\s\S]*)|<(?P<slash>/?)(?P<name>[A-Za-z][^\s/>{{<]*)"
    r"|<!--(?:-?>|[\s\S]*?(?:--!?>|\Z))|<!\[CDATA\[[\s\S]*?(?:\]\]>|\Z)|<[!?][^>]*>?"
)
_IN_TAG = re.compile(
    rf"[\s/]*+(?:(?P<end>>|\Z)|{templates.CODE}|(?P<name>.(?:(?!{templates.CODE})[^\s/>=])*+)"
    rf"""(?:\s*+=\s*+(?:(?P<quote>["'])(?:{templates.CODE}|(?!(?P=quote))[\s\S])*+(?P=quote)?"""
    rf"|(?P<bare>(?:{templates.CODE}|[^\s>])*+)))?)"
)


class Attribute(NamedTuple):
    """Holds an attribute's value as it was written, and its span in the tag without the quotes."""

    value: str
    start: int
    end: int
    quote: str | None  # None if the attribute has no equals sign.


@dataclasses.dataclass
class Token:
    """Holds a text, a tag, template code, or something else to keep, such as a comment."""

    kind: Literal["text", "tag", "code", "other"]
    raw: str
    start: int
    line: int = 0
    opens: str = ""
    closes: str = ""
    attributes: dict[str, Attribute] = dataclasses.field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.opens or self.closes

    @property
    def end(self) -> int:
        return self.start + len(self.raw)

    @property
    def is_void(self) -> bool:
        is_slash_in_value = any(x.end == len(self.raw) - 1 for x in self.attributes.values())
        return self.opens in _VOID or (self.raw.endswith("/>") and not is_slash_in_value)

    @property
    def is_block(self) -> bool:
        """Whether the token ends a sentence and must keep its place, as `<p>` and `{% if %}` do."""
        if self.kind == "code":
            return templates.kind_of(self.raw) == "break"
        return bool(self.name) and self.name not in INLINE

    @property
    def translate(self) -> bool | None:
        """What the element itself says about being translated, if it says anything."""
        if "notranslate" in self.get("class").split():
            return False
        said = self.get("translate").lower() if "translate" in self.attributes else None
        return {"yes": True, "": True, "no": False, None: None}.get(said)

    @property
    def keeps_content(self) -> bool:
        return self.translate is False or (self.opens in _KEPT and not self.translate)

    def get(self, name: str) -> str:
        return self.attributes[name].value if name in self.attributes else ""

    def setting(self, values: Mapping[str, str]) -> Iterator[Edit]:
        """Yields the edits of `raw` that set attributes to escaped values, adding any it lacks."""
        ends = [x.end + len(x.quote or "") for x in self.attributes.values()]
        is_conditional = re.search(templates.CODE, self.raw)
        last = len(self.opens) + 1 if is_conditional or not ends else max(ends)
        for name, value in values.items():
            if (old := self.attributes.get(name)) is None:
                yield Edit(last, last, f' {name}="{value}"')
            else:
                yield Edit(old.start, old.end, quoted(old, value))


def quoted(attribute: Attribute, value: str) -> str:
    """Returns what must replace an attribute's span to give it an escaped value."""
    if attribute.quote or (attribute.quote == "" and re.fullmatch(r"[\w-]+", value)):
        return value
    return f'{"=" * (attribute.quote is None)}"{value}"'


def tokens_of(text: str, line: int) -> list[Token]:
    """Tokenises HTML that starts on `line`. The tokens' `raw` strings join to give `text`."""
    tokens = [token for token in _tokens(text) if token.raw]
    for token in tokens:
        token.line, line = line, line + token.raw.count("\n")
    return tokens


def _tokens(text: str) -> Iterator[Token]:
    at = 0
    while found := _MARKUP.search(text, at):
        yield Token("text", text[at : found.start()], at)
        if found["name"]:
            yield (token := _tag(text, found))
        else:
            yield (token := Token("code" if found["code"] else "other", found[0], found.start()))
        at = token.end
        if token.opens in _RAW_TEXT and not token.is_void:
            closing = re.compile(rf"(?i)</{token.opens}[\s/>]|\Z").search(text, at)
            assert closing
            yield Token("other", text[at : closing.start()], at)
            at = closing.start()
    yield Token("text", text[at:], at)


def _tag(text: str, opening: re.Match[str]) -> Token:
    start, at, attributes = opening.start(), opening.end(), dict[str, Attribute]()
    while (found := _IN_TAG.match(text, at)) and found["end"] is None:
        at = found.end()
        if found["quote"]:
            first, last, quote = found.end("quote"), at - 1, found["quote"]
        elif found["bare"] is not None:
            first, last, quote = found.start("bare"), at, ""
        else:
            first, last, quote = at, at, None
        if found["name"]:
            value = Attribute(text[first:last], first - start, last - start, quote)
            attributes.setdefault(found["name"].lower(), value)
    if not found or not found["end"]:
        return Token("other", text[start:], start)
    raw, name = text[start : found.end()], opening["name"].lower()
    if opening["slash"]:
        return Token("tag", raw, start, closes=name)
    return Token("tag", raw, start, opens=name, attributes=attributes)


def ends_of(tokens: list[Token]) -> dict[int, int]:
    """Maps the index of each start tag to the index just after the end of its element."""
    ends: dict[int, int] = {}
    stack: list[int] = []
    for at, token in enumerate(tokens):
        while stack and _implies_end(token.opens, tokens[stack[-1]].opens):
            ends[stack.pop()] = at
        if token.opens and not token.is_void:
            stack.append(at)
        elif token.closes and any(tokens[x].opens == token.closes for x in stack[-_DEEPEST_END:]):
            while tokens[stack[-1]].opens != token.closes:
                ends[stack.pop()] = at
            ends[stack.pop()] = at + 1
    return ends | dict.fromkeys(stack, len(tokens))


def _implies_end(new: str, open: str) -> bool:
    if open == "p":
        return bool(new) and new not in INLINE
    return open in _GROUPS and (
        _GROUPS[open] == _GROUPS.get(new) or (_GROUPS[open], new) == (3, "tr")
    )
