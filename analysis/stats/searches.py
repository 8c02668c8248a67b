"""The labels and the misses of trials that stop by themselves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc

from analysis.stats.binomial import clopper_pearson
from analysis.stats.series import Estimate
from analysis.stats.tally import Sample
from analysis.store import digest
from analysis.store.curve_info import CurveInfo


@dataclass(frozen=True, eq=False)
class Stops:
    """The trials of one curve, which has one tolerance and one δ, under one cap."""

    info: CurveInfo
    cap: int
    counts: np.ndarray
    """The trials in each group, `trial % GROUPS`."""
    sums: np.ndarray
    """The labels that each group used."""
    capped: int
    misses: int
    """How many of the trials that stopped missed the truth."""
    slow: int | None
    """The labels within which 95% of the trials stopped; None if the cap came first."""

    @property
    def tolerance(self) -> float:
        return self.info.curve.stop.tolerance if self.info.curve.stop else math.nan

    @property
    def delta(self) -> float:
        return self.info.curve.stop.delta if self.info.curve.stop else math.nan

    @cached_property
    def trials(self) -> int:
        return int(self.counts.sum())

    @property
    def stopped(self) -> int:
        return self.trials - self.capped

    @property
    def used(self) -> float:
        """The mean labels used. If any trial was capped, the mean to stop is above this."""
        return float(self.sums.sum() / self.trials)

    @cached_property
    def mean(self) -> Estimate | None:
        """The mean labels to stop. It is unknown if a trial was capped: counting that trial at
        the cap, or leaving it out, would both flatter the learner."""
        if self.capped:
            return None
        with np.errstate(invalid="ignore"):
            without = (self.sums.sum() - self.sums) / (self.trials - self.counts)
        return Estimate(self.used, without - self.used, int(np.count_nonzero(self.counts)))

    @cached_property
    def missed(self) -> tuple[float, float, float]:
        """The share of misses among the trials that stopped, with its 95% interval."""
        if not self.stopped:
            return math.nan, math.nan, math.nan
        low, high = clopper_pearson(np.array(self.misses), np.array(self.stopped))
        return self.misses / self.stopped, float(low), float(high)

    @property
    def surprise(self) -> float:
        """The chance of so many misses if their rate were δ, and no capped trial would miss."""
        if not self.misses:
            return 1.0
        return float(betainc(self.misses, self.trials - self.misses + 1, self.delta))


def count_stops(sample: Sample, *, percentile: bool = True) -> list[tuple[int, Stops]]:
    """One for each source and cap. Without the `percentile`, digests are all that it reads."""
    rank = -(-95 * sample.trials // 100) - 1
    tally = sample.tally([rank[:, None]]) if percentile else None
    digests = tally.digests if tally else sample.digests()
    sums, found = digest.sums(digests).astype(np.int64), []
    cells = {(t.source, t.metric): range(t.cells.start, t.cells.stop) for t in sample.tracks}
    for source, info in {track.source: track.info for track in sample.tracks}.items():
        for cell, *counted in zip(*(cells[source, name] for name in digest.SEARCH_COUNTS)):
            capped, misses = sums[counted].sum(axis=1).tolist()
            # A capped trial has the most labels, so it lies above every trial that stopped.
            known = rank[cell] < sample.trials[cell] - capped
            slow = int(tally.orders[0].values[cell, 0]) if tally and known else None
            groups = digests["counts"][cell].copy(), sums[cell]
            found.append((source, Stops(info, int(sample.n[cell]), *groups, capped, misses, slow)))
    return found


def combined(weights: Sequence[float], means: Sequence[Estimate]) -> Estimate:
    """A weighted sum of means. The same trials leave all of them, so shared luck cancels."""
    value = sum(weight * mean.value for weight, mean in zip(weights, means))
    shifts = np.sum([weight * mean.shifts for weight, mean in zip(weights, means)], axis=0)
    return Estimate(float(value), shifts, min(mean.groups for mean in means))
