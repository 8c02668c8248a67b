"""Exponents: straight lines through log₂ values, against n or log₂ n."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis.options import EXPONENTIAL, POWER, Options
from analysis.stats.series import FEW_EVENTS, Estimate, Series, half_width, log2

LEAST_CELLS = 3
# A law does not fit if the line through the window's first half misses the second half's fall by
# both of these, beyond the luck of the trials.
_MISSED_BITS, _MISSED_SHARE = 0.5, 0.5


def abscissa(law: str, n: np.ndarray) -> np.ndarray:
    """What log₂ value is linear in, under `law`."""
    return np.asarray(n, dtype=float) if law == EXPONENTIAL else np.log2(n)


def slope_weights(x: np.ndarray) -> np.ndarray:
    """The least-squares slope of any y against x is the sum of these times y."""
    centred = x - x.sum() / len(x)
    return centred / centred.dot(centred)


@dataclass(frozen=True, eq=False)
class Fit:
    series: Series
    law: str
    cells: np.ndarray
    """The window, as indices into the series."""
    span: np.ndarray | None = None
    """The cells from which the window was chosen."""

    @cached_property
    def n(self) -> np.ndarray:
        return self.series.n[self.cells]

    @cached_property
    def x(self) -> np.ndarray:
        return abscissa(self.law, self.n)

    @cached_property
    def _weights(self) -> np.ndarray:
        return -slope_weights(self.x)

    @cached_property
    def exponent(self) -> Estimate:
        return self.series.combined(self.cells, self._weights)

    def exponent_of(self, logs: np.ndarray) -> float:
        """What this same regression makes of other log₂ values at the window's n."""
        return float(self._weights.dot(logs))

    def log_constant(self, exponent: float) -> Estimate:
        """log₂ of the prefactor that fits best when the exponent is given."""
        level = self.series.combined(self.cells, np.full(len(self.cells), 1 / len(self.cells)))
        return level._replace(value=level.value + exponent * float(self.x.mean()))

    @cached_property
    def halves(self) -> tuple["Fit", "Fit"]:
        """The window's first and last half, which share the cell nearest to its middle."""
        middle = 1 + int(np.abs(self.x[1:-1] - (self.x[0] + self.x[-1]) / 2).argmin())
        first, last = self.cells[: middle + 1], self.cells[middle:]
        return Fit(self.series, self.law, first), Fit(self.series, self.law, last)

    @cached_property
    def slowing(self) -> Estimate:
        """The first half's exponent less the last half's."""
        return self.halves[0].exponent.minus(self.halves[1].exponent)

    @cached_property
    def holds(self) -> bool:
        """Whether the curve follows this law: the first part of the window predicts the rest."""
        series, (low, high) = self.series, self.slowing.interval
        miss = max(low, -high, 0.0)
        bits = miss * np.ptp(self.halves[1].x)
        bent = bits > _MISSED_BITS and miss > _MISSED_SHARE * abs(self.exponent.value)
        # A tail can also drop off a cliff just past the window, where it has too few events.
        after = self.cells[-1] + 1
        if after < len(series.n) and series.flaw[after] == FEW_EVENTS:
            fall = self.exponent.value * (abscissa(self.law, series.n[after]) - self.x[-1])
            seen = log2(series.value[after - 1]) - log2(series.high[after])
            bent = bent or seen - fall > max(_MISSED_BITS, fall)
        return not (bent or self.power_in_disguise)

    @cached_property
    def power_in_disguise(self) -> bool:
        """A short stretch of any power law looks exponential, so the whole span decides."""
        if self.law != EXPONENTIAL or self.span is None or len(self.span) <= LEAST_CELLS:
            return False
        return Fit(self.series, self.law, self.span).wrong_law

    @property
    def other(self) -> "Fit":
        """The same window under the other law."""
        return Fit(self.series, POWER if self.law == EXPONENTIAL else EXPONENTIAL, self.cells)

    @property
    def wrong_law(self) -> bool:
        """Whether the other law fits far better, and by more than the noise could explain."""
        excess = self.misfit - 2 * self._noise
        return excess > 0 and excess > 4 * self.other.misfit

    @property
    def scatter(self) -> float:
        """The standard deviation about the line, in bits, that more trials would not cure."""
        return (max(self.misfit - 2 * self._noise, 0.0) / max(len(self.cells) - 2, 1)) ** 0.5

    @cached_property
    def jaggedness(self) -> float:
        """The exponent's standard error from that scatter."""
        return self.scatter * float(np.linalg.norm(self._weights))

    @cached_property
    def _noise(self) -> float:
        return float(np.square(self.series.shifts[self.cells]).sum())

    @cached_property
    def misfit(self) -> float:
        """The sum of the squared distances from the line, in bits."""
        line = self.series.logs[self.cells] + self.exponent.value * self.x
        return float(np.square(line - line.sum() / len(line)).sum())


def fit(series: Series, options: Options) -> Fit | None:
    """The line through the window, if the curve follows it."""
    line = window(series, options)
    return line if line and line.holds else None


def window(series: Series, options: Options) -> Fit | None:
    """The line through the upper half of the reliable range, and at least its last three cells.

    The half is taken in n for an exponential law and in log n for a power law. `n_min` and `n_max`
    each replace the rule for their end.
    """
    if len(series.n) < LEAST_CELLS:
        return None
    law = options.law or series.law
    allowed = (series.n >= (options.n_min or 0)) & (series.n <= (options.n_max or np.inf))
    if options.n_max is None:
        allowed &= series.n < series.floor_at
    cells = np.flatnonzero(series.reliable & allowed)
    if len(cells) < LEAST_CELLS or not series.info.informative:
        return None
    if options.n_max is None:
        # The reliable range ends where a rare run first shows, so its last means lack their share
        # of such runs. Intervals of fits that went up to them covered the truth 90% of the time.
        cells = cells[: max(int((~series.strained[cells]).sum()), LEAST_CELLS)]
    span = cells
    if options.n_min is None:
        x = abscissa(law, series.n[cells])
        # Budgets are rounded to integers, so the middle of a logarithmic grid is a shade off.
        upper = int((x >= x[0] + 0.499 * (x[-1] - x[0])).sum())
        cells = cells[-max(upper, LEAST_CELLS) :]
    return Fit(series, law, cells, span)


class LocalSlopes(NamedTuple):
    """The exponent from each cell in `starts` to the one in `ends`."""

    starts: np.ndarray
    ends: np.ndarray
    exponent: np.ndarray
    half_width: np.ndarray


def local_slopes(series: Series, law: str, most: int | None = None) -> LocalSlopes:
    """Between neighbouring reliable cells, or over `most` longer and so less noisy steps."""
    cells = np.flatnonzero(series.reliable)
    if len(cells) < 2:
        return LocalSlopes(cells[:0], cells[:0], np.empty(0), np.empty(0))
    if most is not None and len(cells) > most + 1:
        cells = cells[np.linspace(0, len(cells) - 1, most + 1).round().astype(int)]
    step = np.diff(abscissa(law, series.n[cells]))
    groups = np.minimum(series.groups[cells[:-1]], series.groups[cells[1:]])
    return LocalSlopes(
        cells[:-1],
        cells[1:],
        -np.diff(series.logs[cells]) / step,
        half_width(np.diff(series.shifts[cells], axis=0), groups) / step,
    )
