"""Points that cannot be tested: where to try instead, and when nothing is left to try."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from algorithms.live.positions import Integers, Positions
from algorithms.live.prior import Prior

_BETWEEN_SKIPS = 0.1
"""The assumed chance that a point between two skipped ones can be tested."""
_PROBES = 16
"""A skipped stretch of reals is given up once no gap in it is wider than 1/16 of it."""


class Stretch(NamedTuple):
    """Skipped points with nothing left to try among them, and their neighbours on the line."""

    low: float
    high: float
    points: tuple[float, ...]


class Skips:
    """Untestable points come in runs, as the commits of a broken build do. So the nearer a point
    is to a skipped one, the less likely it is to give a label."""

    def __init__(
        self,
        positions: Positions,
        prior: Prior,
        cuts: Iterable[float],
        skipped: set[float],
        tolerance: float,
    ) -> None:
        self._positions, self._prior, self._skipped = positions, prior, skipped
        self._open: list[tuple[float, float]] = []
        """The gaps beside skipped points that have room for another try."""
        self.stretches: list[Stretch] = []
        marks = sorted({-math.inf, *cuts, *skipped, math.inf}) if skipped else []
        runs = itertools.groupby(range(len(marks)), lambda index: marks[index] in skipped)
        for run in (list(run) for is_skipped, run in runs if is_skipped):
            points = marks[run[0] - 1 : run[-1] + 2]
            if isinstance(positions, Integers):
                self._add_integers(points)
            else:
                self._add_reals(points, positions.point(tolerance))

    def _add_integers(self, points: list[float]) -> None:
        self._open += [gap for gap in itertools.pairwise(points) if 1 < gap[1] - gap[0] < math.inf]
        for _, run in itertools.groupby(enumerate(points[1:-1]), lambda pair: pair[1] - pair[0]):
            adjacent = tuple(point for _, point in run)
            self.stretches.append(Stretch(adjacent[0] - 1, adjacent[-1] + 1, adjacent))

    def _add_reals(self, points: list[float], tolerance: float) -> None:
        finest = max(tolerance / 4, (points[-2] - points[1]) / _PROBES)
        gaps = [
            (low, high)
            for low, high in itertools.pairwise(points)
            if high - low > finest
            and low < 0.5 * low + 0.5 * high < high
            and self._prior.masses(np.array([low, high])).any()
        ]
        self._open += gaps
        if not gaps:
            self.stretches.append(Stretch(points[0], points[-1], tuple(points[1:-1])))

    def chance(self, point: float) -> float:
        """The assumed chance that a label can be had at this point."""
        if point in self._skipped or any(low < point < high for low, high, _ in self.stretches):
            return 0.0
        for low, high in self._open:
            if low < point < high:
                if low in self._skipped and high in self._skipped:
                    return _BETWEEN_SKIPS
                distance = point - low if low in self._skipped else high - point
                return math.sqrt(distance / (high - low))
        return 1.0

    def tries(self) -> list[float]:
        """The middle of each gap beside a skipped point: a bisection for the end of the run."""
        return [self._positions.points_near(0.5 * low + 0.5 * high)[0] for low, high in self._open]
