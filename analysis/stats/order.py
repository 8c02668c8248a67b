"""Exact order statistics of a cell that is too large to hold, in one pass over its rows.

Trials are independent, so those seen so far say nearly where a rank of all of them will fall. Only
the values near that place are kept, about √trials of them (Munro and Paterson, "Selection and
sorting with limited storage", 1980). A guess that proves wrong is noticed, and never returned.
"""

import numpy as np

from analysis.store.digest import GROUPS, by_group

_FIRST_LOOK, _GROWTH = 2048, 4
_DEVIATIONS, _SLACK = 7.5, 20
"""By Bernstein's inequality, a rank strays further than this less than once in 10¹² times."""


class Bracket:
    """The values of one cell that may have some nearby ranks, each with its group and its count."""

    def __init__(self, ranks: np.ndarray, trials: int, *, narrows: bool = True) -> None:
        self._ranks, self._trials = ranks, trials
        self._low, self._high = -np.inf, np.inf
        self._seen, self._look_at = 0, _FIRST_LOOK if narrows else trials
        self._above = np.zeros(GROUPS, dtype=np.int64)
        self._kept: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    def add(self, values: np.ndarray, first_trial: int) -> None:
        while len(values):
            room = self._look_at - self._seen
            some, values = values[:room], values[room:]
            above = some > self._high
            self._above[(np.arange(GROUPS) + first_trial) % GROUPS] += by_group(above[None])[0]
            inside = np.flatnonzero((some >= self._low) ^ above)
            self._keep(some[inside], (inside + first_trial) % GROUPS, np.ones_like(inside))
            self._seen, first_trial = self._seen + len(some), first_trial + len(some)
            if self._seen == self._look_at < self._trials:
                self._narrow()
                self._look_at *= _GROWTH

    def _keep(self, values: np.ndarray, groups: np.ndarray, counts: np.ndarray) -> None:
        """A grid learner can give one value in most trials: count it, don't keep it."""
        for end in {self._low, self._high} if len(values) > 4 * GROUPS else ():
            if np.count_nonzero(tied := values == end) > GROUPS:
                totals = _by_group(groups[tied], counts[tied])
                self._kept.append((np.full(GROUPS, end), np.arange(GROUPS), totals))
                values, groups, counts = values[~tied], groups[~tied], counts[~tied]
        self._kept.append((values, groups, counts))

    def _narrow(self) -> None:
        seen, shares = self._seen, (self._ranks[[0, -1]] + np.array([0, 1])) / self._trials
        deviation = np.sqrt(seen * shares * (1 - shares) * (1 - seen / self._trials))
        ranks = seen * shares + np.array([-1, 1]) * (_DEVIATIONS * deviation + _SLACK)
        values, groups, counts = self._gathered()
        low, high = self._at(ranks)
        self._low, self._high = np.fmax(low, self._low), np.fmin(high, self._high)
        above = values > self._high
        self._above += _by_group(groups[above], counts[above])
        inside, self._kept = (values >= self._low) ^ above, []
        self._keep(values[inside], groups[inside], counts[inside])

    def _gathered(self) -> tuple[np.ndarray, ...]:
        return tuple(map(np.concatenate, zip(*self._kept)))

    def _at(self, ranks: np.ndarray) -> np.ndarray:
        """The values with these ranks among those seen; NaN for one that was not kept."""
        values, _, counts = self._gathered()
        order, below = values.argsort(), self._seen - self._above.sum() - counts.sum()
        ends = np.concatenate([[below], counts[order]]).cumsum()
        ordered = np.concatenate([[np.nan], values[order], [np.nan]])
        return ordered[np.searchsorted(ends, ranks, side="right")]

    def found(self) -> np.ndarray:
        """The values at its ranks. One is NaN if the guess was wrong."""
        return self._at(self._ranks)

    def exceeding(self, limit: float) -> np.ndarray:
        """By group, how many values lie above a limit that is among those found."""
        values, groups, counts = self._gathered()
        above = values > limit
        return self._above + _by_group(groups[above], counts[above])


def _by_group(groups: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.bincount(groups, counts, GROUPS).astype(np.int64)
