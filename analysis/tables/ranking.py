"""Which learner of a setting has the smallest loss at each n, and on a pool over all of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
import polars as pl

from analysis.options import EXPONENTIAL, Options
from analysis.stats.series import (
    FAILED,
    FEW_TRIALS,
    FLAWS,
    GRAVEST,
    LEAST_TRIALS,
    MEAN,
    TYPICAL,
    Series,
    Values,
    exp2,
    half_width,
    log2,
)
from analysis.tables.study import Study
from analysis.tables.summary import frame
from analysis.theory.verdicts import Judgement

ROUNDING_BITS = 1e-4
"""Two learners that ask the same points differ by less than this, in log₂ of their values."""
_AREA = 0
"""Stands for the n of an area."""
_NAMES = dict.fromkeys(("curve", "setting", "learner", "metric", "statistic", "title"), pl.String)


def ranking(study: Study) -> pl.DataFrame:
    """A row for each setting, n and learner, best first, by the statistic that is judged there.

    Each is compared with the first of the rank above it, trial by trial, and shares that rank
    unless the 95% interval of their ratio lies above 1. `ratio` is to the best. An unreliable value
    or a failed curve has no rank. On a pool, rows with no n rank the areas under the curves.
    `shown` marks the rows that answer for their setting: its areas, or else the largest n at which
    the most learners are ranked.
    """
    listed = {judgement.series.info for judgement in study.headlines}
    settings = defaultdict(list)
    for judgement in study.findings:
        if (info := judgement.series.info) in listed:
            settings[info.name.setting, info.curve.estimator].append(judgement)
    contests = [_contestants(judgements) for judgements in settings.values()]
    series = [one for contest in contests for one in contest]
    if not series:
        return frame([], {**_NAMES, "n": pl.Int64, "rank": pl.Int64, "shown": pl.Boolean})

    owner = np.repeat(np.arange(len(series)), [len(one.n) for one in series])
    setting = np.repeat(np.arange(len(contests)), list(map(len, contests)))[owner]
    cells = Values.joined(series)
    marks = cells.marks | FLAWS[FAILED] * np.array([bool(one.failed) for one in series])[owner]
    order = np.lexsort((cells.value, marks > 0, cells.n, setting))
    cells = Values(*replace(cells, marks=marks).arrays(order))
    table = frame(map(_names, series), _NAMES)[owner[order]]
    table = table.with_columns(_standings(cells, setting[order]), contest=setting[order])

    ranked = pl.col("rank").count().over("contest", "n")
    merit = [(pl.col("n") == _AREA) & (pl.col("ranked") > 0), "ranked", "n"]
    return (
        table.with_columns(ranked=ranked)
        .with_columns(shown=pl.col("n") == pl.col("n").sort_by(merit).last().over("contest"))
        .with_columns(pl.col("n").replace(_AREA, None))
        .drop("contest", "ranked")
    )


def _names(series: Series) -> dict[str, str]:
    info, area = series.info, "area under the " * int(series.n[0] == _AREA)
    measured = series.metric, series.statistic.name, area + series.title
    return dict(zip(_NAMES, (info.curve.id, info.name.setting, info.name.learner, *measured)))


def _contestants(setting: Sequence[Judgement]) -> list[Series]:
    """Each learner's series of the statistic that the setting's verdicts are about."""
    every, info = [judgement.series for judgement in setting], setting[0].series.info
    exponential = any(one.statistic == TYPICAL and one.law == EXPONENTIAL for one in every)
    if exponential or (info.facts.worst_case and info.facts.kappa == 1):
        wanted = "error", TYPICAL.name  # rare runs set the mean
    elif info.facts.rates:
        wanted = info.facts.rates[0]["metric"], info.facts.rates[0]["statistic"]
    else:
        wanted = "excess_risk" if info.facts.kappa > 1 and not info.on_pool else "error", MEAN.name

    def having(wanted: tuple[str, str]) -> list[Series]:
        return [one for one in every if (one.metric, one.statistic.name) == wanted]

    means = having(("error", MEAN.name))
    areas = _areas(means, setting[0].options) if info.on_pool else []
    return [*areas, *(having(wanted) or means)]


def _areas(means: Sequence[Series], options: Options) -> list[Series]:
    """As series of one cell, over the n that all learners have.

    Every learner ends with the same model once the pool runs out, so the last n cannot rank them.
    """
    whole = [one for one in means if not one.failed]
    n = reduce(np.intersect1d, (one.n for one in whole), means[0].n if not whole else whole[0].n)
    n = n[(n >= (options.n_min or 0)) & (n <= (options.n_max or np.inf))]
    if len(n) < 2:
        return []
    return [_area(one.at(n) if not one.failed else one) for one in means]


def _area(mean: Series) -> Series:
    gaps, trials, groups = np.diff(mean.n), mean.trials.min(), mean.groups.min()
    weights = np.r_[gaps, 0] + np.r_[0, gaps] if len(gaps) else np.ones(1)
    value, moves = (np.average(y, axis=0, weights=weights) for y in (mean.value, mean.moves))
    half, shifts = half_width(moves, groups), log2(np.maximum(1 + moves / (value or 1), 2.0**-52))
    marks = FLAWS[FEW_TRIALS] * (trials < LEAST_TRIALS)
    cell = _AREA, trials, groups, value, value - half, value + half, shifts, marks, False
    return mean.holding([np.array([number]) for number in cell])


def _standings(cells: Values, setting: np.ndarray) -> pl.DataFrame:
    """For cells in the order of their setting, their n, their having a flaw, and their value."""
    index = np.arange(len(setting))
    starts = np.r_[True, (np.diff(setting) != 0) | (np.diff(cells.n) != 0)]
    best = np.maximum.accumulate(np.where(starts, index, 0))
    place, leader = np.where(cells.reliable, index - best, -1), best.copy()
    for turn in range(1, place.max() + 1):
        at = np.flatnonzero(place == turn)
        behind = _ratios(cells, at, leader[at - 1])[1] > 2**ROUNDING_BITS
        leader[at] = np.where(behind, at, leader[at - 1])
    ratios, rivals = np.full((3, len(index)), np.nan), np.flatnonzero(place > 0)
    ratios[:, rivals] = _ratios(cells, rivals, best[rivals])
    columns = {
        **{"n": cells.n, "value": cells.value, "ci_low": cells.low, "ci_high": cells.high},
        "flaw": pl.Series(GRAVEST)[cells.marks],
        "rank": np.where(cells.reliable, leader - best + 1, np.nan),
        **dict(zip(("ratio", "ratio_ci_low", "ratio_ci_high"), ratios)),
    }
    return pl.DataFrame(columns, nan_to_null=True).cast({"rank": pl.Int64})


def _ratios(cells: Values, ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """With their intervals. Leaving the same trials out of both cancels the luck they share."""
    groups = np.minimum(cells.groups[ones], cells.groups[others])
    half = half_width(cells.shifts[ones] - cells.shifts[others], groups)
    with np.errstate(invalid="ignore"):  # a test error can be 0 for both
        return exp2(cells.logs[ones] - cells.logs[others] + half * np.array([[0], [-1], [1]]))
