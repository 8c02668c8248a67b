"""What one learning curve gains over another, from their means on the same trials.

Swapping the two curves flips the sign of every difference, and equal curves differ by 0.
"""

import math
from typing import NamedTuple

import numpy as np

from analysis.stats.series import Series, half_width

_ROUNDING = 1e-12
"""Means that differ by less than this share are equal."""
_STABLE = 3
"""The far end of a saving's interval may be this many times the near end."""
_BRIEF = 0.25
"""An early lead is brief if its area is under this share of the later lead's."""


class Interval(NamedTuple):
    """A value and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """0 unless the whole interval lies on one side of 0."""
        return int(self.low > 0) - int(self.high < 0)


def _trapezoid(n: np.ndarray) -> np.ndarray:
    """Weights that average a curve over the range of n."""
    gaps = np.diff(n)
    return (np.r_[gaps, 0] + np.r_[0, gaps]) / (2 * gaps.sum()) if len(gaps) else np.ones(1)


def _less(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.where(abs(ours - theirs) <= _ROUNDING * abs(ours + theirs), 0.0, ours - theirs)


def area(series: Series, less: Series | None = None) -> Interval:
    """The area under a curve, divided by its range of n; or its difference from that of `less`."""
    values, moves = series.value, series.moves
    if less is not None:
        values, moves = _less(values, less.value), moves - less.moves
    weights = _trapezoid(series.n)
    value = float((weights * values).sum())
    half = float(half_width((weights[:, None] * moves).sum(axis=0), series.groups.min()))
    return Interval(value, value - half, value + half)


def _signs(gaps: np.ndarray, moves: np.ndarray, groups: int) -> np.ndarray:
    """At each n, the sign of a gap that is measurably not 0, and else 0.

    The chance of any false sign is under 5%: half of it for the last n, and half for all others.
    """
    half = half_width(moves, groups, outside=0.025 / max(len(gaps) - 1, 1))
    half[-1] = half_width(moves[-1], groups, outside=0.025)
    return np.where(abs(gaps) > half, np.sign(gaps), 0)


def crossing(series: Series, other: Series) -> float | None:
    """The n at which the lead changes for the last time, if each curve leads measurably somewhere.

    A brief lead that is then lost for good does not count.
    """
    gaps = _less(series.value, other.value)
    signs = _signs(gaps, series.moves - other.moves, series.groups.min())
    if not (signs.min() < 0 < signs.max()):
        return None
    gaps = gaps * signs[signs != 0][-1]  # positive where the last leader leads
    weighted = _trapezoid(series.n) * gaps
    if -weighted[gaps < 0].sum() < _BRIEF * weighted[gaps > 0].sum():
        return None
    start = np.flatnonzero((signs != 0) & (gaps < 0))[-1]
    return _first_zero(series.n[start:], -gaps[start:])


def gets_below(series: Series, level: float) -> bool:
    """Whether the curve is measurably below this level at some n."""
    return bool(_signs(series.value - level, series.moves, series.groups.min()).min() < 0)


def labels_saved(series: Series, baseline: Series, direction: int = -1) -> Interval | None:
    """How many fewer labels `series` needs to match what `baseline` has at the largest n.

    If it never does, the roles are swapped and the saving is negative. `direction` is 1 for a
    metric that should be large. The interval spans every saving that the paired difference
    allows. Nothing is extrapolated: a saving beyond the range of n is infinite.

    The result is None where it is not stable. On a flat curve, a small change in the level to be
    matched moves the match a long way, and the saving then depends mostly on the largest n.
    """
    last, span = len(series.n) - 1, int(np.ptp(series.n))
    if last and not _less(series.value, baseline.value).any():
        return Interval(0.0, 0.0, 0.0)
    ours = np.r_[np.arange(last), np.full(last + 1, last)]
    theirs = ours[::-1]
    savings = baseline.n[theirs] - series.n[ours]
    gaps = direction * _less(baseline.value[theirs], series.value[ours])
    half = half_width(series.moves[ours] - baseline.moves[theirs], series.groups.min())
    if not last or np.isnan(gaps + half).any():
        return None

    def most(gaps: np.ndarray) -> float:
        return _first_zero(savings, gaps)

    def least(gaps: np.ndarray) -> float:
        return -_first_zero(savings, -gaps[::-1])

    low, high = least(gaps + half), most(gaps - half)
    near, far = sorted(min(abs(end), span) for end in (low, high))
    if low <= 0 <= high or far > _STABLE * near:
        return None
    return Interval((least(gaps) + most(gaps)) / 2, low, high)


def _first_zero(x: np.ndarray, y: np.ndarray) -> float:
    """Where the line through the points first comes down to 0.

    The result is inf if it starts there, and −inf if it never does.
    """
    if y[0] <= 0 or y.min() > 0:
        return math.inf if y[0] <= 0 else -math.inf
    after = int((y <= 0).argmax())
    return float(np.interp(0, y[[after, after - 1]], x[[after, after - 1]]))
