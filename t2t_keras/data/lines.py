"""Reads lines of text. Only LF or CRLF ends a line, so no stray break can shift a corpus."""

import codecs
import contextlib
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from typing import IO, cast

from t2t_keras.errors import UserError
from t2t_keras.sentences import MAX_LINE_BYTES

# Decoding runs ahead of reading, so a bad byte is marked, and reported when its line is reached.
codecs.register_error("t2t_mark", lambda error: ("\ud800", cast(UnicodeDecodeError, error).end))
_NOT_TEXT = re.compile("[\0\ud800]")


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
    hint = ", or name its encoding with --encoding (such as cp1252 or utf-16)" if encoding else ""
    encoding = encoding or "utf-8"
    try:
        text = io.TextIOWrapper(stream, encoding, errors="t2t_mark", newline="\n")
    except LookupError:
        raise UserError(f"{encoding} is not an encoding; try utf-8, utf-16 or cp1252") from None
    number = 0
    try:
        while line := text.readline(MAX_LINE_BYTES + len("\ufeff\r\n")):
            number += 1
            line = line.removeprefix("\ufeff").removesuffix("\n").removesuffix("\r")
            if ("\0" in line or not line.isascii()) and _NOT_TEXT.search(line):
                raise UnicodeError
            if len(line) > MAX_LINE_BYTES // 4 and len(line.encode()) > MAX_LINE_BYTES:
                raise UserError(
                    f"{name}, line {number}: longer than the limit of {MAX_LINE_BYTES:,} bytes; "
                    "put each sentence or paragraph on a line of its own"
                )
            yield line
    except UnicodeError:
        raise UserError(
            f"{name}, line {max(number, 1)}: not {encoding.upper()} text; save it as UTF-8{hint}"
        ) from None
