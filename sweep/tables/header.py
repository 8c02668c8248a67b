"""Is the first row of a text file its header, or a point?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from sweep.errors import SweepError
from sweep.tables.cells import MISSING, mostly_different, value_of
from sweep.tables.raw import Options, plain

_SAMPLE = 100


@dataclass
class _Cell:
    """A cell of the first row, beside the column below it."""

    text: str
    below: Sequence[str]

    @cached_property
    def number(self) -> float | None:
        return value_of(self.text)

    @property
    def missing(self) -> bool:
        return self.text.lower() in MISSING

    @cached_property
    def values(self) -> set[str]:
        return {cell.strip().lower() for cell in set(self.below)}

    @cached_property
    def numbers(self) -> list[float]:
        """A sample of the column's numbers; empty if it has more words than numbers."""
        sample = self.below[:: len(self.below) // _SAMPLE + 1]
        filled = [value_of(cell) for cell in map(str.strip, sample) if cell.lower() not in MISSING]
        numbers = [number for number in filled if number is not None]
        return numbers if 2 * len(numbers) >= len(filled) else []

    @cached_property
    def recurs(self) -> bool:
        if self.text.lower() in self.values:
            return True
        numerals = (cell for cell in self.values if not cell.isalpha())  # 1 is not True here
        return self.number is not None and self.number in map(value_of, numerals)

    @property
    def is_word(self) -> bool:
        return self.number is None and not self.missing

    @property
    def fits(self) -> bool:
        if self.number is not None and self.numbers:
            return min(self.numbers) <= self.number <= max(self.numbers)
        return self.missing or self.recurs

    @property
    def stands_out(self) -> bool:
        """Whether the column repeats its values, but never this one."""
        repeats = not mostly_different(len(self.values), len(self.below))
        return repeats and not self.missing and not self.recurs


def is_header(source: str, first: Sequence[str], below: Sequence[str], options: Options) -> bool:
    """`below` has the next cells, row after row. Raises `SweepError` if it could be either."""
    if options.header is not None:
        return options.header
    label = plain(options.label or "").lower()
    numbered = label.isdecimal() and 0 < int(label) <= len(first)
    if label and not numbered and label in (plain(cell).lower() for cell in first):
        return True
    cells = [_Cell(text, below[place :: len(first)]) for place, text in enumerate(first)]
    if (answer := _judged(cells, cells[int(label) - 1 if numbered else -1])) is None:
        raise SweepError(
            f"{source}: the first row ({', '.join(first[:6])}{', …' * (len(first) > 6)}) could be a"
            " header or a point. Say which, with task.table.header=true or task.table.header=false"
        )
    return answer


def _judged(cells: Sequence[_Cell], kind: _Cell) -> bool | None:
    """Whether the cells are a header; None if that is unclear. `kind` is the one of the classes."""
    others = [cell for cell in cells if cell is not kind]

    # Words above numbers are names. But beside a true class, a few may be a point's faulty cells.
    names = (cell for cell in cells if cell.is_word and cell.numbers and not cell.recurs)
    if next(islice(names, len(others) // 2 if kind.recurs else 0, None), None):
        return True

    # Cells that count are a header if no point could have them.
    if _counts(cells) or (_counts(others) and not kind.number):
        indexed = not cells[0].text and cells[0].below[:2] == ["0", "1"]
        return indexed or kind.stands_out or (_counts(cells) and not cells[-1].recurs) or None

    # A class that no other row has is a name, unless the rest looks like a point.
    if kind.stands_out:
        return 2 * sum(cell.fits for cell in others) <= len(others) or _is_scale(others) or None

    # A point's categories recur.
    words = [cell for cell in cells if cell.is_word and not cell.numbers]
    return False if 2 * sum(cell.stands_out for cell in words) <= len(words) else None


def _counts(cells: Sequence[_Cell]) -> bool:
    """Whether they run 0, 1, 2, as pandas names its columns, or 1, 2, 3."""
    if len(cells) == 1:  # a lone 0 is a name only among decimals
        return cells[0].text == "0" and not any(cell.isdecimal() for cell in cells[0].values)
    numbers = [cell.number for cell in cells if cell.text]
    return any(
        len(numbers) > start + 1 and numbers == [*range(start, start + len(numbers))]
        for start in (0, 1)
    )


def _is_scale(cells: Sequence[_Cell]) -> bool:
    """Whether they rise as years or wavelengths do: too evenly, or for too long, to be chance."""
    steps = np.diff(np.array([cell.number for cell in cells], dtype=float))
    return bool((steps > 0).all() and (len(steps) > 5 or (len(steps) > 1 and not np.ptp(steps))))
