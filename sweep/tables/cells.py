"""What the text of a cell means: a number, a missing value or a word."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import polars as pl

from sweep.tables.raw import Column, RawTable

MISSING = ("", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".")
"""Among numbers each of these is a missing value. Among words most can be a word."""
FEW = 20
"""So many different values are plausible as categories or classes in a table of any length."""

_TRUTH = {"false": "0", "true": "1"}
_GROUP = r"[-+]?[1-9]\d{0,2}"
# With M for a decimal mark and G for the other one: numbers that can only be read that way.
_CERTAIN = (
    r"^[-+]?((0?|\d{4,})M\d+|\d+M(\d\d?|\d{4,})|\d+M\d+e[-+]?\d+"
    r"|[1-9]\d{0,2}((G\d{3})+M\d+|(G\d{3}){2,}))$"
)
DECIMAL_POINT = _CERTAIN.replace("M", r"\.").replace("G", ",")
_DECIMAL_COMMA = _CERTAIN.replace("M", ",").replace("G", r"\.")
_EITHER = rf"^{_GROUP}[.,]\d{{3}}$"
_SPACED = rf"^{_GROUP}([\s'’]\d{{3}})+([.,]\d+)?$"
_DECORATED = r"^[-+(<>$€£¥\s]*[.,]?\d[\d.,'’\s]*(e[-+]?\d+)?\D{0,8}$"
_NUMBER = re.compile(r"[-+−]?([.,]\d+|\d[\d.,]*|\d{1,3}([\s'’]\d{3})+[\d.,]*)([eE][-+−]?\d+)?")


def rough_number(cell: str) -> float | None:
    """For telling a file's layout: a cell's number, if any, with a comma as the decimal mark."""
    if not _NUMBER.fullmatch(cell := _TRUTH.get(cell.lower(), cell)):
        return None
    digits = re.sub(r"[\s'’]|[.,](?=.*[.,])", "", cell)
    return float(digits.replace("−", "-").replace(",", "."))


def word(cell: str) -> str:
    """One spelling for "Benign" and "benign". In codes such as "Aa" and "aa" the case counts."""
    cell = unicodedata.normalize("NFKC", cell)
    return cell.lower() if len(cell) > 2 else cell


def in_order(words: Iterable[str]) -> list[str]:
    """Alphabetical, with missing values last, so that their spelling does not matter."""
    return sorted(set(words), key=lambda word: (word.lower() in MISSING, word.lower(), word))


def mostly_different(different: int, count: int) -> bool:
    """Whether so many different values among `count` cannot be categories or classes."""
    return different == count > 2 or different > max(FEW, count / 2)


def _simplified(cells: pl.Series) -> pl.Series:
    cells = cells.str.to_lowercase().replace(_TRUTH).str.replace_all("−", "-", literal=True)
    return _where(cells, cells.str.contains(_SPACED), cells.str.replace_all(r"[\s'’]", ""))


def _where(cells: pl.Series, condition: pl.Series, others: pl.Series) -> pl.Series:
    return others.zip_with(condition, cells)


class NumberReader:
    """Reads the numbers of one table, whose other cells show what 1,234 and 1.234 mean."""

    def __init__(self, raw: RawTable) -> None:
        self.raw = raw

    def numbers(self, column: Column) -> np.ndarray | None:
        """None if the column holds words. Numbers among which a word has strayed are refused."""
        if isinstance(column.cells, np.ndarray):
            return column.cells
        if column.categorical:
            return None
        numbers = self._parsed(column)
        if not numbers.has_nulls():
            return numbers.to_numpy()
        filled = _simplified(column.cells).filter(~numbers.is_nan().fill_null(False))
        words = column.cells.filter(numbers.is_null())
        codes = filled.n_unique() <= FEW and not words.is_unique().any()  # such as 2, 4 and "more"
        if codes or 2 * filled.str.contains(_DECORATED).sum() <= len(filled):
            return None
        return self.required(column)

    def required(self, column: Column) -> np.ndarray:
        """The numbers of a column that must hold nothing else."""
        if isinstance(column.cells, np.ndarray):
            return column.cells
        numbers = self._parsed(column)
        for row in numbers.is_null().arg_true()[:1]:
            raise self.raw.fault(
                row,
                column,
                f"{column.cells[row][:40]!r} is not a number. Write numbers with no unit, and leave"
                " a missing one empty. Or name this column in task.table.ignore, or in"
                " task.table.label if it holds the classes",
            )
        return numbers.to_numpy()

    def _parsed(self, column: Column) -> pl.Series:
        """NaN where a cell is missing, and null where it is a word."""
        cells = pl.Series(column.cells)
        numbers = cells.cast(pl.Float64, strict=False)
        if not numbers.has_nulls() and not self._may_group_by_points:
            return numbers
        cells = _simplified(cells)
        commas, either = cells.str.contains(_DECIMAL_COMMA), cells.str.contains(_EITHER)
        if either.any() and self._comma_is_decimal(column, cells, either):
            commas |= either
        grouped = ~commas & (either | cells.str.contains(DECIMAL_POINT))
        cells = _where(cells, grouped, cells.str.replace_all(",", "", literal=True))
        cells = _where(cells, commas, cells.str.replace_many([".", ","], ["", "."]))
        return cells.replace(dict.fromkeys(MISSING, "nan")).cast(pl.Float64, strict=False)

    def _comma_is_decimal(self, column: Column, cells: pl.Series, either: pl.Series) -> bool:
        """As the rest of the column shows, or else the rest of the table, or else its separator."""
        own = cells.str.contains(DECIMAL_POINT).any(), cells.str.contains(_DECIMAL_COMMA).any()
        for points, commas in (own, self._marks):
            if points != commas:
                return bool(commas)
        if not any(self._marks):
            has_commas = cells.str.contains(",", literal=True).any()
            has_counts = self._may_group_by_points and cells.str.contains(rf"^{_GROUP}$").any()
            if has_commas and self.raw.separator == ";":
                return True
            if not has_commas and not has_counts:
                return False
        raise self._ambiguous(column, either)

    @property
    def _may_group_by_points(self) -> bool:
        """Where a thousand is written 1.000, the comma is seldom the separator."""
        return self.raw.separator in (";", "\t") or self._marks[1]

    @cached_property
    def _marks(self) -> tuple[bool, bool]:
        """Whether some cell certainly has a decimal point, and whether one has a comma."""
        cells = [column.cells for column in self.raw.columns]
        texts = [one for one in cells if isinstance(one, pl.Series)]
        points, commas = (
            any(
                _simplified(one.filter(one.str.contains("[.,]"))).str.contains(pattern).any()
                for one in texts
            )
            for pattern in (DECIMAL_POINT, _DECIMAL_COMMA)
        )
        return points or len(texts) < len(cells), commas

    def _ambiguous(self, column: Column, either: pl.Series) -> Exception:
        row = either.arg_true()[0]
        cell = str(column.cells[row])
        whole, decimal = re.sub("[.,]", "", cell), cell.replace(",", ".") + "0"
        return self.raw.fault(
            row,
            column,
            f"{cell!r} is ambiguous: it may have a thousands separator or a decimal mark."
            f" Write {whole} or {decimal}, and the rest of the column likewise",
        )
