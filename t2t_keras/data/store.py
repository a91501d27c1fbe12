"""Stores tokenised pairs on disk with an index, for random access to any pair."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterable, Sequence
from typing import IO, Self, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from t2t_keras.errors import DamagedFileError
from t2t_keras.files import storage
from t2t_keras.files.arrays import Arrays, read_arrays, write_arrays
from t2t_keras.text.directions import Direction

Ids: TypeAlias = NDArray[np.integer]
EncodedPair: TypeAlias = tuple[Sequence[int], Sequence[int]]


def write_store(
    folder: str,
    corpora: Iterable[Iterable[EncodedPair]],
    vocab_size: int,
    at_once: int = 4096,
    facts: Arrays | None = None,
) -> None:
    """Streams the pairs of each corpus into `folder`, and keeps `facts` in the index."""
    dtype = np.dtype("<u2" if vocab_size <= 2**16 else "<u4")
    with storage.writing(os.path.join(folder, "tokens.bin")) as path, path.open("wb") as file:
        lengths, sizes = _write_tokens(file, corpora, dtype, at_once)
    index = {"lengths": lengths, "sizes": sizes, "dtype": dtype.str, **(facts or {})}
    write_arrays(os.path.join(folder, "index.npz"), index)


def add_variants(folder: str, pools: Iterable[Iterable[EncodedPair]]) -> None:
    """Appends a pool of augmented variants for each corpus of the store in `folder`."""
    tokens, index_path = (os.path.join(folder, name) for name in ("tokens.bin", "index.npz"))
    index = read_arrays(index_path)
    with storage.writing(tokens) as path, path.open("wb") as file:
        with storage.reading(tokens) as before:
            shutil.copyfileobj(before, file)
        lengths, sizes = _write_tokens(file, pools, np.dtype(str(index["dtype"])))
    lengths = np.concatenate([index["lengths"], lengths])
    write_arrays(index_path, {**index, "lengths": lengths, "variant_sizes": sizes})


def _write_tokens(
    file: IO[bytes], corpora: Iterable[Iterable[EncodedPair]], dtype: DTypeLike, at_once: int = 4096
) -> tuple[Ids, list[int]]:
    """Writes the pairs' tokens, and returns each pair's lengths and each corpus's size."""
    lengths, sizes = [np.empty((0, 2), np.uint16)], []
    for corpus in map(iter, corpora):
        sizes.append(0)
        while pairs := list(itertools.islice(corpus, at_once)):
            sides = list(itertools.chain.from_iterable(pairs))
            file.write(np.fromiter(itertools.chain.from_iterable(sides), dtype).tobytes())
            lengths.append(np.fromiter(map(len, sides), np.uint16).reshape(-1, 2))
            sizes[-1] += len(pairs)
    return np.concatenate(lengths), sizes


class Store:
    """Reads the pairs that `write_store` wrote. Only the index is in memory, at 12 bytes a pair."""

    def __init__(self, folder: str) -> None:
        index = read_arrays(os.path.join(folder, "index.npz"))
        tokens = os.path.join(folder, "tokens.bin")
        self.lengths: Ids = index["lengths"]  # [pairs, 2]: the source's and the target's.
        self.corpus_sizes: list[int] = index["sizes"].tolist()
        # With augmentation, a pool of variants for each corpus follows the last corpus.
        self.variant_sizes: list[int] = [*map(int, index.get("variant_sizes", ()))]
        # Formats before 4 have neither each corpus's weight nor its direction.
        self.weights: list[float] = index["weights"].tolist() if "weights" in index else []
        self.directions = [Direction(*map(str, each)) for each in index.get("directions", ())]
        self._dtype = np.dtype(str(index["dtype"]))
        self._ends = np.cumsum(self.lengths.sum(axis=1, dtype=np.int64))
        with contextlib.ExitStack() as resources:
            file = resources.enter_context(storage.reading(tokens))
            self._descriptor = file.fileno()
            if os.fstat(self._descriptor).st_size != self._ends[-1] * self._dtype.itemsize:
                raise DamagedFileError(tokens)
            self._resources = resources.pop_all()

    def __getitem__(self, index: int) -> tuple[Ids, Ids]:
        start = self._ends[index - 1] if index else 0
        tokens = self.span(start, self._ends[index] - start)
        return tokens[: self.lengths[index, 0]], tokens[self.lengths[index, 0] :]

    @property
    def corpora(self) -> list[range]:
        """Returns the indices of each corpus's pairs."""
        bounds = itertools.pairwise([0, *itertools.accumulate(self.corpus_sizes)])
        return list(itertools.starmap(range, bounds))

    def read_many(self, indices: Ids) -> Ids:
        """Returns the tokens of these pairs end to end, each source before its target."""
        sizes = self.lengths[indices].sum(axis=1, dtype=np.int64) * self._dtype.itemsize
        offsets = self._ends[indices] * self._dtype.itemsize - sizes
        parts = map(os.pread, itertools.repeat(self._descriptor), sizes.tolist(), offsets.tolist())
        return np.frombuffer(b"".join(parts), self._dtype)

    def span(self, start: int, count: int) -> Ids:
        """Returns `count` tokens from offset `start` of the store, ignoring pair boundaries."""
        # This avoids a memory map, whose pages would count as this process's memory.
        size = self._dtype.itemsize
        return np.frombuffer(os.pread(self._descriptor, count * size, start * size), self._dtype)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()
