"""Sentence pairs from TSV and CSV files."""

import collections
import contextlib
import csv
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from t2t_keras.config import Corpus
from t2t_keras.data.columns import find, number_of
from t2t_keras.data.lines import read_lines
from t2t_keras.errors import UserError
from t2t_keras.text.inputs import MAX_LINE_BYTES

_Row: TypeAlias = tuple[int, list[str]]  # The line that it starts on, and its cells.

_HEAD = 100  # The rows that the delimiter, the header and the width are judged from.
_CODES = "ar|bg|cs|da|de|el|en|es|et|fa|fi|fr|he|hi|hu|it|ja|ko|nl|no|pl|pt|ro|ru|sv|th|tr|uk|vi|zh"
# When columns are chosen by number, a row with two of these words is a header.
_HEADING = re.compile(
    rf"({_CODES}|{_CODES.upper()})([-_]\w{{2,4}})?|(?i:(source|target|src|tgt|trg)([-_ ]?\w+)?|"
    "original|translation|reference|english|german|deutsch|french|spanish|italian|dutch|"
    "portuguese|russian|chinese|japanese|korean|arabic)"
)

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


def read_tsv(path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    """A double quote is an ordinary character."""
    lines = enumerate(read_lines(path, corpus.encoding), start=1)
    rows = ((number, line.split(corpus.delimiter or "\t")) for number, line in lines)
    return _pairs(rows, path, corpus)


def read_csv(path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    lines = read_lines(path, corpus.encoding)
    head = list(itertools.islice(lines, _HEAD))
    delimiter = corpus.delimiter or _delimiter(head, path)
    return _pairs(_csv_rows(itertools.chain(head, lines), delimiter, path), path, corpus)


def _csv_rows(lines: Iterable[str], delimiter: str, path: str) -> Iterator[_Row]:
    ended = (line.replace("\r", " ") + "\n" for line in lines)  # To `csv`, a lone CR ends a row.
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {start}: a quoted cell does not end as it should ({error}); double the "
            "quotes inside it, or give --corpus_format=tsv and --delimiter if quotes are plain text"
        ) from None


def _delimiter(head: list[str], path: str) -> str:
    """The one that cuts the most rows into the same number of cells."""
    fits = collections.Counter[str]()
    for delimiter in ",;\t":
        widths = collections.Counter[int]()
        with contextlib.suppress(UserError):  # The head may end inside a quoted cell.
            widths.update(len(cells) for _, cells in _csv_rows(head, delimiter, path) if cells[1:])
        fits[delimiter] = max(widths.values(), default=0)
    (best, most), (second, next_most), _ = fits.most_common()
    if next_most > 0.9 * most:
        raise UserError(
            f"{path}: the cells could be divided by {best!r} or by {second!r}; "
            "say which with --delimiter"
        )
    return best


def _pairs(rows: Iterable[_Row], path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(itertools.islice(rows, _HEAD))
    if not head:
        return
    start, (source, target), width = _layout(head, path, corpus)
    count = first = 0
    for line, cells in itertools.chain(head[start:], rows):
        if any(map(str.strip, cells[width:])):
            count, first, cells = count + 1, first or line, []
        cells += [""] * (width - len(cells))
        yield cells[source], cells[target]
    if count:
        warnings.warn(
            f"{path}, line {first}: more than {width} cells, so it is unclear where each "
            f"sentence ends, and {count:,} such row(s) count as empty; "
            "take the delimiter out of the sentence",
            stacklevel=1,
        )


def _layout(head: Sequence[_Row], path: str, corpus: Corpus) -> tuple[int, list[int], int]:
    """The first row of pairs, the indices of the two columns, and how many columns there are."""
    columns = (corpus.source_column or "1", corpus.target_column or "2")
    numbers = [number for number in map(number_of, columns) if number is not None]
    if len(numbers) < 2:
        return _layout_by_name(head, path, columns)
    widths = collections.Counter(len(cells) for _, cells in head if len(cells) > 1)
    width = max(sorted(widths), key=widths.__getitem__, default=1)  # The narrowest, in a tie.
    if max(numbers) >= width:
        raise UserError(
            f"{path} has {width} column(s), so no column {max(numbers) + 1}; check "
            "--source_column and --target_column, or give --delimiter or --corpus_format"
        )
    return _first_pair(head, numbers, path, corpus), numbers, width


def _first_pair(head: Sequence[_Row], numbers: list[int], path: str, corpus: Corpus) -> int:
    """The index of the row after any title and header, when columns are chosen by number."""
    full = [
        index
        for index, (_, cells) in enumerate(head)
        if all(number < len(cells) and cells[number].strip() for number in numbers)
    ]
    if corpus.header:
        return full[0] + 1 if full else len(head)
    for index, (line, cells) in enumerate(head[:5] if corpus.header is None else ()):
        headings = {cell for cell in cells if _HEADING.fullmatch(cell.strip())}
        heads_both = index in full and len(headings & {cells[number] for number in numbers}) == 2
        if heads_both and index == full[0]:
            return index + 1
        if heads_both or (len(headings) > 1 and not corpus.source_column):
            raise UserError(
                f"{path}, line {line}: {cells!r:.120} may be a header; if so give --source_column "
                "and --target_column as names from it, and if not give --noheader"
            )
    return next(index for index, (_, cells) in enumerate(head) if cells[1:])


def _layout_by_name(
    head: Sequence[_Row], path: str, columns: Sequence[str]
) -> tuple[int, list[int], int]:
    """The header is the first row that has both columns. Any row above it is a title."""
    for index, (line, cells) in enumerate(head):
        numbers = [number_of(column) for column in columns]
        for side, column in enumerate(columns):
            if numbers[side] is None:
                numbers[side] = find(column, cells, f"{path}, line {line}")
        found = [number for number in numbers if number is not None and number < len(cells)]
        if len(found) == 2:
            return index + 1, found, len(cells)
    line, cells = next((row for row in head if row[1][1:]), head[0])
    raise UserError(
        f"{path} has no header with {' and '.join(columns)}: line {line} is {cells!r:.120}; "
        "give --source_column and --target_column as names from it, or as numbers"
    )
