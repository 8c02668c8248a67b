"""CSV and its kin: find the separator, the title and the header, and read the cells."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from statistics import mode
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from sweep.errors import SweepError
from sweep.tables import files, header
from sweep.tables.cells import EITHER, MISSING, value_of
from sweep.tables.raw import (
    Column,
    Options,
    RawTable,
    as_text,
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
    """The table's first row, which may be a header. It has a cell for each column."""


class _Piece(NamedTuple):
    rows: np.ndarray
    """Their numbers, as a spreadsheet counts."""
    cells: list[str]
    """Row after row."""


def read(source: str, file: IO[bytes], options: Options) -> RawTable:
    stream = io.TextIOWrapper(file, encoding="utf-8", newline="")
    separator, top, first = _layout(source, _sample(stream))
    features = count_features([cell or "?" for cell in first], options)
    check_size(source, 0, features)
    files.check_lines(source, stream.detach(), features, spare=_SAMPLED_LINES)
    stream = io.TextIOWrapper(file, encoding="utf-8", newline="")
    rows = islice(enumerate(_rows(stream, separator), 1), top + 1, None)
    pieces = _pieces(source, rows, len(first))
    if not (start := next(pieces, None)):
        raise SweepError(f"{source} needs rows with at least one feature and a class")
    remarks = [f"Skipped: everything above row {top + 1}."] if top else []
    if not (named := header.is_header(source, first, start.cells, options)):
        start = _Piece(np.r_[top + 1, start.rows], [*first, *start.cells])
        remarks.append("No header, so the columns go by number.")
    numbers, body, marks = _columns(chain([start], pieces), len(first))
    columns = []
    for place, (name, cells) in enumerate(zip(first, body)):
        filled = cells != "" if cells.dtype == object else ~np.isnan(cells)
        if named and place and not name and filled.any():
            raise _unnamed(source, numbers[filled.argmax()], place)
        if (named and name) or filled.any():
            columns.append(Column(plain(name) if named else str(place + 1), cells))
    return RawTable(
        source,
        columns,
        named=named,
        row_numbers=numbers,
        separator=separator,
        marks=marks,
        remarks=remarks,
    )


def _sample(stream: IO[str]) -> list[str]:
    start = io.StringIO(stream.read(_SAMPLED_CHARACTERS), newline="")
    return list(islice(start, _SAMPLED_LINES))


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":  # columns may be aligned, and NumPy puts a # before the header
        lines = (line.removeprefix("#").replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _extent(row: Row) -> int:
    """Its length without the empty cells at its end."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _count_numbers(row: Row) -> int:
    return sum(value_of(cell) is not None for cell in row)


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
    return _Layout(separator, top, (first + [""] * width)[:width])


def _is_title(row: Row, following: Row, typical: Row, width: int) -> bool:
    """A title is narrower than the table. So is a point with gaps, but no header follows it."""
    short, sparse = _extent(row) < width, sum(map(bool, row)) <= width // 2
    names = [cell for cell in following if cell.lower() not in MISSING]
    if _count_numbers(typical) and len(names) >= max(width - 1, 2) and not _count_numbers(names):
        return short or sparse
    return short and sparse and (len(row) < width or not _count_numbers(row))


def _are_row_names(cells: Sequence[str]) -> bool:
    measured = any(not cell.isdecimal() and value_of(cell) is not None for cell in cells)
    return len(set(cells)) == len(cells) and not measured


def _pieces(source: str, rows: Iterator[tuple[int, Row]], width: int) -> Iterator[_Piece]:
    """The rows that are not empty, some at a time: text takes far more memory than numbers."""
    numbers: list[int] = []
    cells: list[str] = []
    for number, row in rows:
        if not any(map(str.strip, row)):
            continue
        if len(row) < width:
            raise SweepError(
                f"{source}, row {number}: it has {len(row)} of the {width} cells."
                " Mend the row, or delete it"
            )
        if len(row) > width and _extent(row) > width:
            raise _unnamed(source, number, _extent(row) - 1)
        numbers.append(number)
        cells += row[:width]
        if len(cells) >= _CELLS_AT_ONCE:
            yield _Piece(np.array(numbers), cells)
            numbers, cells = [], []
    if numbers:
        yield _Piece(np.array(numbers), cells)


def _columns(pieces: Iterable[_Piece], width: int) -> tuple[np.ndarray, list[np.ndarray], set[str]]:
    """The rows' numbers, the columns, and the decimal marks of those that are plain numbers.

    Any other column is left as text, for `cells.NumberReader`, which is slower.
    """
    cell, marks, numbers = pl.first().str.strip_chars(), set(), []
    meanings = {
        "value": cell.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False),
        "missing": cell.str.to_lowercase().is_in(MISSING),
        "doubtful": cell.str.contains(f"^{EITHER}$"),
        **{mark: cell.str.contains(mark, literal=True) for mark in ".,"},
    }
    columns: list[list[np.ndarray]] = [[] for _ in range(width)]
    for rows, cells in pieces:
        frame = pl.Series(cells, dtype=pl.String).to_frame().select(**meanings)
        values, missing, doubtful, *has = (one.to_numpy().reshape(-1, width) for one in frame)
        parsed = ~np.isnan(values)
        clear = (parsed | missing).all(axis=0) & parsed.any(axis=0)
        for mark, marked in zip(".,", has):
            shown = (marked & parsed & ~doubtful).any(axis=0)
            clear &= shown | ~(marked & doubtful).any(axis=0)
            marks |= {mark} if shown.any() else set()
        numbers.append(rows)
        for place, column in enumerate(columns):
            column.append(values[:, place].copy() if clear[place] else text(cells[place::width]))
    return np.concatenate(numbers), [_joined(columns.pop(0)) for _ in range(width)], marks


def _joined(pieces: Sequence[np.ndarray]) -> np.ndarray:
    has_text = any(piece.dtype == object for piece in pieces)
    return np.concatenate([*map(as_text, pieces)] if has_text else pieces)


def _unnamed(source: str, row: int, place: int) -> SweepError:
    return SweepError(
        f"{source}, row {row}, column {place + 1}: a value under no name in the first row."
        " Name the column, or mend the row"
    )
