"""Reads and writes named arrays as `.npz` archives, whose checksums reveal damage."""

import contextlib
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import IO, Any, TypeAlias

import numpy as np

from t2t_keras.errors import DamagedFileError
from t2t_keras.files import storage

Arrays: TypeAlias = dict[str, Any]
ArrayMapping: TypeAlias = Mapping[str, Any]  # It may read or compute an array at each look-up.


class LazyArrays(ArrayMapping):
    """Computes each array when it is looked up, so that a large model is never copied whole."""

    def __init__(self, names: Iterable[str], compute: Callable[[str], Any]) -> None:
        self._names, self._compute = dict.fromkeys(names), compute

    def __getitem__(self, name: str) -> Any:
        if name not in self._names:
            raise KeyError(name)
        return self._compute(name)

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class _Entry:
    """Lets NumPy look an array up only when it comes to write it."""

    def __init__(self, arrays: ArrayMapping, name: str) -> None:
        self._arrays, self._name = arrays, name

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return np.asarray(self._arrays[self._name], dtype)


def write_arrays(path: str, arrays: ArrayMapping) -> None:
    entries: Arrays = {name: _Entry(arrays, name) for name in arrays}
    with storage.writing(path) as draft, draft.open("wb") as file:
        np.savez(file, **entries)


def read_arrays(path: str) -> Arrays:
    with open_arrays(path) as arrays:
        return dict(arrays)


@contextlib.contextmanager
def open_arrays(path: str) -> Iterator[ArrayMapping]:
    """Opens an `.npz` archive after verifying its checksums. Pickled objects are refused."""
    with storage.reading(path) as file:
        with _damage_explained(path):
            archive = _verified(file)

        def read(name: str) -> Any:
            with _damage_explained(path):
                return archive[name]

        with archive:
            yield LazyArrays(archive.files, read)


def _verified(file: IO[bytes]) -> Any:
    # Damage to the archive's directory can hide entries, but its last record counts them.
    file.seek(-12, os.SEEK_END)
    count = int.from_bytes(file.read(2), "little")
    archive = np.lib.npyio.NpzFile(file)
    # The checksums come first: NumPy parses an entry before it reaches the end of it.
    if len(archive) != count or not archive.zip or archive.zip.testzip() is not None:
        raise zipfile.BadZipFile
    for name in archive.zip.namelist():
        with archive.zip.open(name) as entry:
            np.lib.format.read_magic(entry)
            if np.lib.format.read_array_header_1_0(entry)[2].hasobject:
                raise zipfile.BadZipFile
    return archive


@contextlib.contextmanager
def _damage_explained(path: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, EOFError, OSError, RuntimeError, ValueError):
        raise DamagedFileError(path) from None
