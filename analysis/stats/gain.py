"""What one learning curve gains over another, from their means on the same trials."""

import math
from typing import NamedTuple

import numpy as np

from analysis.stats.series import Series, exp2, half_width


class Interval(NamedTuple):
    """A value and the ends of its 95% interval."""

    value: float
    low: float
    high: float


def _moves(series: Series) -> np.ndarray:
    """How far each mean moves when each group of trials is left out."""
    return series.value[:, None] * (exp2(series.shifts) - 1)


def _trapezoid(n: np.ndarray) -> np.ndarray:
    """Weights that average a curve over the range of n."""
    gaps = np.diff(n)
    return (np.r_[gaps, 0] + np.r_[0, gaps]) / (2 * gaps.sum()) if len(gaps) else np.ones(1)


def area(series: Series, less: Series | None = None) -> Interval:
    """The area under a curve, divided by its range of n; or its difference from that of `less`."""
    values, moves = series.value, _moves(series)
    if less is not None:
        values, moves = values - less.value, moves - _moves(less)
    weights = _trapezoid(series.n)
    value = float((weights * values).sum())
    half = float(half_width((weights[:, None] * moves).sum(axis=0), series.groups.min()))
    return Interval(value, value - half, value + half)


def labels_saved(series: Series, baseline: Series) -> Interval:
    """The baseline's largest n, less the n at which `series` first matches its value there.

    If `series` never does, the roles are swapped and the saving is negative. The interval's ends
    are where the ends of the paired difference's interval first reach 0. Nothing is extrapolated:
    a saving beyond the range of n is infinite.
    """
    last = len(series.n) - 1
    ours = np.r_[np.arange(last), np.full(last + 1, last)]
    theirs = ours[::-1]
    savings = baseline.n[theirs] - series.n[ours]
    gaps = series.value[ours] - baseline.value[theirs]
    half = half_width(_moves(series)[ours] - _moves(baseline)[theirs], series.groups.min())
    return Interval(*(_first_zero(savings, gaps + side * half) for side in (0, 1, -1)))


def _first_zero(x: np.ndarray, y: np.ndarray) -> float:
    """Where the line through the points first comes down to 0. `x` decreases."""
    if np.isnan(y).any():
        return math.nan
    if y[0] <= 0 or y.min() > 0:
        return math.inf if y[0] <= 0 else -math.inf
    after = int((y <= 0).argmax())
    return float(np.interp(0, y[[after, after - 1]], x[[after, after - 1]]))
