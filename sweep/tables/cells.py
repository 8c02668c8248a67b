"""What the text of a cell means: a number, a missing value or a word."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sweep.tables.raw import Column, RawTable

MISSING = ("", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".")
"""Among numbers each of these is a missing value. Among words most can be a word."""
FEW = 20
"""So many different values are plausible as categories or classes in a table of any length."""
EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
"""A number whose mark may be a decimal one, or may separate thousands."""

_TRUTH = {"false": "0", "true": "1"}
_EITHER = re.compile(EITHER)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'’\s])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_PLAIN = re.compile(r"[-+]?((\d++([.,])?\d*|([.,])\d+)(e[-+]?\d+)?|inf|infinity)")
_DECORATED = re.compile(r"[-+−(<>$€£¥\s]*[.,]?\d[\d.,'’\s]*\D{0,8}")
_OTHER = {".": ",", ",": "."}


class Number(NamedTuple):
    value: float
    """NaN if it is missing."""
    mark: str = ""
    """The decimal mark that it shows or, if `doubtful`, that `value` assumes."""
    doubtful: bool = False


def read_number(cell: str) -> Number | None:
    """None for a word.

    >>> read_number("1.234,5"), read_number("1,234")
    (Number(value=1234.5, mark=',', doubtful=False), Number(value=1.234, mark=',', doubtful=True))
    """
    cell = cell.lower().replace("−", "-")
    if (cell := _TRUTH.get(cell, cell)) in MISSING:
        return Number(math.nan)
    if plain := _PLAIN.fullmatch(cell):
        mark = "" if plain[5] else plain[3] or plain[4] or ""
        return Number(float(cell.replace(",", ".")), mark, bool(_EITHER.fullmatch(cell)))
    if grouped := _GROUPED.fullmatch(cell):
        mark = grouped[3][0] if grouped[3] else _OTHER.get(grouped[1], "")
        return Number(float(cell.replace(grouped[1], "").replace(",", ".")), mark)
    return None


def value_of(cell: str) -> float | None:
    """None for a word, and for a missing value."""
    number = read_number(cell)
    return None if number is None or math.isnan(number.value) else number.value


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


def translated(cells: np.ndarray, meanings: Mapping[str, Any], kind: type) -> np.ndarray:
    return np.fromiter(map(meanings.__getitem__, cells), kind, len(cells))


class NumberReader:
    """Reads the numbers of one table, whose other cells show what 1,234 and 1.234 mean."""

    def __init__(self, raw: RawTable) -> None:
        self._raw = raw

    def numbers(self, column: Column) -> np.ndarray | None:
        """None if the column holds words. Numbers among which a word has strayed are refused."""
        if column.categorical:
            return None
        if column.is_text:
            counts = Counter(column.cells)
            filled = {cell: n for cell, n in counts.items() if cell.lower() not in MISSING}
            if words := {cell: n for cell, n in filled.items() if read_number(cell) is None}:
                codes = len(filled) <= FEW and min(words.values()) > 1  # such as 2, 4 and "more"
                unlike = sum(n for cell, n in words.items() if not _DECORATED.fullmatch(cell))
                if codes or 2 * unlike >= sum(filled.values()):
                    return None
        return self.required(column)

    def required(self, column: Column) -> np.ndarray:
        """The numbers of a column that must hold nothing else."""
        if not column.is_text:
            return column.cells
        numbers = {}
        for cell in dict.fromkeys(column.cells):
            if (number := read_number(cell)) is None:
                raise self._fault(
                    column,
                    cell,
                    "is not a number. Write numbers with no unit, and leave a missing one empty."
                    " Or name this column in task.table.ignore, or in task.table.label if it holds"
                    " the classes",
                )
            numbers[cell] = number
        values = {cell: number.value for cell, number in numbers.items()}
        if doubtful := {cell: number for cell, number in numbers.items() if number.doubtful}:
            mark = self._decimal_mark(column, numbers)
            values |= {
                cell: round(1000 * n.value) for cell, n in doubtful.items() if n.mark != mark
            }
        return translated(column.cells, values, float)

    def _decimal_mark(self, column: Column, numbers: Mapping[str, Number]) -> str:
        """As the rest of the column shows, or else the rest of the table, or else its separator."""
        own = _certain_marks(numbers.values())
        if len(marks := own if len(own) == 1 else self._marks) == 1:
            return min(marks)
        seen, separator = {number.mark for number in numbers.values()}, self._raw.separator
        if not marks and "," in seen and separator == ";":
            return ","
        # Where a thousand is written 1.000, the comma is seldom the separator.
        small = any(not number.mark and abs(number.value) < 1000 for number in numbers.values())
        if not marks and "," not in seen and not (small and separator in (";", "\t")):
            return "."
        cell = next(cell for cell, number in numbers.items() if number.doubtful)
        raise self._fault(
            column,
            cell,
            "is ambiguous: it may have a thousands separator or a decimal mark. Write"
            f" {re.sub('[.,]', '', cell)} or {cell}0, and the rest of the column likewise",
        )

    @cached_property
    def _marks(self) -> set[str]:
        cells = {cell for column in self._raw.columns if column.is_text for cell in column.cells}
        return _certain_marks(filter(None, map(read_number, cells))) | self._raw.marks

    def _fault(self, column: Column, cell: str, problem: str) -> Exception:
        row = int((column.cells == cell).argmax())
        return self._raw.fault(row, column, f"{cell[:40]!r} {problem}")


def _certain_marks(numbers: Iterable[Number]) -> set[str]:
    return {number.mark for number in numbers if number.mark and not number.doubtful}
