"""The labels and the misses of trials that stop by themselves.

Everything is counted in integers, so no result depends on how the rows are split into parts.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv

from analysis.stats.series import Estimate
from analysis.stats.tally import GROUPS, clipped
from analysis.store.curve_info import CurveInfo
from analysis.store.folder import Folder
from analysis.store.overlap import Block, Share


@dataclass(frozen=True, eq=False)
class Stops:
    """The trials of one curve, which has one tolerance and one δ, under one cap."""

    info: CurveInfo
    cap: int
    counts: np.ndarray
    """The trials in each group, `trial % GROUPS`."""
    sums: np.ndarray
    """The labels that each group used."""
    stopped_at: Counter[int]
    """How many trials met the tolerance, by their number of labels."""
    misses: int
    """How many of those missed the truth."""

    @property
    def tolerance(self) -> float:
        return self.info.curve.stop.tolerance if self.info.curve.stop else math.nan

    @property
    def delta(self) -> float:
        return self.info.curve.stop.delta if self.info.curve.stop else math.nan

    @property
    def trials(self) -> int:
        return int(self.counts.sum())

    @property
    def capped(self) -> int:
        return self.trials - self.stopped_at.total()

    @property
    def used(self) -> float:
        """The mean labels used. If any trial was capped, the mean to stop is above this."""
        return float(self.sums.sum() / self.trials)

    @property
    def mean(self) -> Estimate | None:
        """The mean labels to stop. It is unknown if a trial was capped: counting that trial at
        the cap, or leaving it out, would both flatter the learner."""
        if self.capped:
            return None
        with np.errstate(invalid="ignore"):
            without = (self.sums.sum() - self.sums) / (self.trials - self.counts)
        return Estimate(self.used, without - self.used, int(np.count_nonzero(self.counts)))

    def percentile(self, percent: int) -> int | None:
        """The labels within which this share of the trials stopped; None if the cap came first."""
        left = -(-percent * self.trials // 100)
        for labels, count in sorted(self.stopped_at.items()):
            if (left := left - count) <= 0:
                return labels
        return None

    @property
    def missed(self) -> tuple[float, float, float]:
        """The share of misses among the trials that stopped, with Clopper and Pearson's 95%."""
        misses, hits = self.misses, self.stopped_at.total() - self.misses
        if not self.stopped_at:
            return math.nan, math.nan, math.nan
        low = betaincinv(misses, hits + 1, 0.025) if misses else 0.0
        high = betaincinv(misses + 1, hits, 0.975) if hits else 1.0
        return misses / (misses + hits), float(low), float(high)

    @property
    def surprise(self) -> float:
        """The chance of so many misses if their rate were δ, and no capped trial would miss."""
        if not self.misses:
            return 1.0
        return float(betainc(self.misses, self.trials - self.misses + 1, self.delta))


def count_stops(
    folder: Folder, info: CurveInfo, shares: Sequence[Share], within: Block | None = None
) -> list[Stops]:
    """One for each cap, in rising order. `within` keeps only some caps and trials."""
    totals: dict[int, np.ndarray] = {}
    stopped_at: dict[int, Counter[int]] = {}
    for share in shares:
        share = Share(share.part, tuple(clipped(share.blocks, within)))
        for block, grids in folder.read(share, ("labels", "covered", "capped")):
            groups = np.arange(block.trials.start, block.trials.stop) % GROUPS
            for cap, labels, covered, capped in zip(block.budgets, *grids.values()):
                weights = None, labels, ~(covered | capped)
                sums = np.array([np.bincount(groups, w, GROUPS) for w in weights], dtype=np.int64)
                totals[cap] = totals.get(cap, 0) + sums
                values, counts = np.unique(labels[~capped], return_counts=True)
                found = dict(zip(values.tolist(), counts.tolist()))
                stopped_at.setdefault(cap, Counter()).update(found)
    return [
        Stops(info, cap, counts, sums, stopped_at[cap], int(misses.sum()))
        for cap, (counts, sums, misses) in sorted(totals.items())
    ]


def combined(weights: Sequence[float], means: Sequence[Estimate]) -> Estimate:
    """A weighted sum of means. The same trials leave all of them, so shared luck cancels."""
    value = sum(weight * mean.value for weight, mean in zip(weights, means))
    shifts = np.sum([weight * mean.shifts for weight, mean in zip(weights, means)], axis=0)
    return Estimate(float(value), shifts, min(mean.groups for mean in means))
