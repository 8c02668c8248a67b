"""One statistic of one metric along a curve, with what is needed to put an interval on any fit."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from analysis.options import BIN_WIDTH, EXPONENTIAL, POWER
from analysis.store.curve_info import CurveInfo

FEW_TRIALS = "too few trials"
FLOORED = "floored"
INFINITE = "infinite"
DOMINATED = "a few trials dominate"
FEW_EVENTS = "too few events"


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
    others = np.where(np.asarray(groups) > 1, np.asarray(groups) - 1.0, np.nan)
    variance = others / (others + 1) * np.square(shifts).sum(axis=-1)
    return stdtrit(others, 1 - outside / 2) * np.sqrt(variance)


@lru_cache
def _student(freedom: float) -> float:
    """The standard errors in half of a 95% interval; NaN with no degree of freedom."""
    return float(stdtrit(freedom, 0.975))


def log2(values: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log2(values)


def exp2(logs: np.ndarray | float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.exp2(logs)


class Estimate(NamedTuple):
    """A number that is linear in the logarithms of some cells, with its jackknife."""

    value: float
    shifts: np.ndarray
    groups: int
    skewed: bool = False
    """Whether rare trials weigh on it, so that a few groups give most of its variance."""

    def minus(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on the same trials."""
        return self._replace(value=self.value - other.value, shifts=self.shifts - other.shifts)

    @property
    def standard_error(self) -> float:
        return math.sqrt((1 - 1 / self.groups) * self.shifts.dot(self.shifts))

    @property
    def interval(self) -> tuple[float, float]:
        freedom: float = self.groups - 1
        if self.skewed and (squares := np.square(self.shifts)).any():
            freedom = min(squares.sum() ** 2 / np.square(squares).sum(), freedom)  # Satterthwaite's
        half = _student(freedom) * self.standard_error
        return self.value - half, self.value + half


@dataclass(frozen=True, eq=False)
class Series:
    """Every array runs over the cells, in the order of `n`."""

    info: CurveInfo
    metric: str
    statistic: Statistic
    n: np.ndarray
    trials: np.ndarray
    groups: np.ndarray
    """How many of the groups of trials are not empty."""
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    shifts: np.ndarray
    """The change in log₂ value when each group is left out: (cells, groups)."""
    flaws: dict[str, np.ndarray]
    """Where each reason to distrust a cell applies, the gravest first."""
    strained: np.ndarray
    """Where a mean is near to being dominated by a few trials."""
    floor_at: float = np.inf
    """The n at which the curve nears the floor of its pool. Fits stop short of it."""

    @property
    def title(self) -> str:
        return self.statistic.of(self.metric)

    @property
    def stated_rate(self) -> Mapping[str, Any]:
        """The best rate that the task states for this series; empty if it states none."""
        key, rates = (self.metric, self.statistic.name), self.info.facts.rates
        return next((rate for rate in rates if (rate["metric"], rate["statistic"]) == key), {})

    @cached_property
    def law(self) -> str:
        if self.stated_rate:
            return self.stated_rate["law"]
        if self.statistic.kind != "tail":
            return self.info.law
        shrinking = self.statistic == BEYOND_BIN and self.info.facts.kappa > 1
        return POWER if shrinking else EXPONENTIAL

    @property
    def rare_runs_matter(self) -> bool:
        plain = self.info.curve.estimator == "plain"
        return plain and self.statistic == MEAN and self.law == EXPONENTIAL

    @cached_property
    def reliable(self) -> np.ndarray:
        return ~reduce(np.logical_or, self.flaws.values())

    @cached_property
    def logs(self) -> np.ndarray:
        return log2(self.value)

    @cached_property
    def flaw(self) -> list[str | None]:
        """Each cell's gravest flaw."""
        cells = zip(*(where.tolist() for where in self.flaws.values()))
        return [next((name for name, hit in zip(self.flaws, cell) if hit), None) for cell in cells]

    def at(self, n: np.ndarray) -> Self:
        """Only the cells with these budgets, all of which it must have."""
        cells = np.searchsorted(self.n, n)
        names = "n", "trials", "groups", "value", "low", "high", "shifts", "strained"
        flaws = {flaw: where[cells] for flaw, where in self.flaws.items()}
        return replace(self, **{name: getattr(self, name)[cells] for name in names}, flaws=flaws)

    def combined(self, cells: np.ndarray, weights: np.ndarray) -> Estimate:
        """The sum of `weights` times the log₂ values of these cells."""
        return Estimate(
            float((weights * self.logs[cells]).sum()),
            (weights[:, None] * self.shifts[cells]).sum(axis=0),
            min(self.groups[cells].tolist()),
            self.rare_runs_matter,
        )
