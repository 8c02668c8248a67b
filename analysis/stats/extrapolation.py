"""Continue a curve past its last n, if its first part predicts its last.

The interval allows for the luck of the trials, for scatter about the line, and for the slope to go
on drifting as fast as it did within the measured range.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from analysis.options import EXPONENTIAL, Options
from analysis.stats.fitting import Fit, abscissa, window
from analysis.stats.series import Series, log2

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
    """The line through the end of a curve, and the one that its first part alone would get."""

    line: Fit
    earlier: Fit

    @classmethod
    def of(cls, series: Series, options: Options) -> "Trend | None":
        """None with too few reliable n."""
        if not (line := window(series, options)):
            return None
        first_part = replace(options, n_min=None, n_max=int(line.n[0]))
        return cls(line, window(series, first_part) or line.halves[0])

    @property
    def drift(self) -> float:
        return abs(self.line.exponent.value - self.earlier.exponent.value)

    @property
    def holds(self) -> bool:
        """Whether the first part predicts the last."""
        low, high = self.line.exponent.minus(self.earlier.exponent).interval
        return self.line.holds and max(low, -high) <= MOST_DRIFT * self.line.exponent.value

    def reach(self, goal: float, form: Form | None = None) -> Reach:
        """When log₂ of the value gets to `goal`. `form` is the curve's shape, if that is proved."""
        line, last = self.line, self.line.cells[-1]
        slope, (slow, fast) = line.exponent.value, line.exponent.interval
        series, scatter = line.series, 2 * line.scatter
        bits = log2(np.array([series.value[last], series.low[last], series.high[last]])) - goal
        bits += np.array([0.0, -scatter, scatter])
        if form:
            # Its slope changes with n, so find the average one from here to the goal.
            for _ in range(4):
                ends = np.array([line.n[-1], line.n[-1] + max(bits[0] / max(slope, 1e-9), 1)])
                slope = float(-np.diff(form(ends))[0] / np.ptp(ends))
            margin = (fast - slow) / 2
            slopes = slope, max(fast, slope + margin / 2), min(slow, slope - margin / 2)
            return Reach(*map(self._labels, bits, slopes))
        # Drift is counted in log n under either law, from the middle of one window to the next's.
        earlier, here = (float(np.log2(fit.n).mean()) for fit in (self.earlier, line))
        labels = self._labels(bits[0], slope)
        halfway = np.log2(min(labels, MOST_LABELS) * line.n[-1]) / 2
        margin = np.hypot(self.drift * (halfway - here) / (here - earlier), 2 * line.jaggedness)
        return Reach(*map(self._labels, bits, (slope, fast + margin, slow - margin)))

    def _labels(self, bits: float, slope: float) -> float:
        if not slope > 0:
            return np.inf
        law = self.line.law
        place = float(abscissa(law, self.line.n[-1]) + max(bits, 0.0) / slope)
        return place if law == EXPONENTIAL else 2 ** min(place, 1000)
