"""From a tally to means, typical values, quantiles and tails, and whether each can be trusted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import bdtr, betaincinv

from analysis.options import BIN_WIDTH, EXPONENTIAL, Options
from analysis.stats.series import (
    DOMINATED,
    FEW_EVENTS,
    FEW_TRIALS,
    FLOORED,
    INFINITE,
    MEAN,
    TYPICAL,
    Series,
    Statistic,
    exp2,
    half_width,
    log2,
)
from analysis.stats.tally import HUGE, Rows, Tally, rows_by_metric
from analysis.store.curve_info import CurveInfo
from analysis.store.folder import Folder
from analysis.store.overlap import Block, Share
from analysis.store.parts import METRICS

# The effective sample sizes, (Σx)²/Σx², that a mean needs. docs/verdicts.md gives their coverage.
EXPONENTIAL_ESS, FITTED_ESS, POWER_ESS = 200, 400, 10
LEAST_POPULATIONS, POPULATION_SPREAD = 4, 0.5
LEAST_EVENTS = 10
_TINY = 5e-324


def estimate(
    folder: Folder,
    info: CurveInfo,
    shares: Sequence[Share],
    options: Options,
    *,
    metrics: Sequence[str] = METRICS,
    within: Block | None = None,
) -> list[Series]:
    """Every statistic of a curve's `metrics`, over its rows `within` a block or over all."""
    found, stored = [], rows_by_metric(folder, shares, within)
    for metric, rows in stored.items():
        if metric in metrics:
            found += statistics(info, metric, rows, options)
    if info.on_pool and "error" in stored:
        floor_at = _floor_at(info, stored["error"])
        found = [replace(series, floor_at=floor_at) for series in found]
    return found


def _floor_at(info: CurveInfo, errors: Rows) -> float:
    """The first n at which the typical error is down to the floor that the pool states."""
    floors = info.cell_fact("pool_floor", errors.n)
    if np.isnan(floors).any():  # a table's test error levels off above 0, and has no rate
        return 0
    tally = Tally(errors, info.floor)
    reached = tally.n[tally.log_sums.sum(axis=1) / tally.trials <= np.log2(floors)]
    # Random picks from a pool are as good as random picks from the distribution.
    return reached[0] if len(reached) and info.facts.active else np.inf


def statistics(info: CurveInfo, metric: str, rows: Rows, options: Options) -> list[Series]:
    """Every statistic of one metric's rows."""
    cells = _Cells(info, metric, Tally(rows, info.floor if metric == "error" else _TINY))
    if info.curve.estimator != "plain":  # a population estimates nothing but the mean
        return [cells.mean()]
    quantiles = cells.quantiles(list(dict.fromkeys([0.5, *options.quantiles])))
    tails = cells.tails(options.tails if metric == "error" else ())
    return [cells.mean(), cells.typical(), *quantiles, *tails]


class _Cells:
    def __init__(self, info: CurveInfo, metric: str, tally: Tally) -> None:
        self.info, self.metric, self.tally = info, metric, tally
        self.groups = (tally.counts > 0).sum(axis=1)
        self.others = np.maximum(tally.trials[:, None] - tally.counts, 1)
        self.flaws = {FEW_TRIALS: self.groups < 2, FLOORED: tally.floored > 0}

    def mean(self) -> Series:
        tally = self.tally
        total = tally.sums.sum(axis=1)
        scaled = np.maximum(total, 1.0)  # the largest value is 1, unless all are 0
        rest = np.maximum(scaled[:, None] - tally.sums, 2.0**-52)
        shifts = np.log2(rest / self.others * (tally.trials / scaled)[:, None])
        effective = np.where(total > 0, total**2 / np.maximum(tally.squares, 1.0), np.inf)
        value = total / tally.trials * tally.largest
        flaws = {DOMINATED: ~self._trusted(effective)}
        if self.info.on_pool:  # a test set without a mistake is a measurement, not rounding
            flaws[FLOORED] = np.zeros(len(value), dtype=bool)
        mean = self._smooth(MEAN, value, shifts, flaws)
        strained = np.logical_or.accumulate(effective < FITTED_ESS) & mean.rare_runs_matter
        return replace(mean, strained=strained)

    def _trusted(self, effective: np.ndarray) -> np.ndarray:
        info, trials = self.info, self.tally.trials
        if info.curve.estimator != "plain":
            return self._populations_agree()
        if info.law != EXPONENTIAL:
            return effective >= POWER_ESS
        # Past the first n at which rare runs take over, a sample that has none of them looks calm.
        calm = np.logical_and.accumulate(effective >= EXPONENTIAL_ESS)
        facts = info.facts
        rarest = min((p for p in (facts.p0, facts.p1, facts.erasure) if p), default=1.0)
        # A grid learner's turns calm again when its runs reach the right bin. So its curve must
        # start early enough to show the takeover: where one lost run would not outweigh the rest.
        on_grid = BIN_WIDTH in info.cells[int(self.tally.n[0])]
        if on_grid and rarest < 1 and self.tally.sums[0].sum() * self.tally.largest[0] < 1:
            calm[:] = False
        return calm & (trials * rarest >= LEAST_EVENTS)

    def _populations_agree(self) -> np.ndarray:
        """A population that is too small errs by a log-normal factor, and nearly always too low.

        The variance of its logarithm is twice the logarithm of the mean over the geometric mean.
        """
        tally = self.tally
        mean = tally.sums.sum(axis=1) / tally.trials * tally.largest
        bits = log2(mean) - tally.log_sums.sum(axis=1) / tally.trials
        variance = 2 * np.log(2) * bits * tally.trials / np.maximum(tally.trials - 1, 1)
        agree = np.logical_and.accumulate(variance <= POPULATION_SPREAD**2)
        return agree & (tally.trials >= LEAST_POPULATIONS)

    def typical(self) -> Series:
        tally = self.tally
        total = tally.log_sums.sum(axis=1)
        mean = total / tally.trials
        shifts = (total[:, None] - tally.log_sums) / self.others - mean[:, None]
        return self._smooth(TYPICAL, exp2(mean), shifts, {})

    def _smooth(
        self, statistic: Statistic, value: np.ndarray, shifts: np.ndarray, flaws: dict
    ) -> Series:
        infinite = self.tally.largest >= HUGE
        half = np.where(infinite, np.nan, half_width(shifts, self.groups))
        low, high = (exp2(log2(value) + sign * half) for sign in (-1, 1))
        flaws = {**self.flaws, INFINITE: infinite, **flaws}
        return self._series(statistic, np.where(infinite, np.inf, value), low, high, shifts, flaws)

    def quantiles(self, levels: Sequence[float]) -> list[Series]:
        """Intervals between two order statistics, which hold for any distribution."""
        trials = self.tally.trials
        level = np.array(levels)[:, None]
        place = level * (trials - 1)
        lowest = binomial_quantile(0.025, trials, level) - 1
        highest = binomial_quantile(0.975, trials, level)
        ranks = np.stack([lowest, np.floor(place), np.ceil(place), highest], axis=2)
        ranks = np.clip(ranks, 0, trials[:, None] - 1).astype(np.int64)
        low, below, above, high = np.moveaxis(self.tally.order_statistics(ranks), 2, 0)
        value = below + (above - below) * (place % 1)

        # A jackknife of the quantile itself is erratic. Woodruff's device is not: see how the share
        # of trials above it moves, and convert by the slope of the quantile function.
        spread = np.log2(np.maximum(high, _TINY)) - np.log2(np.maximum(low, _TINY))
        slope = spread * trials / np.maximum(ranks[..., 3] - ranks[..., 0], 1)
        share, without = self._shares(self.tally.exceeding(value))
        shifts = slope[..., None] * (without - share[..., None])

        low, high = np.where(lowest < 0, np.nan, low), np.where(highest >= trials, np.nan, high)
        infinite = above >= HUGE
        value, high = np.where(infinite, np.inf, value), np.where(high >= HUGE, np.inf, high)
        few = np.isnan(low) | np.isnan(high)
        return [
            self._series(
                Statistic("quantile", levels[i]),
                *(value[i], low[i], high[i], shifts[i]),
                {**self.flaws, FEW_TRIALS: few[i], INFINITE: infinite[i]},
            )
            for i in range(len(levels))
        ]

    def tails(self, limits: Sequence[float | str]) -> list[Series]:
        """P(error > ε), with Clopper and Pearson's interval."""
        n, trials = self.tally.n, self.tally.trials
        found = []
        for limit in limits:
            own = self.info.cell_fact(BIN_WIDTH, n)
            epsilon = own if limit == BIN_WIDTH else np.full(len(n), limit)
            if np.isnan(epsilon).any():  # this learner has no bins
                continue
            counts = self.tally.exceeding(epsilon[None])[0]
            events = counts.sum(axis=1)
            share, without = self._shares(counts)
            least = 0.5 / trials
            shifts = np.log2(
                np.maximum(without, least[:, None]) / np.maximum(share, least)[:, None]
            )
            low = np.where(events > 0, betaincinv(events, trials - events + 1, 0.025), 0.0)
            high = np.where(events < trials, betaincinv(events + 1, trials - events, 0.975), 1.0)
            flaws = {
                FEW_TRIALS: self.flaws[FEW_TRIALS],
                FLOORED: self.flaws[FLOORED] & (epsilon <= self.info.floor),
                FEW_EVENTS: events < LEAST_EVENTS,
            }
            found.append(self._series(Statistic("tail", limit), share, low, high, shifts, flaws))
        return found

    def _shares(self, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Counts by group as a share of the trials: of all, and without each group."""
        total = counts.sum(axis=-1)
        return total / self.tally.trials, (total[..., None] - counts) / self.others

    def _series(
        self,
        statistic: Statistic,
        value: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        shifts: np.ndarray,
        flaws: dict[str, np.ndarray],
    ) -> Series:
        tally = self.tally
        cells = tally.n, tally.trials, self.groups, value, low, high, shifts
        return Series(self.info, self.metric, statistic, *cells, flaws, np.zeros_like(value, bool))


def binomial_quantile(probability: float, trials: np.ndarray, chance: np.ndarray) -> np.ndarray:
    """The least k with P(Binomial(trials, chance) ≤ k) ≥ probability, for a 95% interval's end."""
    # It lies within 2 of the normal approximation's. scipy.stats would take a second to import.
    deviate = 1.96 if probability > 0.5 else -1.96
    guess = np.rint(trials * chance + deviate * np.sqrt(trials * chance * (1 - chance)))
    start = np.maximum(guess - 3, 0)
    tried = np.minimum(start[..., None] + np.arange(7), trials[:, None])
    return start + (bdtr(tried, trials[:, None], chance[..., None]) < probability).sum(axis=-1)
