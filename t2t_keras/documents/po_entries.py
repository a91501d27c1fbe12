"""Finds the entries of a valid PO file and their places in its text, to edit them there."""

import dataclasses
import re
from collections.abc import Iterator, Mapping

from t2t_keras.documents.segments import Edit

_STRING = re.compile(r'"((?:[^"\\\n]|\\.)*+)"')
_LINE = re.compile(rf"#.*|(?P<keyword>msg\w+)(?:\s*\[\s*\d+\s*\])?(?:\s*+{_STRING.pattern})+")
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))")
_ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_ESCAPING = str.maketrans({char: f"\\{letter}" for letter, char in _ESCAPED.items()})


@dataclasses.dataclass
class Entry:
    """Holds the comments and the keyword lines of an entry that is not obsolete."""

    lines: list[re.Match[str]]

    @property
    def start(self) -> int:
        return self.lines[0].start()

    @property
    def comments(self) -> str:
        return "\n".join(line[0] for line in self._starting("#"))

    @property
    def flags(self) -> list[str]:
        return [flag.strip() for line in self._starting("#,") for flag in line[0][2:].split(",")]

    @property
    def sources(self) -> list[str]:
        return [_unquoted(line[0]) for line in self._starting("msgid")] or [""]

    @property
    def targets(self) -> list[str]:
        return [_unquoted(line[0]) for line in self._starting("msgstr")]

    @property
    def target_span(self) -> tuple[int, int]:
        return self._starting("msgstr")[0].start(), self.lines[-1].end()

    @property
    def is_header(self) -> bool:
        return self.sources == [""] and not self._starting("msgctxt")

    def marking_fuzzy(self) -> Iterator[Edit]:
        if "fuzzy" not in self.flags:
            line = (self._starting("#,")[-1:] or self._starting("#|", "msg"))[0]
            at, is_flags = line.start(), line[0].startswith("#,")
            yield Edit(at + 1, at + 1, ", fuzzy") if is_flags else Edit(at, at, "#, fuzzy\n")

    def _starting(self, *prefixes: str) -> list[re.Match[str]]:
        return [line for line in self.lines if line[0].startswith(prefixes)]


def entries_of(text: str) -> Iterator[Entry]:
    lines: list[re.Match[str]] = []
    for line in _LINE.finditer(text):
        if lines and lines[-1]["keyword"] == "msgstr" != line["keyword"]:
            yield Entry(lines)
            lines = []
        if line[0].startswith("#~"):  # The comments so far were those of an obsolete entry.
            lines = []
        else:
            lines.append(line)
    if lines and lines[-1]["keyword"] == "msgstr":
        yield Entry(lines)


def quoted(text: str) -> str:
    """Writes a string as `msgcat --no-wrap` does, with a line for each line of the text."""
    lines = [f'"{line.translate(_ESCAPING)}"' for line in re.findall(r"[^\n]*\n|[^\n]+", text)]
    return lines[0] if len(lines) == 1 else "\n".join(['""', *lines])


def header_edits(text: str, entries: list[Entry], fields: Mapping[str, str]) -> Iterator[Edit]:
    """Yields the edits that set fields of the header, adding a missing field or header."""
    header = next((entry for entry in entries if entry.is_header), None)
    start, end = header.target_span if header else (0, 0)
    missing = ""
    for name, value in fields.items():
        # A value may be wrapped over several strings, and the last one may lack its line break.
        field = re.compile(rf'(?:"|\\n){name}:((?:[^\\]|\\[^n])*?)(?=\\n|"\Z)')
        if found := field.search(text, start, end):
            yield Edit(*found.span(1), f" {value}")
        else:
            missing += "\n" + quoted(f"{name}: {value}\n")
    if missing and header:
        is_open = header.targets[0] and not header.targets[0].endswith("\n")
        yield Edit(end, end, '\n"\\n"' * bool(is_open) + missing)
    elif missing:
        yield Edit(0, 0, f'msgid ""\nmsgstr ""{missing}\n\n')


def _unquoted(lines: str) -> str:
    def meaning(found: re.Match[str]) -> str:
        if found[3]:
            return _ESCAPED.get(found[3], found[0])
        return chr(int(found[1], 8) if found[1] else int(found[2], 16))

    return "".join(_ESCAPE.sub(meaning, each) for each in _STRING.findall(lines))
