"""From a sample to means, typical values, quantiles and tails, and whether each can be trusted."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtrit

from analysis.options import BIN_WIDTH, EXPONENTIAL
from analysis.stats.binomial import clopper_pearson
from analysis.stats.series import (
    DOMINATED,
    FEW_EVENTS,
    FEW_TRIALS,
    FLAWS,
    FLOORED,
    INFINITE,
    LEAST_TRIALS,
    Values,
    exp2,
    half_width,
    log2,
)
from analysis.stats.tally import Order, Sample
from analysis.store import digest
from analysis.store.curve_info import CurveInfo
from analysis.store.digest import HUGE, TINY

EXPONENTIAL_ESS, POWER_ESS = 200, 10
"""The effective sample size, (Σx)²/Σx², from which a mean's interval covers as it should under each
law, also on the worst member of a class. benchmarks/analysis_coverage.py measures that."""
FITTED_ESS, FITTED_SHARE = 400, 0.4
"""An exponential mean is `strained` if its effective size is below this number and this share of
its trials. Fits that went down to 200 of 1,500 covered only 90%."""
LEAST_POPULATIONS, POPULATION_SPREAD = 4, 0.5
"""Resampling needs so many populations, whose natural logarithms deviate by at most so much."""
LEAST_EVENTS = 10
NEGLIGIBLE = 2.0**-20
"""Floored trials do not matter to a mean or a quantile of which the floor is at most this share."""
_LEAST_SPREADING, _SPREADING_SHARE = 8, 1 / 8
"""A measure's interval is trusted if so many trials, in effect, make up its variance. From
`LEAST_TRIALS` on, this share of them is enough: a third is usual for normal values."""


class Estimators:
    """The statistics of all of a sample's cells at once."""

    def __init__(self, sample: Sample, digests: np.ndarray) -> None:
        self.sample, self.digests, self.trials = sample, digests, sample.trials
        self.infos = [track.info for track in sample.tracks]
        self.groups = np.count_nonzero(digests["counts"], axis=1)
        self.others = np.maximum(self.trials[:, None] - digests["counts"], 1)
        self.floored = digests["floored"] > 0
        self.floor = sample.each([info.floor for info in self.infos])

    @cached_property
    def log_sums(self) -> np.ndarray:
        return digest.log_sums(self.digests)

    def mean(self) -> Values:
        sample, (sums, squares) = self.sample, digest.scaled_sums(self.digests)
        total = sums.sum(axis=1)
        scaled = np.maximum(total, 1.0)  # the largest value is 1, unless all are 0
        rest = np.maximum(scaled[:, None] - sums, 2.0**-52)
        shifts = np.log2(rest / self.others * (self.trials / scaled)[:, None])
        effective = np.where(total > 0, total**2 / np.maximum(squares, 1.0), np.inf)
        value = total / self.trials * self.digests["largest"]

        plain = sample.each([info.plain for info in self.infos])
        rare = plain & sample.each([info.law == EXPONENTIAL for info in self.infos])
        short = effective < sample.each([needed_ess(info) for info in self.infos])
        trusted = np.select(
            [rare, plain], [self._calm(short, value), ~short], self._populations_agree(value)
        )
        # Where most trials count, none dominates: there are just not enough of them.
        few = plain & short & ((self.trials < LEAST_TRIALS) | (2 * effective >= self.trials))
        # A test set without a mistake is a measurement, not rounding.
        measured = sample.each([info.on_pool for info in self.infos])
        flaws = {
            FEW_TRIALS: few | (self.groups < 2),
            FLOORED: self.floored & ~measured & (self.floor > NEGLIGIBLE * value),
            DOMINATED: ~trusted,
        }
        strained = sample.since(effective < np.minimum(FITTED_ESS, FITTED_SHARE * self.trials))
        return self._smooth(value, shifts, flaws, rare & strained)

    def _calm(self, short: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """Whether rare runs have not yet taken over a mean that falls exponentially."""
        sample = self.sample
        noises = [(info.facts.p0, info.facts.p1, info.facts.erasure) for info in self.infos]
        rarest = sample.each([min(filter(None, noise), default=1.0) for noise in noises])
        # Past the first n at which they do, a sample that has none of them looks calm. A grid
        # learner's also turns calm when its runs reach the right bin. So its curve must start early
        # enough to show the takeover: where one lost run would not outweigh the rest.
        on_grid = sample.each([info.has_bins for info in self.infos])
        late = on_grid & (rarest < 1) & ((mean * self.trials)[sample.first] < 1)
        return ~sample.since(short) & ~late & (self.trials * rarest >= LEAST_EVENTS)

    def _populations_agree(self, mean: np.ndarray) -> np.ndarray:
        """A population that is too small errs by a log-normal factor, and nearly always too low.

        The variance of its logarithm is twice the logarithm of the mean over the geometric mean.
        """
        bits = log2(mean) - self.log_sums.sum(axis=1) / self.trials
        variance = 2 * np.log(2) * bits * self.trials / np.maximum(self.trials - 1, 1)
        agree = ~self.sample.since(variance > POPULATION_SPREAD**2)
        return agree & (self.trials >= LEAST_POPULATIONS)

    def typical(self) -> Values:
        total = self.log_sums.sum(axis=1)
        mean = total / self.trials
        shifts = (total[:, None] - self.log_sums) / self.others - mean[:, None]
        flaws = {FEW_TRIALS: self.groups < 2, FLOORED: self.floored}
        return self._smooth(exp2(mean), shifts, flaws)

    def _smooth(
        self, value: np.ndarray, shifts: np.ndarray, flaws: Mapping, strained: Any = False
    ) -> Values:
        infinite = self.digests["largest"] >= HUGE
        half = np.where(infinite, np.nan, half_width(shifts, self.groups))
        low, high = (exp2(log2(value) + sign * half) for sign in (-1, 1))
        value = np.where(infinite, np.inf, value)
        return self._values(value, low, high, shifts, {**flaws, INFINITE: infinite}, strained)

    def signed_mean(self) -> Values:
        """The mean of a measure, with Student's interval."""
        digests, trials = self.digests, self.trials
        sums, unit = digest.scaled_sums(digests)[0], np.maximum(digest.magnitude(digests), TINY)
        total = sums.sum(axis=1)
        value = np.clip(total / trials * unit, digests["smallest"], digests["largest"])
        moves = ((total[:, None] - sums) / self.others - (total / trials)[:, None]) * unit[:, None]
        spread = self.sample.spread(value, unit)
        varies, (squares, fourths) = spread["largest"] > 0, digest.scaled_sums(spread)
        freedom = np.where(trials > 1, trials - 1, np.nan)
        variance = digest.sums(spread).sum(axis=1) / trials / freedom
        half = stdtrit(freedom, 0.975) * np.sqrt(variance) * unit
        share = np.where(trials < LEAST_TRIALS, np.inf, _SPREADING_SHARE * trials)
        least = np.minimum(_LEAST_SPREADING, share)
        dominated = varies & (squares.sum(axis=1) ** 2 < least * fourths)
        few = (trials < 2) | (dominated & (trials < LEAST_TRIALS))
        flaws = {FEW_TRIALS: few, DOMINATED: dominated}
        return self._values(value, value - half, value + half, moves * varies[:, None], flaws)

    def quantile(self, level: float, ranks: np.ndarray, order: Order, signed: bool) -> Values:
        """`ranks` are those of `quantile_ranks`, and `order` has the values there."""
        trials, (low, below, above, high) = (
            self.trials,
            order.values.clip(-HUGE if signed else 0.0, HUGE).T + 0.0,
        )
        value = below + (above - below) * (level * (trials - 1) % 1)

        # A jackknife of the quantile itself is erratic. Woodruff's device is not: see how the share
        # of trials above it moves, and convert by the slope of the quantile function.
        spread = high - low if signed else np.log2(high.clip(TINY)) - np.log2(low.clip(TINY))
        steps = np.minimum(ranks[:, 3], trials - 1) - np.maximum(ranks[:, 0], 0)
        share, without = self._shares(order.exceeding(value))
        shifts = (spread * trials / np.maximum(steps, 1))[:, None] * (without - share[:, None])

        flaws = {
            FEW_TRIALS: (ranks[:, 0] < 0) | (ranks[:, 3] >= trials),
            FLOORED: self.floored & (self.floor > NEGLIGIBLE * low),
            INFINITE: above >= HUGE,
        }
        low = np.where(ranks[:, 0] < 0, np.nan, low)
        high = np.select([ranks[:, 3] >= trials, high >= HUGE], [np.nan, np.inf], high)
        return self._values(np.where(above >= HUGE, np.inf, value), low, high, shifts, flaws)

    def tail(self, limits: np.ndarray, exceeding: np.ndarray) -> Values:
        """P(error > ε), from the counts by group above each cell's ε."""
        events, (share, without) = exceeding.sum(axis=1), self._shares(exceeding)
        least = 0.5 / self.trials
        shifts = np.log2(np.maximum(without, least[:, None]) / np.maximum(share, least)[:, None])
        flaws = {
            FEW_TRIALS: self.groups < 2,
            FLOORED: self.floored & (limits <= self.floor),
            FEW_EVENTS: events < LEAST_EVENTS,
        }
        return self._values(share, *clopper_pearson(events, self.trials), shifts, flaws)

    def _shares(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Counts by group as a share of the trials: of all, and without each group."""
        total = counts.sum(axis=1)
        return total / self.trials, (total[:, None] - counts) / self.others

    def _values(
        self,
        value: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        shifts: np.ndarray,
        flaws: Mapping[str, np.ndarray],
        strained: Any = False,
    ) -> Values:
        marks = np.sum([FLAWS[flaw] * where for flaw, where in flaws.items()], axis=0)
        strained = np.full(marks.shape, strained)
        cells = self.sample.n, self.trials, self.groups
        return Values(*cells, value, low, high, shifts, marks, strained)

    def floors_at(self) -> Sequence[float]:
        """For each track, the first n at which the typical error is down to its pool's floor."""
        sample, found = self.sample, {}
        for source, info, metric, cells in sample.tracks:
            if info.on_pool and metric == "error":
                n, floors = sample.n[cells], info.cell_fact("pool_floor", sample.n[cells])
                reached = n[self.log_sums[cells].sum(axis=1) / self.trials[cells] <= log2(floors)]
                if np.isnan(floors).any():  # a table's test error levels off above 0: no rate
                    found[source] = 0
                elif len(reached) and info.facts.active:  # random picks don't use a pool up
                    found[source] = reached[0]
        return [found.get(track.source, np.inf) for track in sample.tracks]


def needed_ess(info: CurveInfo) -> int:
    """The effective sample size from which a plain mean of this curve can be trusted."""
    return EXPONENTIAL_ESS if info.law == EXPONENTIAL else POWER_ESS


def tail_limits(sample: Sample, limit: float | str) -> np.ndarray:
    """Each cell's ε. It is NaN where that is the width of bins, and the learner has none."""
    if limit != BIN_WIDTH:
        return np.full(len(sample.n), limit)
    widths = [track.info.cell_fact(BIN_WIDTH, sample.n[track.cells]) for track in sample.tracks]
    return np.concatenate(widths)
