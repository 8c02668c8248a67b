"""Is the first row of a text file its header, or a point?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from sweep.errors import SweepError
from sweep.tables.cells import MISSING, mostly_different, rough_number
from sweep.tables.raw import Options, plain

_SAMPLE = 200


class _Cell(NamedTuple):
    """A cell of the first row, beside the column below it."""

    text: str
    below: pl.Series

    @property
    def number(self) -> float | None:
        return rough_number(self.text)

    @property
    def missing(self) -> bool:
        return self.text.lower() in MISSING

    @property
    def numbers(self) -> list[float]:
        """A sample of the column's numbers; empty if it has more words than numbers."""
        sample = self.below.gather_every(len(self.below) // _SAMPLE + 1)
        if sample.dtype != pl.String:
            return sample.to_list()
        parsed = [rough_number(cell) for cell in sample if cell.lower() not in MISSING]
        numbers = [number for number in parsed if number is not None]
        return numbers if 2 * len(numbers) >= len(parsed) else []

    @property
    def recurs(self) -> bool:
        if self.below.dtype != pl.String:
            return self.number in self.below
        if self.number is not None and self.number in self.below.cast(pl.Float64, strict=False):
            return True
        return self.text.lower() in self.below.str.to_lowercase()

    @property
    def names_numbers(self) -> bool:
        return self.number is None and not self.missing and bool(self.numbers) and not self.recurs

    @property
    def fits(self) -> bool:
        if self.number is not None and (numbers := self.numbers):
            return min(numbers) <= self.number <= max(numbers)
        return self.missing or self.recurs

    @property
    def stands_out(self) -> bool:
        """Whether the column repeats its values, but never this one."""
        repeats = not mostly_different(self.below.n_unique(), len(self.below))
        return repeats and not self.missing and not self.recurs


def is_header(
    source: str, first: Sequence[str], columns: Sequence[pl.Series], options: Options
) -> bool:
    """Raises `SweepError` where the row could be either."""
    if options.header is not None:
        return options.header
    cells = [*map(_Cell, first, columns)]
    label = plain(options.label or "").lower()
    numbered = label.isdecimal() and 0 < int(label) <= len(cells)
    if label and not numbered and label in (plain(cell).lower() for cell in first):
        return True
    place = int(label) if numbered else len(cells)
    kind, others = cells[place - 1], [*cells[: place - 1], *cells[place:]]
    names = sum(cell.names_numbers for cell in cells)
    if names and not (kind.recurs and 2 * names <= len(others)):  # else a point with a faulty cell
        return True
    if _counts(cells) or (_counts(others) and not kind.number):
        indexed = not first[0] and columns[0].head(2).to_list() == ["0", "1"]
        if indexed or kind.stands_out or (_counts(cells) and not cells[-1].recurs):
            return True
    elif kind.stands_out:  # a name, or a class that has only this row
        if 2 * sum(cell.fits for cell in others) <= len(others) or _is_scale(others):
            return True
    else:
        words = [cell for cell in cells if not cell.numbers and not cell.missing]
        if 2 * sum(cell.stands_out for cell in words) <= len(words):
            return False
    raise SweepError(
        f"{source}: the first row ({', '.join(first[:6])}{', …' * (len(first) > 6)}) could be a"
        " header or a point. Say which, with task.table.header=true or task.table.header=false"
    )


def _counts(cells: Sequence[_Cell]) -> bool:
    """Whether they run 0, 1, 2, as pandas names its columns, or 1, 2, 3."""
    numbers = [cell.number for cell in cells if cell.text]
    return any(
        len(numbers) > start + 1 and numbers == [*range(start, start + len(numbers))]
        for start in (0, 1)
    )


def _is_scale(cells: Sequence[_Cell]) -> bool:
    """Whether they rise as years or wavelengths do: too evenly, or for too long, to be chance."""
    steps = np.diff(np.array([cell.number for cell in cells], dtype=float))
    return bool((steps > 0).all() and (len(steps) > 5 or (len(steps) > 1 and not np.ptp(steps))))
