"""Finds the pairs in a table's rows: its title, its header and its two columns."""

import collections
import itertools
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from t2t_keras.config import Corpus
from t2t_keras.data.readers import headers
from t2t_keras.data.readers.columns import column_index, find_column
from t2t_keras.data.readers.direction import columns_for, wrong_language
from t2t_keras.errors import UserError

Row: TypeAlias = tuple[int, list[str]]  # The line that it starts on, and its cells.

HEAD = 100  # The number of rows used to detect the delimiter, the header and the width.


def pairs_from_rows(rows: Iterable[Row], path: str, corpus: Corpus) -> Iterator[tuple[str, str]]:
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(itertools.islice(rows, HEAD))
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


def _layout(head: Sequence[Row], path: str, corpus: Corpus) -> tuple[int, list[int], int]:
    """Returns the first row of pairs, the indices of the two columns, and the table's width."""
    columns = (corpus.source_column or "1", corpus.target_column or "2")
    numbers = [number for number in map(column_index, columns) if number is not None]
    if len(numbers) < 2:
        return _layout_by_name(head, path, columns)
    widths = collections.Counter(len(cells) for _, cells in head if len(cells) > 1)
    width = max(sorted(widths), key=widths.__getitem__, default=1)  # The narrowest, in a tie.
    if max(numbers) >= width:
        raise UserError(
            f"{path} has {width} column(s), so no column {max(numbers) + 1}; check "
            "--source_column and --target_column, or give --delimiter or --corpus_format"
        )
    if not corpus.source_column:
        numbers = _likely_columns(head, width, path, corpus)
    start = _first_pair(head, numbers, path, corpus)
    header = head[start - 1][1][:width] if start else []
    if (
        (corpus.source_lang or corpus.target_lang)
        and not corpus.source_column
        and len(header) > max(numbers)
    ):
        names = list(map(headers.language_of, header))
        if not (numbers := columns_for(path, corpus, names, numbers) or []):
            raise wrong_language(path, names, str(corpus.target_lang))
    return start, numbers, width


def _likely_columns(head: Sequence[Row], width: int, path: str, corpus: Corpus) -> list[int]:
    """Guesses the two columns: the first two, unless a header disagrees or one holds no text."""
    rows = [cells for _, cells in head if sum(map(bool, cells)) > 1] or [head[0][1]]
    if corpus.header is not False and (named := headers.columns_by_role(rows[0])):
        return named
    columns = headers.text_columns(rows, width) if width > 2 else [0, 1]
    if columns[:2] != [0, 1] and len(columns) != 2:
        raise UserError(
            f"{path}: column {2 if 0 in columns else 1} holds no sentences, "
            f"as in {rows[-1]!r:.120}; choose columns with --source_column and --target_column"
        )
    return columns[:2]


def _first_pair(head: Sequence[Row], numbers: list[int], path: str, corpus: Corpus) -> int:
    """Returns the index of the row after any title and header, for columns chosen by number."""
    full = [
        index
        for index, (_, cells) in enumerate(head)
        if all(number < len(cells) and cells[number].strip() for number in numbers)
    ]
    if corpus.header:
        return full[0] + 1 if full else len(head)
    for index, (line, cells) in enumerate(head[:5] if corpus.header is None else ()):
        heads_both = index in full and headers.looks_like_header(*(cells[n] for n in numbers))
        if index in full[:1] and (heads_both or _is_header_of_numbers(head[index:], numbers)):
            return index + 1
        others = () if corpus.source_column else itertools.combinations(cells[:8], 2)
        if heads_both or any(itertools.starmap(headers.looks_like_header, others)):
            raise UserError(
                f"{path}, line {line}: {cells!r:.120} may be a header; if so give --source_column "
                "and --target_column as names from it, and if not give --noheader"
            )
    title = next(index for index, (_, cells) in enumerate(head) if cells[1:])
    if 2 * title > len(head):
        raise UserError(
            f"{path} has one column up to line {head[title][0]}, which is too long for a title; "
            "check that it holds pairs, or give --delimiter"
        )
    return title


def _is_header_of_numbers(rows: Sequence[Row], chosen: list[int]) -> bool:
    """Returns whether an earlier column has numbers in every row but the first, the header."""

    def counts(column: int) -> list[bool]:
        return [cells[column].strip().isdigit() for _, cells in rows if cells[column + 1 :]]

    found = (counts(column) for column in range(max(chosen)) if column not in chosen)
    return any(each[1:] and all(each[1:]) and not each[0] for each in found)


def _layout_by_name(
    head: Sequence[Row], path: str, columns: Sequence[str]
) -> tuple[int, list[int], int]:
    """Finds the header, which is the first row that names both columns. Rows above are a title."""
    for index, (line, cells) in enumerate(head):
        numbers = [column_index(column) for column in columns]
        for side, column in enumerate(columns):
            if numbers[side] is None:
                numbers[side] = find_column(column, cells, f"{path}, line {line}")
        found = [number for number in numbers if number is not None and number < len(cells)]
        if len(found) == 2:
            return index + 1, found, len(cells)
    line, cells = next((row for row in head if row[1][1:]), head[0])
    raise UserError(
        f"{path} has no header with {' and '.join(columns)}: line {line} is {cells!r:.120}; "
        "give --source_column and --target_column as names from it, or as numbers"
    )
