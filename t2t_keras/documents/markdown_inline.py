"""Translates one Markdown paragraph, heading or cell, keeping its emphasis, links and code."""

import dataclasses
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from t2t_keras.documents.markdown_blocks import block_parser
from t2t_keras.documents.markdown_masks import UnclosedError, masked, unmasked
from t2t_keras.documents.markdown_pieces import (
    Context,
    Spelled,
    as_read,
    is_attribute_list,
    pieces_of,
)
from t2t_keras.documents.segments import Mark, Part, Piece, joined, with_objects_as_words
from t2t_keras.documents.source import ANY_SPACE

_EMPHASIS = ("em", "strong", "s")
_SPECIAL = re.compile(r"[\\`*\[\]<~${}]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|!$|\+(?=\+)")
_STARTS_BLOCK = re.compile(r"^( *\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-+#>=:!?/|])")
# Python-Markdown has no backslash escape for these.
_REFERENCES = {"<": "&lt;", "&": "&amp;"} | {char: f"&#{ord(char)};" for char in "~$=:?/|"}
# What a block's own syntax takes for its end, whatever the inline parser would make of it.
_ENDS_BLOCK = {"cell": r"\|", "heading": r"(?<= )#(?=#*$)", "alt": r"[\[\]]"}


class Place(NamedTuple):
    block: str  # One of paragraph, heading, cell, title and alt.
    line: int
    raw: str
    margin: str = ""  # The prefix of the block's later lines, such as a quotation's `> `.


class Inline:
    """Holds the segment of some inline Markdown, and writes its translation as Markdown."""

    def __init__(self, content: str, place: Place, context: Context) -> None:
        self._place, self._context = place, context
        pieces = pieces_of(content, place.line, context, self._alt)
        # An attribute list at the end belongs to the block.
        self._suffix = as_read([pieces.pop()]) if pieces and is_attribute_list(pieces[-1]) else ""
        pieces = with_objects_as_words(pieces)
        self._segment = context.source.segment(pieces, place.line, ANY_SPACE)
        self._segment.is_valid = lambda pieces: self._markdown(pieces) is not None
        self._as_read = as_read(pieces)
        bare = {char for x in pieces if type(x) is str for char in x}
        spelled = (x for x in pieces if isinstance(x, Spelled) and len(x) == 1 and not x.isalnum())
        self._spellings = {ord(x): x.raw for x in spelled if x != " " and x not in bare}
        self._checked: dict[str, bool] = {}

    @property
    def has_attributes(self) -> bool:
        return bool(self._suffix)

    @property
    def has_id(self) -> bool:
        return "#" in unmasked(self._suffix)

    def title(self, is_translated: bool) -> str:
        """Returns the text that a reader sees, from which a heading's anchor is made."""
        pieces = self._segment.translated if is_translated else self._segment.pieces
        texts = (x if isinstance(x, str) else _shown(x) for x in pieces)
        return "".join(texts)

    def written(self) -> str:
        if (text := self._masked()) is None:
            return self._place.raw
        return unmasked(text.replace("\n", f"\n{self._place.margin}"))

    def _masked(self) -> str | None:
        """Returns the new Markdown, or None if neither the text nor any of its marks changed."""
        if self._segment.is_changed and (text := self._markdown(self._segment.translated)):
            return text + self._suffix
        text = as_read(self._segment.pieces)
        return None if text == self._as_read else text + self._suffix

    def _alt(self, content: str) -> Part:
        inline = Inline(content, Place("alt", self._place.line, content), self._context)
        return lambda: inline._masked() or content

    def _markdown(self, pieces: list[Piece]) -> str | None:
        """Returns the plainest Markdown that is read as `pieces`, or None if there is none."""
        return next(
            (text for text in self._spellings_of(pieces) if self._reads_as(text, pieces)), None
        )

    def _spellings_of(self, pieces: list[Piece]) -> Iterator[str]:
        yield self._text(pieces, is_escaped=False)
        yield self._text(pieces, is_escaped=True)
        # Stars need a space on one side, and tags do not.
        yield self._text(map(_as_html, pieces), is_escaped=True)

    def _text(self, pieces: Iterable[Piece], is_escaped: bool) -> str:
        parts: list[Part] = []
        for piece in pieces:
            if isinstance(piece, Mark):
                parts.append(joined([piece.content]))
                continue
            starts_line = not parts or str(parts[-1]).endswith("\n")
            text = re.sub(ANY_SPACE, " ", piece)
            text = text.lstrip(" ") if starts_line else text
            places = self._to_escape(text, is_escaped, starts_line)
            parts += (self._character(char, at in places) for at, char in enumerate(text))
        return joined(parts)

    def _to_escape(self, text: str, is_escaped: bool, starts_line: bool) -> set[int]:
        ends_block = re.finditer(_ENDS_BLOCK.get(self._place.block, "(?!)"), text)
        places = {found.start() for found in ends_block}
        if is_escaped:
            places |= {found.start() for found in _SPECIAL.finditer(text)}
            if starts_line and (found := _STARTS_BLOCK.match(text)):
                places.add(found.start(2))
        return places

    def _character(self, char: str, is_escaped: bool) -> str:
        if char == "|" and self._place.block == "cell":
            return self._spellings.get(ord(char), "\\|")
        escape = _REFERENCES.get(char, f"\\{char}") if is_escaped else char
        return self._spellings.get(ord(char), escape)

    def _reads_as(self, text: str, pieces: list[Piece]) -> bool:
        key = f"{text}\0{_shape(pieces)}"
        if key not in self._checked:
            self._checked[key] = _shape(pieces) == self._shape_of(text)
        return self._checked[key]

    def _shape_of(self, text: str) -> str | None:
        context = self._context
        try:
            text = masked(unmasked(text), context.is_mdx)
        except UnclosedError:
            return None
        if self._place.block == "paragraph":
            blocks = block_parser(context.is_mdx).parse(text, {})
            if [token.type for token in blocks] != ["paragraph_open", "inline", "paragraph_close"]:
                return None
        unused = dataclasses.replace(
            context, source=dataclasses.replace(context.source, segments=[])
        )
        return _shape(pieces_of(text, 1, unused, str))


def _shown(mark: Mark) -> str:
    """Returns the text that a mark shows, such as the content of a code span."""
    code = unmasked(joined([mark.content])) if mark.kind == "word" else ""
    if code.startswith("`"):
        return code.strip("`").strip()
    return "" if code.startswith("![") else re.sub(r"</?\w+(?: [^<>]*)?>", "", code)


def _as_html(piece: Piece) -> Piece:
    if isinstance(piece, str) or (piece.opens or piece.closes) not in _EMPHASIS:
        return piece
    return Mark(f"<{piece.opens}>" if piece.opens else f"</{piece.closes}>")


def _shape(pieces: Iterable[Piece]) -> str:
    """Describes text and marks apart from white space, and from how emphasis is written."""
    return "".join(
        "".join(x.split()) if isinstance(x, str) else f"\0{x.opens}/{x.closes}\0".replace("<", "")
        for x in pieces
        if isinstance(x, str) or x.content != "\n"
    )
