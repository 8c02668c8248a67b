"""A table's cells as its format gives them, the user's options, and the limits on size."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sweep.errors import SweepError, unknown

MOST_ROWS, MOST_FEATURES, MOST_CLASSES, MOST_VALUES = 10_000_000, 4096, 1000, 500_000_000

UNNAMED_INDEX = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__")
"""What pandas and R call an index that has no name."""
INDEX_NAME = re.compile(
    r"(?i:row[ ._]?(names?|n[or]|num|number)?|index|idx|level_0|no\.?|nr\.?|#|(.*[ ._]|row)?id)"
    r"|.*[a-z]I[dD]"
)


class Options(NamedTuple):
    """The keys of `task.table` that say how a file is read. None leaves it to the file."""

    label: str | None = None
    format: str | None = None
    header: bool | None = None
    ignore: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    """Its number from 1, if the table has no names. The parts of a list share their name."""
    cells: np.ndarray
    """Numbers, or strings as `text` makes them."""
    categorical: bool = False
    """Whether the format says that it holds categories, even if they look like numbers."""
    index: bool = False
    """Whether the format says that it names the rows."""

    @property
    def is_text(self) -> bool:
        return self.cells.dtype == object

    def __str__(self) -> str:
        return repr(self.name) if self.name and not self.name.isdecimal() else self.name or "1"


@dataclass(frozen=True, eq=False)
class RawTable:
    source: str
    """What messages call it."""
    columns: Sequence[Column]
    label: Column | None = None
    """The classes, if the format keeps them apart from the `columns`."""
    named: bool = True
    """Whether its columns have names of their own."""
    sparse: bool = False
    """Whether a column that it lacks is all 0."""
    row_numbers: np.ndarray | None = None
    """As a spreadsheet counts. None means 1, 2, 3 and so on."""
    separator: str = ""
    marks: Set[str] = frozenset()
    """The decimal marks of those cells that are numbers already."""
    remarks: Sequence[str] = ()

    def __len__(self) -> int:
        return len(self.columns[0].cells) if self.columns else 0

    @property
    def rows(self) -> np.ndarray:
        return np.arange(1, len(self) + 1) if self.row_numbers is None else self.row_numbers

    def fault(self, row: int, column: Column, problem: str) -> SweepError:
        return SweepError(f"{self.source}, row {self.rows[row]}, column {column}: {problem}")

    def find(self, key: str, name: str) -> list[Column]:
        """The columns that the user means by `name`: their name, in any case, or else a number."""
        columns, name = [*self.columns, *filter(None, [self.label])], plain(name)
        found = [column for column in columns if column.name == name]
        found = found or [column for column in columns if column.name.lower() == name.lower()]
        if not found and self.named and name.isdecimal() and int(name) > 0:
            found = columns[int(name) - 1 : int(name)]
        if found:
            return found
        if not self.named:
            raise SweepError(
                f"{self.source}: {key}={name}: its columns have no names, so give a number from"
                f" {self.columns[0].name} to {self.columns[-1].name}"
            )
        names = [*dict.fromkeys(column.name for column in columns if column.name)]
        raise unknown(f"{self.source}: {key}={name}", "column", name, names)


def plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip())


def text(cells: Iterable[str | None]) -> np.ndarray:
    """Without the spaces round them, and with "" for None. Equal strings share their memory."""
    return np.array([sys.intern(cell.strip()) if cell else "" for cell in cells], dtype=object)


def as_text(cells: np.ndarray) -> np.ndarray:
    """Numbers are spelled so that they say nothing about the table's decimal mark."""
    if cells.dtype == object:
        return cells
    numbers = cells.astype(float).tolist()
    return text("" if x != x else f"{x:.0f}" if x.is_integer() else f"{x:.17e}" for x in numbers)


def count_features(names: Sequence[str], options: Options) -> int:
    """The fewest features that columns with these names can give, known before they are read."""
    indices = sum(bool(UNNAMED_INDEX.fullmatch(n) or INDEX_NAME.fullmatch(n)) for n in names)
    return len(names) - indices - len(options.ignore) - 1


def most_rows(features: int) -> int:
    return min(MOST_ROWS, MOST_VALUES // max(features, 1))


def check_size(source: str, rows: int, features: int, advice: str = "") -> None:
    if features > MOST_FEATURES:
        raise SweepError(
            f"{source} has {features:,} features; the limit is {MOST_FEATURES:,}{advice}"
        )
    if rows > most_rows(features):
        raise SweepError(
            f"{source} has more than {most_rows(features):,} rows. The limits are {MOST_ROWS:,}"
            f" rows, and {MOST_VALUES:,} rows times features. Take a random sample of the rows"
        )
