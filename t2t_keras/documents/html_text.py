"""Finds the sentences and the text attributes in HTML, and splices their translations in."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from t2t_keras.documents import templates
from t2t_keras.documents.html_tokens import Attribute, Token, ends_of, quoted
from t2t_keras.documents.references import Escaper, decoded
from t2t_keras.documents.segments import (
    Edit,
    Mark,
    Part,
    Piece,
    Segment,
    joined,
    spliced,
    with_objects_as_words,
)
from t2t_keras.documents.source import ANY_SPACE, Source

_TEXT_ATTRIBUTES = {"alt", "title", "placeholder", "aria-label", "aria-description"}
_DESCRIPTION = re.compile("description|(?:og|twitter):(?:title|description)", re.IGNORECASE)
_SPACE = " \t\n\f"
_Run = list[tuple[Token, Piece]]


class _Scope(NamedTuple):
    is_within_kept: bool
    is_kept: bool  # For a start tag, this is about its attributes.
    keeps_content: bool


class Fragment:
    """Holds the `edits` that translate a list of tokens.

    Elements whose `lang` is not `language` are kept. If that is None, no element counts as foreign.
    """

    def __init__(self, tokens: list[Token], source: Source, language: str | None) -> None:
        self._tokens, self._source, self._ends = tokens, source, ends_of(tokens)
        self._scopes = list(_scopes(tokens, self._ends, language))
        self._translatable = [0, *itertools.accumulate(not x.is_kept for x in self._scopes)]
        scoped = zip(tokens, self._scopes, strict=True)
        self.open_tags = [token for token, x in scoped if token.opens and not x.keeps_content]
        self.attributes: Mapping[
            int, dict[str, str]
        ] = {}  # New values, by the offset of their tag.
        self._is_preformatted = False
        self.edits = list(self._edits())

    def _edits(self) -> Iterator[Edit]:
        run: _Run = []
        at = 0
        while at < len(self._tokens):
            token = self._tokens[at]
            end, piece = self._piece(at)
            # A menu of links is not a sentence.
            if piece is None or (token.opens == "a" and _is_one_link(run)):
                yield from self._sentences(run)
                run = []
            if piece is not None:
                whole = "".join(x.raw for x in self._tokens[at:end])
                run.append((dataclasses.replace(token, raw=whole), piece))
            elif token.opens and not self._scopes[at].is_kept:
                yield Edit(token.start, token.end, self._tag(at))
            if token.name == "pre":
                self._is_preformatted = bool(token.opens)
            at = end
        yield from self._sentences(run)

    def _piece(self, at: int) -> tuple[int, Piece | None]:
        """Returns where the piece at a token ends, and the piece, or None between sentences."""
        token, end = self._tokens[at], self._ends.get(at, at + 1)
        if token.is_block or self._scopes[at].is_within_kept:
            return at + 1, None
        if token.kind != "tag":
            kind: Any = "word" if token.kind == "code" else "tag"
            return at + 1, decoded(token.raw) if token.kind == "text" else Mark(token.raw, kind)
        is_empty = end <= at + 2 and self._tokens[end - 1].name == token.opens
        if token.opens and (self._scopes[at].keeps_content or is_empty):
            if (
                self._scopes[at].keeps_content
                and self._translatable[end] > self._translatable[at + 1]
            ):
                return at + 1, None
            parts = [self._tag(at), *(x.raw for x in self._tokens[at + 1 : end])]
            is_object = is_empty or token.opens == "svg"
            kind = "break" if token.opens == "br" else "tag" if is_object else "word"
            return end, Mark(functools.partial(joined, parts), kind)
        return at + 1, Mark(self._tag(at), "tag", token.opens, token.closes)

    def _tag(self, at: int) -> Part:
        token = self._tokens[at]
        if self._scopes[at].is_kept or not token.opens:
            return token.raw
        edits, first = attribute_edits(token, self._source), len(self._source.segments)
        submitted = self._submitted(at)

        def written() -> str:
            values = self.attributes.get(token.start, {})
            count, text = submitted
            if text and any(x.is_changed for x in self._source.segments[first : first + count]):
                values = {**values, "value": text}
            return spliced(token.raw, [*edits, *(token.setting(values) if values else ())])

        return written

    def _submitted(self, at: int) -> tuple[int, str]:
        """Returns the number of texts in an `<option>` that submits its text, and that text."""
        token = self._tokens[at]
        if token.opens != "option" or "value" in token.attributes or self._scopes[at].keeps_content:
            return 0, ""
        inside = []
        for each in (self._tokens[n] for n in range(at + 1, self._ends.get(at, at))):
            if each.name in ("option", "optgroup"):
                break
            inside.append(each)
        texts = (x.raw.replace('"', "&quot;") if x.kind == "text" else x.raw for x in inside)
        shown = (raw for raw, x in zip(texts, inside, strict=True) if x.kind in ("text", "code"))
        count = sum(x.kind == "text" for x in inside)
        return count, re.sub(ANY_SPACE, " ", "".join(shown)).strip(" ")

    def _sentences(self, run: _Run) -> Iterator[Edit]:
        if not run:
            return
        first = next((x for x, _ in run if x.kind == "text" and x.raw.strip()), run[0][0])
        blank = first.raw[: len(first.raw) - len(first.raw.lstrip())]
        pieces = with_objects_as_words([piece for _, piece in run])
        soft = None if self._is_preformatted else ANY_SPACE
        segment = self._source.segment(pieces, first.line + blank.count("\n"), soft)
        raws = [token.raw for token, _ in run]
        yield Edit(run[0][0].start, run[-1][0].end, lambda: joined(_parts(segment, raws)))


def attribute_edits(token: Token, source: Source) -> list[Edit]:
    """Returns the edits of a start tag's `raw` that translate its text attributes."""
    names = set() if token.opens in ("link", "style") else set(_TEXT_ATTRIBUTES)
    if token.opens == "meta" and _DESCRIPTION.fullmatch(token.get("name") or token.get("property")):
        names.add("content")
    is_button = token.opens == "input" and token.get("type").lower() in (
        "submit",
        "button",
        "reset",
    )
    # A form submits the value of a submit button that has a name.
    if is_button and not (token.get("name") and token.get("type").lower() == "submit"):
        names.add("value")
    if token.opens in ("option", "optgroup", "track"):
        names.add("label")
    return [
        _attribute_edit(attribute, token.line, source)
        for name, attribute in token.attributes.items()
        if name in names and attribute.value
    ]


def _attribute_edit(attribute: Attribute, line: int, source: Source) -> Edit:
    parts = re.split(f"({templates.CODE})", attribute.value)
    pieces = [Mark(x, templates.kind_of(x)) if n % 2 else decoded(x) for n, x in enumerate(parts)]
    segment = source.segment(pieces, line, ANY_SPACE)

    def written() -> str:
        value = joined(_parts(segment, parts, attribute.quote or '"'))
        return quoted(attribute, value) if segment.is_changed else value

    return Edit(attribute.start, attribute.end, written)


def _scopes(tokens: list[Token], ends: dict[int, int], language: str | None) -> Iterator[_Scope]:
    """Yields what each token inherits from the elements around it, or says for itself."""
    stack = [(len(tokens), False)]
    for at, token in enumerate(tokens):
        while stack[-1][0] <= at:
            stack.pop()
        around = itself = inside = stack[-1][1]
        if token.opens:
            own = token.get("lang") or token.get("xml:lang")
            is_foreign = bool(own) and language is not None and _base(own) != _base(language)
            itself = (around or is_foreign) if token.translate is None else not token.translate
            inside = itself or token.keeps_content
            stack.append((ends.get(at, at + 1), inside))
        yield _Scope(around and itself, itself, inside)


def _base(tag: str) -> str:
    """Returns the language of a language tag, without its script and region."""
    return tag.lower().replace("_", "-").partition("-")[0]


def _is_one_link(run: _Run) -> bool:
    def outermost(pairs: Iterable[tuple[Token, Piece]]) -> Token | None:
        real = (x for x, y in pairs if x.name or (isinstance(y, str) and any(map(str.isalnum, y))))
        return next(real, None)

    last = outermost(reversed(run))
    first = outermost(run) if last and last.closes == "a" else None
    return bool(first and first.opens == "a")


def _parts(segment: Segment, raws: list[str], quote: str = "") -> Iterator[Part]:
    """Yields a segment's HTML. The white space beside each tag is the source's, if it had any."""
    source = list(zip(segment.pieces, raws, strict=True))
    if not segment.is_changed:
        yield from (raw if isinstance(piece, str) else piece.content for piece, raw in source)
        return
    escaped = Escaper(" ".join(raw for piece, raw in source if isinstance(piece, str)), quote)
    after: dict[Piece | None, str] = {}
    before: dict[Piece | None, str] = {}
    for (previous, piece, following), raw in zip(_in_context(segment.pieces), raws, strict=True):
        if isinstance(piece, str):
            after[previous], before[following] = raw, raw
    for previous, piece, following in _in_context(segment.translated):
        if isinstance(piece, Mark):
            yield piece.content
        elif not (core := piece.strip(_SPACE)):
            yield _edges(after.get(previous, ""))[0] or piece
        else:
            lead, trail = _edges(piece)
            yield lead and (_edges(after.get(previous, ""))[0] or lead)
            yield escaped(core)
            yield trail and (_edges(before.get(following, ""))[1] or trail)


def _in_context(pieces: list[Piece]) -> Iterator[tuple[Piece | None, Piece, Piece | None]]:
    return zip([None, *pieces], pieces, [*pieces[1:], None], strict=False)


def _edges(text: str) -> tuple[str, str]:
    """Returns the white space at the start and at the end of a text."""
    return text[: len(text) - len(text.lstrip(_SPACE))], text[len(text.rstrip(_SPACE)) :]
