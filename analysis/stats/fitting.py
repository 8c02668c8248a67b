"""Exponents: straight lines through log₂ values, against n or log₂ n, for a stack of series."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from analysis.options import EXPONENTIAL, POWER, Options
from analysis.stats.series import (
    FEW_EVENTS,
    FLAWS,
    Estimate,
    Series,
    Stack,
    Values,
    half_width,
    log2,
)
from analysis.store.digest import GROUPS

LEAST_CELLS = 3
_MISSED_BITS, _MISSED_SHARE = 0.5, 0.5
"""A law does not fit if the line through the window's first half misses the second half's fall by
this many bits and this share of the exponent, beyond the luck of the trials."""


def abscissa(law: str, n: np.ndarray) -> np.ndarray:
    """What log₂ value is linear in, under `law`."""
    return np.asarray(n, dtype=float) if law == EXPONENTIAL else np.log2(n)


def slope_weights(x: np.ndarray) -> np.ndarray:
    """The least-squares slope of any y against x is the sum of these times y."""
    centred = x - x.sum() / len(x)
    return centred / centred.dot(centred)


@dataclass(frozen=True, eq=False)
class Lines:
    """A line through a window of each series. Where the window is empty, its numbers are NaN."""

    stack: Stack
    law: str
    window: np.ndarray
    """Whether each cell is in its series' window."""
    span: np.ndarray
    """The cells from which the window was chosen."""

    @cached_property
    def exists(self) -> np.ndarray:
        return self.window.sum(axis=1) > 0

    @cached_property
    def size(self) -> np.ndarray:
        return np.where(self.exists, self.window.sum(axis=1), np.nan)

    @cached_property
    def x(self) -> np.ndarray:
        return abscissa(self.law, self.stack.n)

    @cached_property
    def _ends(self) -> tuple[np.ndarray, np.ndarray]:
        cells = self.window.shape[1]
        return self.window.argmax(axis=1), cells - 1 - self.window[:, ::-1].argmax(axis=1)

    def first(self, values: np.ndarray) -> np.ndarray:
        """Each series' value at the start of its window."""
        return _picked(values, self._ends[0])

    def last(self, values: np.ndarray) -> np.ndarray:
        return _picked(values, self._ends[1])

    def inside(self, values: np.ndarray) -> np.ndarray:
        """The values in the windows, and 0 elsewhere. An infinite one is NaN."""
        return np.where(self.window, np.where(np.isinf(values), np.nan, values), 0.0)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.inside(values).sum(axis=1) / self.size

    def least(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.window, values, np.inf).min(axis=1)

    @cached_property
    def _weights(self) -> np.ndarray:
        centred = self.inside(self.x - self.mean(self.x)[:, None])
        return -centred / np.where(self.exists, np.square(centred).sum(axis=1), np.nan)[:, None]

    def _combined(self, weights: np.ndarray) -> Estimate:
        """The sum of `weights` times the log₂ values in each window."""
        stack = self.stack
        return Estimate(
            (weights * self.inside(stack.logs)).sum(axis=1),
            np.einsum("sc,scg->sg", weights, stack.finite_shifts),
            np.where(self.window, stack.groups, GROUPS).min(axis=1),
            stack.first.rare_runs_matter,
        )

    @cached_property
    def exponent(self) -> Estimate:
        return self._combined(self._weights)

    def exponent_of(self, logs: np.ndarray) -> np.ndarray:
        """What this same regression makes of other log₂ values in the same cells."""
        return (self._weights * self.inside(logs)).sum(axis=1)

    def log_constant(self, exponent: np.ndarray) -> Estimate:
        """log₂ of the prefactor that fits best when the exponent is given."""
        level = self._combined(self.window / self.size[:, None])
        return replace(level, value=level.value + exponent * self.mean(self.x))

    @cached_property
    def halves(self) -> tuple["Lines", "Lines"]:
        """Each window's first and last half, which share the cell nearest to its middle."""
        (first, last), cell = self._ends, np.arange(self.window.shape[1])
        inner = self.window & (cell > first[:, None]) & (cell < last[:, None])
        distance = abs(self.x - (self.first(self.x) + self.last(self.x))[:, None] / 2)
        middle = np.where(inner, distance, np.inf).argmin(axis=1)[:, None]
        early, late = self.window & (cell <= middle), self.window & (cell >= middle)
        return replace(self, window=early), replace(self, window=late)

    @cached_property
    def slowing(self) -> Estimate:
        """The first half's exponent less the last half's."""
        return self.halves[0].exponent.minus(self.halves[1].exponent)

    @cached_property
    def holds(self) -> np.ndarray:
        """Whether a curve follows this law: the first part of its window predicts the rest."""
        (low, high), end = self.slowing.interval, self.halves[1]
        miss = np.maximum(np.maximum(low, -high), 0.0)
        bits = miss * (end.last(self.x) - end.first(self.x))
        bent = (bits > _MISSED_BITS) & (miss > _MISSED_SHARE * abs(self.exponent.value))
        return self.exists & ~(
            bent | self._ends_in_a_cliff() | self._rises_again() | self.power_in_disguise
        )

    def _ends_in_a_cliff(self) -> np.ndarray:
        """A tail can drop away just past the window, where it has too few events."""
        stack, after = self.stack, np.minimum(self._ends[1] + 1, self.window.shape[1] - 1)
        fall = self.exponent.value * (_picked(self.x, after) - self.last(self.x))
        with np.errstate(invalid="ignore"):
            seen = self.last(stack.logs) - log2(_picked(stack.high, after))
        rare = _picked(stack.marks, after) == FLAWS[FEW_EVENTS]
        return rare & (seen - fall > np.maximum(_MISSED_BITS, fall))

    def _rises_again(self) -> np.ndarray:
        """On a pool a loss can dip, and then rise as the good points run out."""
        stack, ends = self.stack, self.stack.n >= self.last(self.stack.n)[:, None]
        higher = stack.reliable & ends & (stack.low > self.least(stack.high)[:, None])
        return stack.first.info.on_pool & higher.any(axis=1) & (self.exponent.value > 0)

    @cached_property
    def power_in_disguise(self) -> np.ndarray:
        """A short stretch of any power law looks exponential, so the whole span decides."""
        long = (self.law == EXPONENTIAL) & (self.span.sum(axis=1) > LEAST_CELLS)
        return long & replace(self, window=self.span).wrong_law if long.any() else long

    @cached_property
    def other(self) -> "Lines":
        """The same windows under the other law."""
        law = POWER if self.law == EXPONENTIAL else EXPONENTIAL
        return Lines(self.stack, law, self.window, self.window)

    @cached_property
    def wrong_law(self) -> np.ndarray:
        """Whether the other law fits far better, and by more than the noise could explain."""
        return self._excess > 4 * self.other.misfit

    @property
    def scatter(self) -> np.ndarray:
        """The standard deviation about the line, in bits, that more trials would not cure."""
        return np.sqrt(np.maximum(self._excess, 0.0) / np.maximum(self.size - 2, 1))

    @cached_property
    def jaggedness(self) -> np.ndarray:
        """The exponent's standard error from that scatter."""
        return self.scatter * np.sqrt(np.square(self._weights).sum(axis=1))

    @cached_property
    def _excess(self) -> np.ndarray:
        return self.misfit - 2 * self.inside(self.stack.noise).sum(axis=1)

    @cached_property
    def misfit(self) -> np.ndarray:
        """The sum of the squared distances from the line, in bits."""
        logs = self.inside(self.stack.logs)
        level = logs + self.exponent_of(logs)[:, None] * self.x
        return np.square(self.inside(level - self.mean(level)[:, None])).sum(axis=1)


def _picked(values: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return values[np.arange(len(cells)), cells]


def usable(stack: Stack, options: Options) -> np.ndarray:
    """The reliable cells that the options allow, short of a pool's floor."""
    end = stack.each(lambda series: series.floor_at) - 1 if options.n_max is None else options.n_max
    informative = stack.each(lambda series: series.info.informative) > 0
    return stack.reliable & (stack.n >= (options.n_min or 0)) & (stack.n <= end) & informative


def windows(stack: Stack, options: Options, among: np.ndarray | bool = True) -> Lines:
    """The lines through the upper half of each reliable range, and at least its last three cells.

    The half is taken in n for an exponential law and in log n for a power law. `n_min` and `n_max`
    each replace the rule for their end. Only the cells `among` some may be allowed.
    """
    law, span = options.law or stack.first.law, usable(stack, options) & among
    span &= span.sum(axis=1, keepdims=True) >= LEAST_CELLS
    if options.n_max is None:
        # Where rare runs end the reliable range, its last means lack their share of such runs.
        calm = (span & ~stack.strained).sum(axis=1, keepdims=True)
        span &= span.cumsum(axis=1) <= np.maximum(calm, LEAST_CELLS)
    whole = Lines(stack, law, span, span)
    if options.n_min is not None:
        return whole
    # Budgets are rounded to integers, so the middle of a logarithmic grid is a shade off.
    start = whole.first(whole.x) + 0.499 * (whole.last(whole.x) - whole.first(whole.x))
    last_few = span[:, ::-1].cumsum(axis=1)[:, ::-1] <= LEAST_CELLS
    return replace(whole, window=span & ((whole.x >= start[:, None]) | last_few))


class LocalSlopes(NamedTuple):
    """The exponent from each cell in `starts` to the one in `ends`."""

    starts: np.ndarray
    ends: np.ndarray
    exponent: np.ndarray
    half_width: np.ndarray


def local_slopes(series: Series, law: str, most: int | None = None) -> LocalSlopes:
    """Between neighbouring reliable cells, or over `most` longer and so less noisy steps."""
    cells = np.flatnonzero(series.reliable)
    if most is not None and len(cells) > most + 1:
        cells = cells[np.linspace(0, len(cells) - 1, most + 1).round().astype(int)]
    return LocalSlopes(cells[:-1], cells[1:], *_slopes(series, law, cells[:-1], cells[1:]))


def slopes_to_each(stack: Stack, law: str) -> tuple[np.ndarray, np.ndarray]:
    """The exponent from the previous reliable cell to each, and its half-width; or NaN."""
    rows, cells = np.nonzero(stack.reliable)
    step = np.flatnonzero(rows[1:] == rows[:-1])
    starts, ends = (rows[step], cells[step]), (rows[step], cells[step + 1])
    exponent, half = np.full((2, *stack.n.shape), np.nan)
    exponent[ends], half[ends] = _slopes(stack, law, starts, ends)
    return exponent, half


def _slopes(values: Values, law: str, starts: Any, ends: Any) -> tuple[np.ndarray, np.ndarray]:
    step = abscissa(law, values.n[ends]) - abscissa(law, values.n[starts])
    groups = np.minimum(values.groups[starts], values.groups[ends])
    with np.errstate(invalid="ignore"):  # a test error can be 0 at both
        fall = values.logs[starts] - values.logs[ends]
    return fall / step, half_width(values.shifts[ends] - values.shifts[starts], groups) / step
