"""A run of a document's text with its inline marks, and how a translator is shown it."""

import collections
import dataclasses
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, TypeAlias
from xml.sax import saxutils

_MARK = re.compile(r"(<[^<>]*>|&w\d+;)")
_CONTROL = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


@dataclasses.dataclass(frozen=True, eq=False)
class Mark:
    """What is not text. A `tag` is placed around or between the translated words, a `word` takes
    part in the sentence as it is, and no sentence runs across a `break`."""

    content: Any  # The format's own.
    kind: Literal["tag", "word", "break"] = "tag"
    opens: str = ""  # A name, which the mark that closes it has too.
    closes: str = ""


Piece: TypeAlias = str | Mark
Part: TypeAlias = str | Callable[[], str]  # Of a document. A call waits for the translations.


def joined(parts: Iterable[Part]) -> str:
    return "".join(part if isinstance(part, str) else part() for part in parts)


def partners(pieces: Iterable[Piece]) -> dict[Mark, Mark]:
    """The other mark of each properly nested pair."""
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
    """With marks it is shown as a fragment of XML, and without as plain text."""

    def __init__(self, pieces: Sequence[Piece], line: int, soft: str | None) -> None:
        """`soft` matches the white space that is only the file's layout, and counts as a space."""
        self.pieces = self.translated = list(pieces)
        self.line, self._marks = line, _named(pieces)
        self.format = "xml" if self._marks else "text"
        names = {mark: name for name, mark in self._marks.items()}
        escaped = saxutils.escape if self._marks else str
        whole = "".join(escaped(x) if isinstance(x, str) else names[x] for x in pieces)
        core = whole.strip()
        self._lead, _, self._trail = whole.partition(core) if core else (whole, "", "")
        self.text = re.sub(soft, " ", core) if soft else core

    @property
    def has_words(self) -> bool:
        return any(map(str.isalpha, bare(self.pieces)))

    @property
    def is_changed(self) -> bool:
        return self.translated is not self.pieces

    def accept(self, translation: str) -> bool:
        """Takes the translation of `text`, unless its marks would break the document."""
        if translation == self.text:
            return True
        whole = _CONTROL.sub(lambda found: found[0] * (found[0] in self.text), translation)
        whole = self._lead + whole + self._trail
        parts = _MARK.split(whole) if self._marks else [whole]
        if sorted(parts[1::2]) != sorted(self._marks):
            return False
        unescaped = saxutils.unescape if self._marks else str
        pieces: list[Piece] = [
            self._marks[part] if n % 2 else unescaped(part) for n, part in enumerate(parts) if part
        ]
        if partners(pieces) != partners(self.pieces):
            return False
        self.translated = pieces
        return True


def bare(pieces: Iterable[Piece]) -> str:
    """The text alone."""
    return "".join(piece for piece in pieces if isinstance(piece, str))


def _named(pieces: Sequence[Piece]) -> dict[str, Mark]:
    """Each mark by what stands for it. An unknown entity is kept, and may move like a word."""
    pairs = partners(pieces)
    numbers = {mark: n for n, mark in enumerate(pieces) if isinstance(mark, Mark)}

    def name(mark: Mark, n: int) -> str:
        if mark.kind != "tag":
            return f"&w{n};" if mark.kind == "word" else f'<br id="{n}"/>'
        if mark not in pairs:
            return f"<x{n}/>"
        return f"<g{n}>" if mark.opens else f"</g{numbers[pairs[mark]]}>"

    return {name(mark, n): mark for mark, n in numbers.items()}
