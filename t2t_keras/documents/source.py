"""Defines the input that each document format's reader is given."""

import bisect
import codecs
import dataclasses
import functools
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

from t2t_keras.data.readers.lines import decode_blocks
from t2t_keras.documents.segments import Edit, Piece, Segment, joined, spliced
from t2t_keras.errors import UserError
from t2t_keras.text.languages import declared_tag, same_language

Writer: TypeAlias = Callable[[], bytes]
ANY_SPACE = r"[ \t\r\n\f]+"
XML_ENCODING = re.compile(r"""\A<\?xml\s[^<>]*?encoding\s*=\s*["']([\w.:-]+)""")
_UTF16_STARTS = {
    b"\xff\xfe": "utf-16",
    b"\xfe\xff": "utf-16",
    b"<\0": "utf-16-le",
    b"\0<": "utf-16-be",
}
_LINE_END = re.compile(r"\r\n?|\n")


@dataclasses.dataclass(frozen=True)
class Site:
    """Holds what a page must know about the other files of its folder."""

    fragments: frozenset[str] = frozenset()  # The parts after # of all links.
    is_hugo: bool = False


@dataclasses.dataclass(frozen=True)
class Source:
    """Holds a document's content and options, and collects the segments that its reader finds."""

    name: str
    content: bytes
    encoding: str = "utf-8"
    target_lang: str | None = None  # A BCP 47 tag.
    model_lang: Callable[[], str | None] = lambda: None  # This call may have to load the model.
    segments: list[Segment] = dataclasses.field(default_factory=list)
    declared: set[str] = dataclasses.field(default_factory=set)  # The file's own target languages.
    site: Site = dataclasses.field(default_factory=Site)
    warnings: list[str] = dataclasses.field(default_factory=list)
    member_name: str = ""  # The path of this file inside an archive.

    def member(self, name: str, content: bytes, encoding: str = "utf-8") -> "Source":
        """Returns the source for a part of this document, which shares its list of segments."""
        return dataclasses.replace(self, name=name, content=content, encoding=encoding)

    def in_declared_encoding(
        self, *declarations: re.Pattern[str], is_trusted: bool = False
    ) -> "Source":
        """Returns this source in the encoding that a pattern's group names.

        Unless the declaration `is_trusted`, it yields to an encoding that the user gave and to
        content that is valid UTF-8, since editors often leave an old declaration behind.
        """
        if self.content[:2] in _UTF16_STARTS:
            return dataclasses.replace(self, encoding=_UTF16_STARTS[self.content[:2]])
        matches = (each.search(self.content.decode("latin-1")) for each in declarations)
        name = next((found[1].lower() for found in matches if found), "utf-8")
        if name.startswith("utf-16") or self.content.startswith(codecs.BOM_UTF8):
            name = "utf-8"
        if not is_trusted:
            is_valid = self.content.decode(errors="ignore").encode() == self.content
            if not self.is_utf8 or (is_valid and not name.startswith("iso-2022")):
                return self
            if name in ("iso-8859-1", "latin1", "us-ascii"):  # Browsers read these as cp1252.
                name = "cp1252"
        return dataclasses.replace(self, encoding=name)

    @property
    def is_utf8(self) -> bool:
        return self.encoding.lower().replace("_", "-") in ("utf-8", "utf8", "utf-8-sig")

    @property
    def is_translated(self) -> bool:
        """Whether any segment now differs from its source."""
        return any(each.is_changed for each in self.segments)

    @functools.cached_property
    def text(self) -> str:
        """The decoded content, with LF at the end of each line and no byte-order mark."""
        return _LINE_END.sub("\n", self._as_saved)

    @functools.cached_property
    def _as_saved(self) -> str:
        return "".join(decode_blocks(io.BytesIO(self.content), self.name, self.encoding, ""))

    @functools.cached_property
    def _line_ends(self) -> tuple[list[int], list[int]]:
        """The offsets in `text` of all line ends, and of those that were saved as CRLF."""
        ends = [found.start() for found in re.finditer("\n", self.text)]
        saved = _LINE_END.findall(self._as_saved)
        return ends, [at for at, end in zip(ends, saved, strict=True) if end == "\r\n"]

    def line_at(self, offset: int) -> int:
        """Returns the number of the line that has an offset of `text`."""
        return bisect.bisect_left(self._line_ends[0], offset) + 1

    def spliced(self, edits: Iterable[Edit]) -> bytes:
        """Applies edits of `text`, and returns UTF-8 with the file's own line ends and BOM."""
        first = _LINE_END.search(self._as_saved)
        real = []
        for start, end, part in edits:
            if (new := joined([part])) != self.text[start:end]:
                start, end = (x + bisect.bisect_left(self._line_ends[1], x) for x in (start, end))
                real.append(Edit(start, end, new.replace("\n", first[0] if first else "\n")))
        mark = codecs.BOM_UTF8 * self.content.startswith(codecs.BOM_UTF8)
        return mark + spliced(self._as_saved, real).encode()

    def segment(self, pieces: Sequence[Piece], line: int, soft: str | None = None) -> Segment:
        """Creates a segment and adds it to the list of segments to translate."""
        self.segments.append(Segment(pieces, line, soft))
        self.segments[-1].member = self.member_name
        return self.segments[-1]

    def warn(self, message: str) -> None:
        """Gives a warning, and also keeps it, so that the server can send it to its client."""
        if message not in self.warnings:
            self.warnings.append(message)
            warnings.warn(message, stacklevel=1)

    def fault(self, line: int, message: str) -> UserError:
        return UserError(f"{self.name}, line {line}: {message}")

    def is_for_another(self, declared: str | None) -> bool:
        """Returns whether `declared` is another language, or script, than the one asked for."""
        wanted = self.target_lang
        return bool(declared and wanted and not same_language(wanted, [declared]))

    def choose_target(self, declared: str | None = None) -> str | None:
        """Returns the language to write: the file's, the one asked for, or else the model's own.

        A file whose `declared` language differs from the one asked for is refused.
        """
        if self.is_for_another(declared):
            raise UserError(
                f"{self.name} is for {declared}, not {self.target_lang}; "
                "check --target_lang, or start from a file without a language"
            )
        if declared and declared_tag(declared):
            self.declared.add(declared_tag(declared))
        return declared or self.target_lang or self.model_lang()
