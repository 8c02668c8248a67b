"""CSV and its kin: find the separator, the title and the header, and read the cells."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from sweep.errors import SweepError
from sweep.tables import files, header
from sweep.tables.cells import DECIMAL_POINT, MISSING, rough_number
from sweep.tables.raw import (
    Column,
    Options,
    RawTable,
    check_size,
    count_features,
    plain,
    text,
)

_SEPARATORS = ";\t|, "
"""Of two that fit equally, the earlier wins: commas and spaces also occur inside cells."""
_SAMPLED_LINES, _SAMPLED_CHARACTERS = 50, 2**20
_CELLS_AT_ONCE = 500_000

Row = list[str]


class _Layout(NamedTuple):
    separator: str
    top: int
    """How many rows lie above the table."""
    first: Row
    """The table's first row, which may be a header."""
    width: int


def read(source: str, file: IO[bytes], options: Options) -> RawTable:
    stream = io.TextIOWrapper(file, encoding="utf-8", newline="")
    layout = _layout(source, _sample(stream))
    features = count_features([cell or "?" for cell in layout.first], options)
    check_size(source, 0, features)
    files.check_lines(source, stream.detach(), features, spare=_SAMPLED_LINES)
    stream = io.TextIOWrapper(file, encoding="utf-8", newline="")
    rows = islice(enumerate(_rows(stream, layout.separator), 1), layout.top + 1, None)
    numbers, body = _body(source, rows, layout.width)
    first = layout.first
    named = header.is_header(source, first, body, options)
    remarks = [f"Skipped: everything above row {layout.top + 1}."] if layout.top else []
    if not named:
        numbers = np.r_[layout.top + 1, numbers]
        body = [_joined([pl.Series([cell]), cells]) for cell, cells in zip(first, body)]
        remarks.append("No header, so the columns go by number.")
    columns = [
        Column(plain(cell) if named else str(place + 1), _cells(cells))
        for place, (cell, cells) in enumerate(zip(first, body))
    ]
    raw = RawTable(
        source,
        [c for place, c in enumerate(columns) if (named and c.name) or not _is_empty(body[place])],
        named=named,
        row_numbers=numbers,
        separator=layout.separator,
        remarks=remarks,
    )
    for place, column in enumerate(raw.columns):
        if place and not column.name:
            row = (text(pl.Series(column.cells)) != "").arg_true()[0]
            raise _unnamed(source, numbers[row], columns.index(column))
    return raw


def _sample(stream: IO[str]) -> list[str]:
    start = io.StringIO(stream.read(_SAMPLED_CHARACTERS), newline="")
    return list(islice(start, _SAMPLED_LINES))


def _rows(lines: Iterator[str] | Sequence[str], separator: str) -> Iterator[Row]:
    if separator == " ":  # columns may be aligned, and NumPy puts a # before the header
        lines = (line.removeprefix("#").replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _extent(row: Row) -> int:
    """Its length without the empty cells at its end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _count_numbers(row: Row) -> int:
    return sum(rough_number(cell) is not None for cell in row)


def _layout(source: str, lines: Sequence[str]) -> _Layout:
    """The separator is the one that gives the most rows of one length, and the most numbers."""
    best: tuple[float, str, list[Row], list[Row]] = 0.0, "", [], []
    for separator in _SEPARATORS:
        if not any(separator in line for line in lines):
            continue
        rows = [[cell.strip() for cell in row] for row in _rows(lines, separator)]
        length = mode([len(row) for row in reversed(rows) if any(row)] or [0])
        usual = [row for row in rows if len(row) == length and _extent(row) > 1]
        score = sum(1 + _count_numbers(row[:100]) / len(row[:100]) for row in usual)
        best = max(best, (score, separator, rows, usual), key=lambda choice: choice[0])
    _, separator, rows, usual = best
    if not usual:
        raise SweepError(
            f"{source} needs rows with at least one feature and a class,"
            " separated by commas, semicolons, tabs or spaces"
        )
    width = max(map(_extent, usual))
    filled = [place for place, row in enumerate(rows) if any(row)]
    top = next(
        place
        for place, following in zip(filled, chain(filled[1:], filled[-1:]))
        if place == filled[-1] or not _is_title(rows[place], rows[following], usual[-1], width)
    )
    first = rows[top]
    if len(first) == width - 1 and _are_row_names([row[0] for row in usual]):
        first = ["", *first]  # R's write.table gives them no cell in the header
    width = max(width, _extent(first))
    return _Layout(separator, top, (first + [""] * width)[:width], width)


def _is_title(row: Row, following: Row, typical: Row, width: int) -> bool:
    """A title is narrower than the table. So is a point with gaps, but no header follows it."""
    short, sparse = _extent(row) < width, sum(map(bool, row)) <= width // 2
    names = [cell for cell in following if cell.lower() not in MISSING]
    if _count_numbers(typical) and len(names) >= max(width - 1, 2) and not _count_numbers(names):
        return short or sparse
    return short and sparse and (len(row) < width or not _count_numbers(row))


def _are_row_names(cells: Sequence[str]) -> bool:
    measured = any(not cell.isdecimal() and rough_number(cell) is not None for cell in cells)
    return len(set(cells)) == len(cells) and not measured


def _body(
    source: str, rows: Iterator[tuple[int, Row]], width: int
) -> tuple[np.ndarray, list[pl.Series]]:
    """The numbers of the rows that are not empty, and the columns.

    Measurements are turned into numbers piece by piece, since their text takes far more memory.
    """
    numbers: list[np.ndarray] = []
    columns: list[list[pl.Series]] = [[] for _ in range(width)]
    filled = ((number, row) for number, row in rows if any(map(str.strip, row)))
    while piece := list(islice(filled, max(_CELLS_AT_ONCE // width, 1))):
        for number, row in piece:
            if len(row) < width:
                raise SweepError(
                    f"{source}, row {number}: it has {len(row)} of the {width} cells."
                    " Mend the row, or delete it"
                )
            if len(row) > width and _extent(row) > width:
                raise _unnamed(source, number, _extent(row) - 1)
        numbers.append(np.array([number for number, _ in piece]))
        cells = pl.Series([cell for _, row in piece for cell in row[:width]]).str.strip_chars()
        parsed = cells.cast(pl.Float64, strict=False)
        for place, column in enumerate(columns):
            own = parsed.gather_every(width, place)
            if own.has_nulls() or (column and column[0].dtype == pl.String):
                own = cells.gather_every(width, place)
            elif not column:
                words = cells.gather_every(width, place)
                own = own if words.str.contains(DECIMAL_POINT).any() else words
            column.append(own)
    if not numbers:
        raise SweepError(f"{source} needs rows with at least one feature and a class")
    return np.concatenate(numbers), [_joined(columns.pop(0)) for _ in range(width)]


def _joined(pieces: Sequence[pl.Series]) -> pl.Series:
    """Numbers if some pieces are and all can be, and else text."""
    if any(piece.dtype == pl.Float64 for piece in pieces):
        numbers = pl.concat([piece.cast(pl.Float64, strict=False) for piece in pieces])
        if not numbers.has_nulls():
            return numbers
    return pl.concat([piece if piece.dtype == pl.String else _spelled(piece) for piece in pieces])


def _spelled(numbers: pl.Series) -> pl.Series:
    """So that no point can be taken for a thousands separator."""
    return numbers.cast(pl.String).str.replace(r"(\.\d{3})$", "${1}0")


def _cells(cells: pl.Series) -> np.ndarray | pl.Series:
    return cells if cells.dtype == pl.String else cells.to_numpy()


def _is_empty(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and bool((cells == "").all())


def _unnamed(source: str, row: int, place: int) -> SweepError:
    return SweepError(
        f"{source}, row {row}, column {place + 1}: a value under no name in the first row."
        " Name the column, or mend the row"
    )
