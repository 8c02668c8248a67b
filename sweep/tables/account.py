"""What was read, in words: a misread table shows at once in them."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from sweep.console import counted
from sweep.tables.classes import Classes
from sweep.tables.raw import Column, RawTable

_MOST_LISTED = 60


class Account:
    """Collects what is done to the columns of a table."""

    def __init__(self, raw: RawTable) -> None:
        self._raw = raw
        self._left_out: list[str] = []
        self._coded: list[str] = []
        self._filled: Counter[str] = Counter()
        self._mended: list[str] = []
        self._suspects: list[str] = []

    def leave_out(self, column: Column, reason: str) -> None:
        self._left_out.append(f"{_called(column)} ({reason})")

    def code(self, column: Column, categories: int) -> None:
        self._coded.append(f"{_called(column)} ({counted(categories, 'value')})")

    def fill(self, column: Column, gaps: int) -> None:
        self._filled[_called(column)] += gaps

    def mend(self, column: Column, reason: str) -> None:
        self._mended.append(f"{_called(column)} ({reason})")

    def suspect(self, column: Column, reason: str) -> None:
        self._suspects.append(f"column {column} {reason}")

    @property
    def changes(self) -> str:
        filled = [f"{gaps:,} in {column}" for column, gaps in self._filled.items()]
        lists = {
            "Left out": self._left_out,
            "Categories, coded one-hot": self._coded,
            "Missing numbers, filled with the pool's median": filled,
            "Mended": self._mended,
        }
        return " ".join(f"{title}: {_listed(items)}." for title, items in lists.items() if items)

    def words(self, shape: Sequence[int], label: Column, classes: Classes) -> str:
        (total, features), rows = shape, len(self._raw)
        sizes = np.bincount(classes.labels[:rows], minlength=len(classes.names)).tolist()
        shares = [
            f"{name[:40]!r} {_share(size / rows)}" for name, size in zip(classes.names, sizes)
        ]
        tested = f" and {total - rows:,} test rows" if total > rows else ""
        where = "" if label is self._raw.label else f" in column {label}"
        sentences = [
            f"{counted(rows, 'row')}{tested}, {counted(features, 'feature')},"
            f" {len(sizes):,} classes{where}: {_listed(shares)}.",
            *self._raw.remarks,
            self.changes,
        ]
        if self._suspects:
            sentences.append(
                f"Warning: {_listed(self._suspects)}. If it is no feature, name it in"
                " task.table.ignore."
            )
        if rare := [repr(name[:40]) for name, size in zip(classes.names, sizes) if size < 2]:
            sentences.append(f"Warning: under two rows have the class {_listed(rare)}.")
        return " ".join(filter(None, sentences))


def _share(share: float) -> str:
    digits = 0 if 0.095 <= share < 0.905 else 1 if 0.001 <= share <= 0.999 else 3
    return f"{share:.{digits}%}"


def _called(column: Column) -> str:
    return f"column {column}" if str(column).isdecimal() else str(column)


def _listed(items: Sequence[str]) -> str:
    different = [*dict.fromkeys(items)]
    more = len(different) - _MOST_LISTED
    return ", ".join(different[:_MOST_LISTED]) + (f" and {more:,} more" if more > 0 else "")
