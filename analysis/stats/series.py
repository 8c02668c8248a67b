"""One statistic of one metric along a curve, with what is needed to put an interval on any fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property
from operator import attrgetter
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from analysis.options import BIN_WIDTH, EXPONENTIAL, POWER
from analysis.store.curve_info import CurveInfo
from analysis.store.digest import GROUPS

FAILED = "failed"
FEW_TRIALS = "too few trials"
FLOORED = "floored"
INFINITE = "infinite"
DOMINATED = "a few trials dominate"
FEW_EVENTS = "too few events"
FLAWS = {
    flaw: 1 << place
    for place, flaw in enumerate((FAILED, FEW_TRIALS, FLOORED, INFINITE, DOMINATED, FEW_EVENTS))
}
"""Each reason to distrust a cell, the gravest first, and its bit in the cell's `marks`."""
GRAVEST = [
    next((flaw for flaw, bit in FLAWS.items() if marks & bit), None)
    for marks in range(1 << len(FLAWS))
]

LEAST_TRIALS = 30
"""With fewer, no interval of a skewed statistic is good enough to rest a verdict on."""


class Statistic(NamedTuple):
    kind: str
    """mean, typical, quantile or tail."""
    level: float | str = 0.0
    """A quantile's level, or a tail's ε."""

    @property
    def name(self) -> str:
        if self.kind in ("mean", "typical"):
            return self.kind
        return "median" if self == MEDIAN else f"{self.kind}_{self.level}"

    def of(self, metric: str) -> str:
        """In words: "typical error", "P(error > 0.01)"."""
        metric = metric.replace("_", " ")
        if self.kind == "tail":
            return f"P({metric} > {str(self.level).replace('_', ' ')})"
        if self.kind == "quantile" and self != MEDIAN:
            return f"{self.level} quantile of {metric}"
        return f"{self.name} {metric}"


MEAN, TYPICAL, MEDIAN = Statistic("mean"), Statistic("typical"), Statistic("quantile", 0.5)
BEYOND_BIN = Statistic("tail", BIN_WIDTH)


def half_width(shifts: np.ndarray, groups: np.ndarray | int, outside: float = 0.05) -> np.ndarray:
    """Half of a jackknife interval with Student's t; NaN with one group.

    The last axis of `shifts` says how far the estimate moves when each group is left out.
    """
    return _factors(outside)[groups] * np.sqrt(_squares(shifts))


def _squares(shifts: np.ndarray) -> np.ndarray:
    return np.einsum("...g,...g->...", shifts, shifts)


@cache
def _factors(outside: float) -> np.ndarray:
    """By the number of groups: Student's t, times the jackknife's own factor."""
    others = np.r_[np.nan, np.nan, 1:GROUPS]
    return stdtrit(others, 1 - outside / 2) * np.sqrt(others / (others + 1))


def log2(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log2(values)


def exp2(logs: np.ndarray | float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp2(logs)


@dataclass(eq=False)
class Estimate:
    """A number that is linear in some cells, or in their logarithms, with its jackknife.

    It can also be many such numbers: each field then has one more axis in front.
    """

    value: Any
    shifts: np.ndarray
    groups: Any
    skewed: bool = False
    """Whether rare trials weigh on it, so that a few groups give most of its variance."""

    def __getitem__(self, row: Any) -> "Estimate":
        return Estimate(self.value[row], self.shifts[row], self.groups[row], self.skewed)

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on the same trials."""
        groups = np.minimum(self.groups, other.groups)
        return Estimate(self.value - other.value, self.shifts - other.shifts, groups, self.skewed)

    @cached_property
    def standard_error(self) -> Any:
        return np.sqrt((1 - 1 / self.groups) * _squares(self.shifts))

    @cached_property
    def interval(self) -> tuple[Any, Any]:
        half = half_width(self.shifts, self.groups)
        if self.skewed:  # with Satterthwaite's degrees of freedom
            squares = np.square(self.shifts)
            with np.errstate(invalid="ignore"):
                freedom = squares.sum(axis=-1) ** 2 / _squares(squares)
            fewer = stdtrit(np.minimum(freedom, self.groups - 1), 0.975) * self.standard_error
            half = np.fmax(half, fewer)
        return self.value - half, self.value + half


@dataclass(eq=False)
class Values:
    """A statistic's values in some cells. The last axis of each array runs over them."""

    n: np.ndarray
    trials: np.ndarray
    groups: np.ndarray
    """How many of the groups of trials are not empty."""
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shifts: np.ndarray
    """The change in log₂ value when each group is left out, along one further axis."""
    marks: np.ndarray
    """The bits of its `FLAWS`."""
    strained: np.ndarray
    """Where a mean is near to being dominated by a few trials."""

    @staticmethod
    def joined(some: Sequence["Values"]) -> "Values":
        """Their cells, one after another."""
        return Values(*map(np.concatenate, zip(*map(_arrays_of, some))))

    def arrays(self, cells: Any = ...) -> list[np.ndarray]:
        """Those of these cells, in the order of the fields."""
        return [array[cells] for array in _arrays_of(self)]

    @cached_property
    def reliable(self) -> np.ndarray:
        return self.marks == 0

    @cached_property
    def flaws(self) -> dict[str, np.ndarray]:
        """Where each reason to distrust a cell applies."""
        return {flaw: self.marks & bit > 0 for flaw, bit in FLAWS.items()}

    @cached_property
    def logs(self) -> np.ndarray:
        return log2(self.value)


_ARRAYS = [field.name for field in fields(Values)]
_arrays_of = attrgetter(*_ARRAYS)


@dataclass(eq=False, kw_only=True)
class Series(Values):
    """The cells of one curve, in the order of `n`."""

    info: CurveInfo
    metric: str
    statistic: Statistic
    floor_at: float = np.inf
    """The n at which the curve nears the floor of its pool. Fits stop short of it."""
    signed: bool = False
    """Whether it is a measure, which may be 0 or negative. Its `shifts` are of the value itself."""
    failed: Sequence[tuple[int, str]] = ()
    """Each n at which trials of its curve failed, with the cause."""

    @property
    def title(self) -> str:
        return self.statistic.of(self.metric)

    @property
    def stated_rate(self) -> Mapping[str, Any]:
        """The best rate that the task states for this series; empty if it states none."""
        for rate in self.info.facts.rates:
            if (rate["metric"], rate["statistic"]) == (self.metric, self.statistic.name):
                return rate
        return {}

    @property
    def law(self) -> str:
        if stated := self.stated_rate:
            return stated["law"]
        if self.statistic.kind != "tail":
            return self.info.law
        shrinking = self.statistic == BEYOND_BIN and self.info.facts.kappa > 1
        return POWER if shrinking else EXPONENTIAL

    @property
    def rare_runs_matter(self) -> bool:
        return self.info.plain and self.statistic == MEAN and self.law == EXPONENTIAL

    @property
    def moves(self) -> np.ndarray:
        """How far each value moves when each group of trials is left out."""
        return self.shifts if self.signed else self.value[:, None] * (exp2(self.shifts) - 1)

    @cached_property
    def flaw(self) -> list[str | None]:
        """Each cell's gravest flaw."""
        return [GRAVEST[marks] for marks in self.marks.tolist()]

    def at(self, n: np.ndarray) -> Self:
        """Only the cells with these budgets, all of which it must have."""
        return self.holding(self.arrays(np.searchsorted(self.n, n)))

    def holding(self, arrays: Sequence[np.ndarray]) -> Self:
        """With other `arrays`."""
        changes: dict[str, Any] = dict(zip(_ARRAYS, arrays))
        return replace(self, **changes)


def _fact(name: str) -> cached_property[np.ndarray]:
    return cached_property(lambda stack: stack.each(attrgetter(f"info.facts.{name}")))


@dataclass(eq=False, kw_only=True)
class Stack(Values):
    """Series of one kind, with equally many cells. Each array has a row for each series."""

    series: Sequence[Series]

    @classmethod
    def of(cls, series: Sequence[Series]) -> Self:
        flat = Values.joined(series).arrays()
        return cls(*(one.reshape(len(series), -1, *one.shape[1:]) for one in flat), series=series)

    @property
    def first(self) -> Series:
        """It stands for all in what they share: the metric, the statistic and the law."""
        return self.series[0]

    @cached_property
    def finite_shifts(self) -> np.ndarray:
        """With 0 in place of an unreliable cell's infinity or NaN, which no weight could cancel."""
        finite = np.isfinite(self.shifts)
        return self.shifts if finite.all() else np.where(finite, self.shifts, 0.0)

    @cached_property
    def noise(self) -> np.ndarray:
        """The variance of each log₂ value, from the luck of the trials."""
        return _squares(self.shifts)

    # Each curve's fact of that name, as a column
    kappa, mu, erasure = _fact("kappa"), _fact("mu"), _fact("erasure")
    p0, p1, capacity, strongest = _fact("p0"), _fact("p1"), _fact("capacity"), _fact("strongest")

    def each(self, number: Callable[[Series], float | None]) -> np.ndarray:
        """A number for each series, as a column. None is NaN."""
        return np.array([*map(number, self.series)], dtype=float)[:, None]

    def cell_fact(self, key: str, absent: float = np.nan) -> np.ndarray:
        rows = zip((one.info.cells for one in self.series), self.n.tolist())
        return np.array([[cells[n].get(key, absent) for n in budgets] for cells, budgets in rows])
