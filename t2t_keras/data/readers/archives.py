"""Opens a user's file as bytes, whether it is plain, compressed, in a zip archive or a pipe."""

import contextlib
import lzma
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO

from t2t_keras.errors import UserError, one_line
from t2t_keras.files.outputs import COMPRESSIONS

_IN_ARCHIVE = re.compile(r"(.+?\.zip)(?:/(.+))?", re.IGNORECASE)
_NOT_DATA = re.compile(r"(?i)(^|/)(__MACOSX/|\.|(readme|licen[cs]e|info)(\.\w+)?$)|/$")
_UNREAD = ("tar", "tgz", "7z", "rar")

_pipe_scopes: list[contextlib.ExitStack] = []
_copies: dict[str, str] = {}  # Maps a pipe's path to its temporary copy.


def format_suffix(path: str) -> str:
    """Returns the suffix that gives a file's format, ignoring any compression suffix."""
    *_, before, last = ["", "", *os.path.basename(path).lower().split(".")[1:]]
    return before if last in COMPRESSIONS else last


@contextlib.contextmanager
def open_binary(path: str) -> Iterator[IO[bytes]]:
    """Opens `path` for reading, and decompresses it if necessary.

    The path `a.zip/b.en` names a file in an archive, and `a.zip` names the archive's only file.
    """
    from xopen import xopen  # Imported late, since reading standard input does not need it.

    if format_suffix(path) in _UNREAD:
        raise UserError(f"{path} is an archive of a kind that is not read; unpack it first")
    with _as_user_errors(path), contextlib.ExitStack() as held:
        if inside := _split(only_member(path)):
            archive = held.enter_context(zipfile.ZipFile(_rereadable(inside[0])))
            if inside[1] not in archive.namelist():
                raise UserError(f"{inside[0]} has no {inside[1]}; choose from {_listed(inside[0])}")
            file = held.enter_context(archive.open(inside[1]))
        else:
            file = held.enter_context(open(_rereadable(path), "rb"))
        # A suffix decides if there is one, so that no text is mistaken for a compression signature.
        is_compressed = path.lower().rpartition(".")[2] in COMPRESSIONS or not format_suffix(path)
        yield held.enter_context(xopen(file, "rb", threads=0)) if is_compressed else file


def members(path: str) -> list[str]:
    """Lists the paths of the data files in a zip archive, or nothing for any other file."""
    if (inside := _split(path)) is None or inside[1]:
        return []
    with _as_user_errors(path), zipfile.ZipFile(_rereadable(path)) as archive:
        names = [name for name in archive.namelist() if not _NOT_DATA.search(name)]
    if not names:
        raise UserError(f"{path} holds no file of data; check the archive")
    return [f"{path}/{name}" for name in names]


def file_on_disk(path: str) -> str:
    """Returns the archive that `path` points into, or else `path` itself."""
    return inside[0] if (inside := _split(path)) else path


def only_member(path: str) -> str:
    first, *others = members(path) or [path]
    if others:
        raise UserError(f"{path} holds several files; name one, as {path}/NAME: {_listed(path)}")
    return first


@contextlib.contextmanager
def buffer_pipes() -> Iterator[None]:
    """Copies each pipe that the block opens to a temporary file, so that it can be read again."""
    with contextlib.ExitStack() as scope:
        _pipe_scopes.append(scope)
        scope.callback(_pipe_scopes.remove, scope)
        yield


def _rereadable(path: str) -> str:
    if path not in _copies and _pipe_scopes and stat.S_ISFIFO(os.stat(path).st_mode):
        copy = _pipe_scopes[0].enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
        with open(path, "rb") as pipe:
            shutil.copyfileobj(pipe, copy)
        copy.flush()
        _copies[path] = copy.name
        _pipe_scopes[0].callback(_copies.pop, path)
    return _copies.get(path, path)


def _split(path: str) -> tuple[str, str | None] | None:
    found = _IN_ARCHIVE.fullmatch(path)
    return (found[1], found[2]) if found and not os.path.isdir(found[1]) else None


def _listed(path: str) -> str:
    return f"{', '.join(each.removeprefix(f'{path}/') for each in members(path)):.300}"


@contextlib.contextmanager
def _as_user_errors(path: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # Each decompressor has an error of its own, and some are imported only if they are needed.
        is_corrupt = isinstance(error, EOFError | zlib.error | lzma.LZMAError | zipfile.BadZipFile)
        is_corrupt |= bool(re.search("zstd|isal|zlib", type(error).__module__))
        if is_corrupt or (isinstance(error, OSError) and not error.errno):
            kind = path.lower().rpartition(".")[2].replace("gz", "gzip")
            kind = kind if kind in ("gzip", "zip", *COMPRESSIONS) else "compressed"
            raise UserError(
                f"{path} is not a whole {kind} file ({one_line(error)}); fetch it again"
            ) from None
        if isinstance(error, OSError):
            raise UserError(f"cannot read {path}: {error.strerror}; check the path") from None
        if isinstance(error, RuntimeError) and _split(path):  # A password or a rare compression.
            raise UserError(
                f"cannot read {path} ({one_line(error):.80}); unpack it first"
            ) from None
        raise
