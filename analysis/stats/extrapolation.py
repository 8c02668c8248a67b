"""Continue a curve past its last n, if its first part predicts its last.

The interval allows for the luck of the trials, for scatter about the line, and for the slope to go
on drifting as fast as it did within the measured range.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from analysis.options import EXPONENTIAL, Options
from analysis.stats.fitting import Lines, abscissa, windows
from analysis.stats.series import Estimate, Series, Stack, log2

MOST_DRIFT = 0.25
"""The largest share by which the first part's slope may miss the last's, beyond luck."""
MOST_LABELS = 1e18

Form = Callable[[np.ndarray], np.ndarray]


class Reach(NamedTuple):
    """The n at which a curve gets to a goal, with its interval. Infinite if it never does."""

    labels: float
    low: float
    high: float


class Trend(NamedTuple):
    """The line through the end of a curve, and the one that its first part alone would get.

    Both are of a stack that holds only this curve.
    """

    line: Lines
    earlier: Lines

    @classmethod
    def of(cls, series: Series, options: Options) -> "Trend | None":
        """None with too few reliable n."""
        line = windows(Stack.of([series]), options)
        if not line.exists.item():
            return None
        start = line.first(line.stack.n).item()
        earlier = windows(line.stack, replace(options, n_min=None, n_max=start))
        return cls(line, earlier if earlier.exists.item() else line.halves[0])

    @property
    def n(self) -> np.ndarray:
        """The budgets of the line's window."""
        return self.line.stack.n[self.line.window]

    @property
    def exponent(self) -> Estimate:
        return self.line.exponent[0]

    @property
    def drift(self) -> Estimate:
        return self.exponent.minus(self.earlier.exponent[0])

    @property
    def holds(self) -> bool:
        """Whether the first part predicts the last."""
        low, high = self.drift.interval
        return self.line.holds.item() and max(low, -high) <= MOST_DRIFT * self.exponent.value

    def reach(self, goal: float, form: Form | None = None) -> Reach:
        """When log₂ of the value gets to `goal`. `form` is the curve's shape, if that is proved."""
        line, stack, last = self.line, self.line.stack, self.n[-1]
        slope, (slow, fast) = self.exponent.value, self.exponent.interval
        scatter = 2 * line.scatter.item()
        bits = log2(np.concatenate([*map(line.last, (stack.value, stack.low, stack.high))])) - goal
        bits += np.array([0.0, -scatter, scatter])
        if form:
            # Its slope changes with n, so find the average one from here to the goal.
            for _ in range(4):
                ends = np.array([last, last + max(bits[0] / max(slope, 1e-9), 1)])
                slope = float(-np.diff(form(ends)).item() / np.ptp(ends))
            margin = (fast - slow) / 2
            slopes = slope, max(fast, slope + margin / 2), min(slow, slope - margin / 2)
            return Reach(*map(self._labels, bits, slopes))
        # Drift is counted in log n under either law, from the middle of one window to the next's.
        earlier, here = (one.mean(np.log2(stack.n)).item() for one in (self.earlier, line))
        labels = self._labels(bits[0], slope)
        halfway = np.log2(min(labels, MOST_LABELS) * last) / 2
        drifted = self.drift.value * (halfway - here) / (here - earlier)
        margin = np.hypot(drifted, 2 * line.jaggedness.item())
        return Reach(*map(self._labels, bits, (slope, fast + margin, slow - margin)))

    def _labels(self, bits: float, slope: float) -> float:
        if not slope > 0:
            return np.inf
        law = self.line.law
        place = float(abscissa(law, self.n[-1]) + max(bits, 0.0) / slope)
        return place if law == EXPONENTIAL else 2 ** min(place, 1000)
