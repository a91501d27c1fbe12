"""Reads lines of text. Only LF or CRLF ends a line, so no stray break can shift a corpus."""

import codecs
import contextlib
import gzip
import io
import itertools
import zlib
from collections.abc import Iterator
from typing import IO, cast

from t2t_keras.errors import UserError
from t2t_keras.text.inputs import MAX_LINE_BYTES

# Decoding runs ahead of reading, so a bad byte is marked, and reported when its line is reached.
_MARK = "\ud800"
codecs.register_error("t2t_mark", lambda error: (_MARK, cast(UnicodeDecodeError, error).end))


@contextlib.contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    """The bytes of a file, unpacked if its name ends in `.gz`."""
    try:
        with (gzip.open if path.lower().endswith(".gz") else open)(path, "rb") as file:
            yield cast(IO[bytes], file)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UserError(f"{path} is not a whole gzip file ({error}); fetch it again") from None
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; check the path") from None


def read_lines(path: str, encoding: str | None = None) -> Iterator[str]:
    with opened(path) as file:
        yield from decode_lines(file, path, encoding)


def decode_lines(stream: IO[bytes], name: str, encoding: str | None) -> Iterator[str]:
    """The lines of `stream` without their endings, each as soon as it has arrived.

    Without an `encoding`, only UTF-8 will do, and an error offers no flag.
    """
    try:
        text = io.TextIOWrapper(stream, encoding or "utf-8", errors="t2t_mark", newline="\n")
    except LookupError:
        raise UserError(f"{encoding} is not an encoding; try utf-8, utf-16 or cp1252") from None
    for number in itertools.count(1):
        try:
            whole = text.readline(MAX_LINE_BYTES + len("\ufeff\r\n"))
        except UnicodeError:  # UTF-16 without its byte-order mark.
            whole = _MARK
        if not whole:
            return
        line = whole.removeprefix("\ufeff").removesuffix("\n").removesuffix("\r")
        if number == 1 and not whole.endswith("\n") and whole.count("\r") > 3:
            raise UserError(f"{name} ends its lines with CR alone; save it with LF or CRLF")
        if fault := _fault(line, encoding):
            raise UserError(f"{name}, line {number}: {fault}")
        yield line


def _fault(line: str, encoding: str | None) -> str | None:
    if _MARK in line or "\0" in line:
        cause = f"not {(encoding or 'utf-8').upper()} text" if _MARK in line else "a NUL character"
        flag = (
            ", or name its encoding with --encoding (such as cp1252 or utf-16)" if encoding else ""
        )
        return f"{cause}; save the file as plain UTF-8{flag}"
    if len(line) > MAX_LINE_BYTES // 4 and len(line.encode()) > MAX_LINE_BYTES:
        return (
            f"longer than the limit of {MAX_LINE_BYTES:,} bytes; "
            "put each sentence or paragraph on a line of its own"
        )
    return None
