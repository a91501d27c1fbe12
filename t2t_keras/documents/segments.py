"""Defines segments, the runs of text to translate, and how they are spliced in and checked."""

import collections
import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias
from xml.sax import saxutils

_MARK = re.compile(r"(<[^<>]*>|&w\d+;)")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_MOST_CHECKS = 100  # Each check reads the whole document, so this keeps the time linear.


@dataclasses.dataclass(frozen=True, eq=False)
class Mark:
    """Represents inline content that is not text, such as a tag or a piece of code.

    A `tag` is placed around or between the translated words. A `word` takes part in the sentence
    unchanged. No sentence runs across a `break`.
    """

    content: Any  # The document format's own representation.
    kind: Literal["tag", "word", "break"] = "tag"
    opens: str = ""  # An opening mark's name. Its closing mark has the same name in `closes`.
    closes: str = ""


Piece: TypeAlias = str | Mark
# A part of the output document. A callable is called once the translations are ready.
Part: TypeAlias = str | Callable[[], str]


def joined(parts: Iterable[Part]) -> str:
    return "".join(part if isinstance(part, str) else part() for part in parts)


class Edit(NamedTuple):
    """Replaces the characters from `start` to `end` of an original text."""

    start: int
    end: int
    part: Part


def spliced(original: str, edits: Iterable[Edit]) -> str:
    """Applies edits that do not overlap, and keeps every other character of `original`."""
    parts: list[Part] = []
    done = 0
    for start, end, part in sorted(edits, key=lambda edit: edit[:2]):
        parts += [original[done:start], part]
        done = end
    return joined([*parts, original[done:]])


def partners(pieces: Iterable[Piece]) -> dict[Mark, Mark]:
    """Maps each mark of a properly nested pair to the other mark of that pair."""
    found: dict[Mark, Mark] = {}
    stack: list[Mark] = []
    open_names = collections.Counter[str]()
    for mark in (piece for piece in pieces if isinstance(piece, Mark)):
        if mark.opens:
            stack.append(mark)
            open_names[mark.opens] += 1
        while open_names[mark.closes]:
            opening = stack.pop()
            open_names[opening.opens] -= 1
            if opening.opens == mark.closes:
                found |= {opening: mark, mark: opening}
                break
    return found


class Segment:
    """Holds text to translate: as an XML fragment if it has marks, or else as plain text."""

    def __init__(self, pieces: Sequence[Piece], line: int, soft: str | None) -> None:
        """Creates a segment. White space that `soft` matches is layout, and becomes a space."""
        self.pieces = self.translated = list(pieces)
        self.line, self._marks, self.is_rejected = line, _named(pieces), False
        # A format may set this test, which a translation's pieces must pass.
        self.is_valid: Callable[[list[Piece]], bool] = lambda pieces: True
        self.member = ""  # In an archive, the file that has the line.
        self.format = "xml" if self._marks else "text"
        names = {mark: name for name, mark in self._marks.items()}
        escaped = saxutils.escape if self._marks else str
        whole = "".join(escaped(x) if isinstance(x, str) else names[x] for x in pieces)
        core = whole.strip()
        self._lead, _, self._trail = whole.partition(core) if core else (whole, "", "")
        self.text = re.sub(soft, " ", core) if soft else core

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, plain_text(self.pieces)))

    @property
    def is_changed(self) -> bool:
        return self.translated is not self.pieces

    def accept(self, translation: str) -> None:
        """Stores the translation of `text`, or rejects it if its marks are broken."""
        if translation == self.text:
            return
        whole = _CONTROL.sub(lambda found: found[0] * (found[0] in self.text), translation)
        whole = self._lead + whole + self._trail
        parts = _MARK.split(whole) if self._marks else [whole]
        if sorted(parts[1::2]) != sorted(self._marks):
            self.reject()
            return
        unescaped = saxutils.unescape if self._marks else str
        pieces: list[Piece] = [
            self._marks[part] if n % 2 else unescaped(part) for n, part in enumerate(parts) if part
        ]
        self.translated = list(_spaced_like(self.pieces, pieces))
        if partners(pieces) != partners(self.pieces) or not self.is_valid(self.translated):
            self.reject()

    def reject(self) -> None:
        """Goes back to the source text, and has the segment flagged for review."""
        self.translated, self.is_rejected = self.pieces, True


def checked(
    segments: Iterable[Segment], write: Callable[[], bytes], structure: Callable[[bytes], object]
) -> bytes:
    """Returns the written document, after rejecting each translation that changes its structure.

    All translations are put in at once. If that breaks the structure, bisection finds the cause.
    """
    translations = {each: each.translated for each in segments if each.is_changed}
    for each in translations:
        each.translated = each.pieces
    output = write()
    wanted = structure(output)
    groups, checks = collections.deque([list(translations)] if translations else []), 0
    while groups:
        group, checks = groups.popleft(), checks + 1
        for each in group:
            each.translated = translations[each]
        if structure(trial := write()) == wanted:
            output = trial
        elif len(group) > 1 and checks + len(groups) < _MOST_CHECKS:
            for each in group:
                each.translated = each.pieces
            groups += [group[: len(group) // 2], group[len(group) // 2 :]]
        else:
            for each in group:
                each.reject()
    return output


def plain_text(pieces: Iterable[Piece]) -> str:
    """Joins the text of `pieces`, without their marks."""
    return "".join(piece for piece in pieces if isinstance(piece, str))


def with_objects_as_words(pieces: Sequence[Piece]) -> list[Piece]:
    """Makes a word of each lone tag that stands for one, as in "Press <img> to go"."""
    result = list(pieces)
    for at in _spaced_tags(pieces):
        before, mark, after = pieces[at - 1 : at + 2]
        is_mid_sentence = str(before).rstrip()[-1:].isalnum() and str(after).strip()
        if is_mid_sentence and isinstance(mark, Mark):
            result[at] = Mark(mark.content, "word")
    return result


def _spaced_tags(pieces: Sequence[Piece]) -> Iterator[int]:
    """Yields the index of each lone tag that has white space on both sides."""
    for at, (before, mark, after) in enumerate(zip(pieces, pieces[1:], pieces[2:], strict=False)):
        is_lone = isinstance(mark, Mark) and mark.kind == "tag" and not (mark.opens or mark.closes)
        is_spaced = isinstance(before, str) and isinstance(after, str)
        if is_lone and is_spaced and str(before)[-1:].isspace() and str(after)[:1].isspace():
            yield at + 1


def _spaced_like(source: list[Piece], pieces: list[Piece]) -> Iterator[Piece]:
    """Keeps words from touching a lone tag, such as an image, that stood apart in the source."""
    apart = {source[at] for at in _spaced_tags(source)}
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        if isinstance(piece, str):
            lead, trail = before in apart and piece[0].isalnum(), after in apart
            yield " " * lead + piece + " " * (trail and not piece[-1].isspace())
        else:
            yield piece


def _named(pieces: Sequence[Piece]) -> dict[str, Mark]:
    """Maps the XML that stands for each mark to the mark.

    A word mark becomes an unknown entity, which the translator keeps and may move like a word.
    """
    pairs = partners(pieces)
    numbers = {mark: n for n, mark in enumerate(pieces) if isinstance(mark, Mark)}

    def name(mark: Mark, n: int) -> str:
        if mark.kind != "tag":
            return f"&w{n};" if mark.kind == "word" else f'<br id="{n}"/>'
        if mark not in pairs:
            return f"<x{n}/>"
        return f"<g{n}>" if mark.opens else f"</g{numbers[pairs[mark]]}>"

    return {name(mark, n): mark for mark, n in numbers.items()}
