"""A part: the rows of one curve at a list of n, for a range of trials.

A file holds one part or several, one after another. A part's rows run through the trials of its
first n, then of the next.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Self

import numpy as np

from algorithms.spec import CurveSpec
from analysis.store.layouts import LAYOUTS, Layout

Grids = Mapping[str, np.ndarray]
"""Named columns of one part, each in the shape (budgets, trials)."""


@dataclass(frozen=True)
class Footer:
    """What a file's footer says of one of its parts."""

    curve: CurveSpec
    budgets: tuple[int, ...]
    trials: range
    """Trial indices, or those of the populations."""
    regret: bool
    code: str
    """The sweep's digest of the code that made the rows."""
    facts: Mapping[str, Any]
    """`algorithms.simulation.facts.curve_facts`."""
    cells: tuple[Mapping[str, float], ...]
    """The facts of each budget."""
    measures: tuple[str, ...] = ()
    """In the table of measures, the metrics that it holds, each with a block of rows."""

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.curve.table]

    @property
    def shape(self) -> tuple[int, int, int]:
        return max(len(self.measures), 1), len(self.budgets), len(self.trials)

    @property
    def rows(self) -> int:
        return max(len(self.measures), 1) * len(self.budgets) * len(self.trials)

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.measures or _held(self.layout.metrics, self.regret)

    @property
    def value_columns(self) -> tuple[str, ...]:
        return self.measures or _held(self.layout.values, self.regret)

    def narrowed(self, budgets: Sequence[int], trials: range) -> Self:
        cells = dict(zip(self.budgets, self.cells))
        return replace(
            self, budgets=tuple(budgets), trials=trials, cells=tuple(cells[n] for n in budgets)
        )

    def record(self) -> dict[str, Any]:
        trials = [self.trials.start, self.trials.stop]
        return {**vars(self), "curve": self.curve.record(), "trials": trials}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            CurveSpec.from_record(record["curve"]),
            tuple(record["budgets"]),
            range(*record["trials"]),
            record["regret"],
            record["code"],
            record["facts"],
            tuple(record["cells"]),
            tuple(record.get("measures", ())),
        )


@cache
def _held(columns: tuple[str, ...], regret: bool) -> tuple[str, ...]:
    return tuple(name for name in columns if regret or not name.startswith("regret"))


class Rows(NamedTuple):
    """A part that is not stored yet."""

    footer: Footer
    grids: Grids
    """One for each of the footer's `value_columns`."""
    digest: bytes | None = None

    def by_budget(self) -> dict[int, dict[str, Any]]:
        """The row at each n, in a table such as `members` where a cell has only one."""
        return {
            n: {name: grid[row, 0] for name, grid in self.grids.items()}
            for row, n in enumerate(self.footer.budgets)
        }


class Extent(NamedTuple):
    """Some bytes of a file."""

    offset: int
    length: int
    checksum: int


class Part(NamedTuple):
    name: str
    """The path of its file within the results folder."""
    footer: Footer
    first_row: int
    file_rows: int
    """The rows of all the parts in its file."""
    digest: Extent | None = None


def placed(
    name: str, footers: Sequence[Footer], digests: Sequence[Sequence[int] | None]
) -> tuple[Part, ...]:
    """The parts of the file `name`, which holds them in this order."""
    parts, first, total = [], 0, sum(footer.rows for footer in footers)
    for footer, digest in zip(footers, digests):
        parts.append(Part(name, footer, first, total, Extent(*digest) if digest else None))
        first += footer.rows
    return tuple(parts)
