"""Reads sentence pairs from a corpus in any supported format."""

import dataclasses
import hashlib
import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

from t2t_keras.config import Corpus
from t2t_keras.data.readers.archives import (
    buffer_pipes,
    format_suffix,
    members,
    only_member,
    open_binary,
)
from t2t_keras.data.readers.columns import find_column, pairs_from_records
from t2t_keras.data.readers.direction import wrong_language
from t2t_keras.data.readers.headers import columns_by_role
from t2t_keras.data.readers.lines import read_lines
from t2t_keras.data.readers.localization import read_po, read_xliff
from t2t_keras.data.readers.records import read_jsonl, read_parquet, read_tmx
from t2t_keras.data.readers.tables import read_csv, read_spreadsheet, read_tsv
from t2t_keras.errors import UserError
from t2t_keras.text.directions import UNSPECIFIED, Direction, split_language_tag
from t2t_keras.text.inputs import listed
from t2t_keras.text.languages import best_match

Pair: TypeAlias = tuple[str, str]


@dataclasses.dataclass(frozen=True)
class DirectedCorpus:
    """Holds the pairs of `corpus` that go in one direction."""

    corpus: "Pairs"
    direction: Direction
    tag: Direction | None = None  # If set, only lines with this tag are read, without the tag.

    def __iter__(self) -> Iterator[Pair]:
        for source, target in read_pairs(self.corpus):
            tag, text = (None, source) if self.tag is None else split_language_tag(source)
            if tag == self.tag:
                yield text, target


Pairs: TypeAlias = Corpus | DirectedCorpus | Sequence[Pair]

_MOST_NAMED = 4
_SURROGATE = re.compile("[\ud800-\udfff]")
_OF_PAIRS = {
    "csv": read_csv,
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods"), read_spreadsheet),
    **dict.fromkeys(("po", "pot"), read_po),
    **dict.fromkeys(("xliff", "xlf", "sdlxliff", "mqxliff"), read_xliff),
}
_OF_RECORDS = {
    "tmx": read_tmx,
    "parquet": read_parquet,
    **dict.fromkeys(("jsonl", "ndjson", "json"), read_jsonl),
}
_RECORDS_TO_NAME_LANGUAGES = 1000


def read_pairs(corpus: Corpus | Iterable[Pair]) -> Iterator[Pair]:
    """Yields every pair of `corpus` unchanged, including the blank ones."""
    if isinstance(corpus, DirectedCorpus):
        yield from corpus
    elif not isinstance(corpus, Corpus):
        yield from _checked(corpus)
    elif corpus.text:
        raise UserError(f"{name_of(corpus)} is plain text, but a translator needs sentence pairs")
    elif corpus.tfds:
        from t2t_keras.data.readers.tfds import read_tfds  # It takes seconds to import.

        yield from read_tfds(corpus)
    else:
        for path in corpus.path:
            with buffer_pipes():
                yield from _read_file(path, corpus)
        for source, target in zip(corpus.source, corpus.target, strict=True):
            yield from aligned_lines(source, target, corpus.encoding)


def _read_file(path: str, corpus: Corpus) -> Iterator[Pair]:
    columns = _columns_of(path, corpus)
    if len(inside := members(path)) > 1:
        yield from aligned_lines(*_sides_of(path, inside, columns), corpus.encoding)
        return
    path = only_member(path)
    if (format := corpus.format or format_suffix(path)) in _OF_RECORDS:
        pairs = pairs_from_records(_OF_RECORDS[format](path, corpus), columns, path)
    else:
        pairs = _OF_PAIRS.get(format, read_tsv)(path, corpus)
    if (first := next(pairs, None)) is None:
        raise UserError(f"{path} is empty of sentence pairs; check the file and --corpus_format")
    yield first
    yield from pairs


def _columns_of(path: str, corpus: Corpus) -> Sequence[str | None]:
    """Returns the corpus's columns, or else those that its languages have in a file of records."""
    if corpus.source_column or not (corpus.source_lang and corpus.target_lang):
        return corpus.source_column, corpus.target_column
    names = corpus_languages(corpus.model_copy(update={"path": (path,)}))[1]
    if roles := columns_by_role(names):
        return [names[column] for column in roles]
    columns = [best_match(code, names) for code in direction_of(corpus)]
    if names and None in columns:
        raise wrong_language(path, names, direction_of(corpus)[columns.index(None)])
    return columns


def _sides_of(path: str, inside: list[str], columns: Sequence[str | None]) -> tuple[str, str]:
    """Returns an OPUS archive's source and target files, whose suffixes are their languages."""
    endings = list(map(format_suffix, inside))
    source, target = (find_column(column, endings, path) if column else None for column in columns)
    if source is None or target is None:
        raise UserError(
            f"{path} holds several files; choose --source_column and --target_column from their "
            f"endings, {', '.join(endings):.200}, or name one file, as {inside[0]}"
        )
    return inside[source], inside[target]


def corpus_languages(corpus: Corpus) -> tuple[str, list[str]]:
    """Returns a file's declared source language, or "", and all the languages that it names.

    The list is empty for a format whose columns have a fixed order.
    """
    if len(inside := members(corpus.path[0])) > 1:
        return "", [
            each for each in map(format_suffix, inside) if each not in ("ids", "xml", "scores")
        ]
    path = only_member(corpus.path[0])
    if not (read := _OF_RECORDS.get(corpus.format or format_suffix(path))):
        return "", []
    head = list(itertools.islice(read(path, corpus), _RECORDS_TO_NAME_LANGUAGES))
    names = list(dict.fromkeys(name for record in head for name in record.texts))
    return head[0].source if head else "", names


def prefer_utf8(corpus: Corpus) -> Corpus:
    """Returns `corpus` with UTF-8 as its encoding if all of its files are valid UTF-8.

    Text in another encoding is hardly ever valid UTF-8, except for ISO 2022 with its escapes.
    """
    if corpus.encoding == "utf-8":
        return corpus
    names = (each for path in files_of(corpus) for each in members(path) or [path])
    try:
        has_escapes = any("\x1b" in line for name in names for line in read_lines(name))
    except UserError:
        return corpus
    return corpus if has_escapes else corpus.model_copy(update={"encoding": "utf-8"})


def aligned_lines(first: str, second: str, encoding: str) -> Iterator[Pair]:
    """Yields the lines of two parallel files as pairs.

    The files must be equally long, with or without the blank lines at their ends.
    """
    lines = itertools.zip_longest(read_lines(first, encoding), read_lines(second, encoding))
    counts = [0, 0]  # Each file's length, up to its last line with text.
    one = other = None
    for number, (one, other) in enumerate(lines, start=1):
        given = max(counts)
        if one and not one.isspace():
            counts[0] = number
        if other and not other.isspace():
            counts[1] = number
        if number in counts and one is not None and other is not None:
            yield from itertools.repeat(("", ""), number - given - 1)
            yield one, other
    for path, count in zip((first, second), counts, strict=True):
        if not count:
            raise UserError(f"{path} is empty; it should hold one sentence on each line")
    if counts[0] != counts[1] and None in (one, other):
        raise UserError(
            f"{first} has {counts[0]} lines but {second} has {counts[1]}; "
            "each line of one must translate the same line of the other"
        )


def name_of(corpus: Corpus | Iterable[Pair]) -> str:
    """Returns the name by which messages refer to `corpus`."""
    if isinstance(corpus, DirectedCorpus):
        return name_of(corpus.corpus) + f" ({corpus.direction})" * all(corpus.direction)
    if not isinstance(corpus, Corpus):
        return "the list of pairs"
    files = files_of(corpus)
    shown = files if len(files) <= _MOST_NAMED else (files[0], f"{len(files) - 1} more files")
    return corpus.tfds or " and ".join(shown)


def by_file(corpus: Pairs) -> list[Pairs]:
    """Divides a corpus into one for each of its files, or pairs of aligned files."""
    if isinstance(corpus, DirectedCorpus):
        return [dataclasses.replace(corpus, corpus=part) for part in by_file(corpus.corpus)]
    if not isinstance(corpus, Corpus):
        return [corpus]
    sides = zip(corpus.source, corpus.target, strict=True)
    parts = [{"path": (path,)} for path in corpus.path]
    parts += [{"source": (source,), "target": (target,)} for source, target in sides]
    return [corpus.model_copy(update=part) for part in parts] or [corpus]


def corpora_in(data: Any) -> list[Any]:
    """Lists the corpora in `data`: a Corpus, several of them, or one list of pairs or texts."""
    if isinstance(data, str | os.PathLike):
        raise UserError(
            f"{data!s:.80} is a path; write Corpus(source=..., target=...) or Corpus(text=...) "
            "around it, or put a text in a list"
        )
    items: list[Any] = (
        [data] if isinstance(data, Corpus | DirectedCorpus) else listed(data, "pairs or texts")
    )
    return (
        items
        if items and all(isinstance(item, Corpus | DirectedCorpus) for item in items)
        else [items]
    )


def direction_of(corpus: Corpus | Iterable[Pair]) -> Direction:
    """Returns the language codes that `corpus` was given, or "" for each that it lacks."""
    if not isinstance(corpus, Corpus):
        return corpus.direction if isinstance(corpus, DirectedCorpus) else UNSPECIFIED
    return Direction(corpus.source_lang or "", corpus.target_lang or "")


def weight_of(corpus: Pairs) -> float:
    if isinstance(corpus, DirectedCorpus):
        return weight_of(corpus.corpus)
    return corpus.weight if isinstance(corpus, Corpus) else 1.0


def is_text(corpus: Pairs | Sequence[str]) -> bool:
    """Returns whether `corpus` is plain text, for a language model."""
    if isinstance(corpus, Corpus):
        return bool(corpus.text)
    if isinstance(corpus, DirectedCorpus):
        return False
    return bool(corpus) and all(isinstance(item, str) for item in corpus)


def fingerprint(corpus: Pairs | Sequence[str]) -> str:
    """Returns a digest that changes with the content of `corpus`, but not when its files move."""
    if isinstance(corpus, DirectedCorpus):
        return fingerprint(corpus.corpus)
    if not isinstance(corpus, Corpus):
        items = corpus if is_text(corpus) else list(_checked(corpus))
        return hashlib.sha256(json.dumps(items).encode()).hexdigest()
    paths = {"source", "target", "path", "text"}
    reading = corpus.model_dump_json(exclude=paths, exclude_defaults=True)
    digest = hashlib.sha256(reading.encode())
    for name in (each for path in files_of(corpus) for each in members(path) or [path]):
        with open_binary(name) as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def is_read_as_tsv(path: str) -> bool:
    """Returns whether a file of pairs with this name is taken to be TSV."""
    return format_suffix(path) not in {*_OF_PAIRS, *_OF_RECORDS}


def files_of(corpus: Corpus) -> tuple[str, ...]:
    return (*corpus.source, *corpus.target, *corpus.path, *corpus.text)


def _checked(pairs: Iterable[object]) -> Iterator[Pair]:
    for number, pair in enumerate(listed(pairs, "pairs"), start=1):
        match pair:
            case (str(source), str(target)) if not _SURROGATE.search(source + target):
                yield source, target
            case _:
                raise UserError(
                    f"pair {number} is {pair!r:.80}; give (source, target) as valid text"
                )
