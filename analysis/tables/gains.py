"""What active learning gains on a pool or a table, where no theorem gives a bound."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
import polars as pl

from analysis.errors import AnalysisError
from analysis.stats import gain
from analysis.stats.gain import Interval
from analysis.stats.series import LEAST_TRIALS, MEAN, Series
from analysis.store.curve_info import WORST
from analysis.store.overlap import Block
from analysis.store.results import Outs, Results
from analysis.tables.study import Study, study
from analysis.tables.summary import CURVE, frame
from analysis.theory.verdicts import UNDECIDED

BASELINE = "passive"
GAINS, NOTHING, LOSES = "gains", "gains nothing", "worse than passive"
CROSS, TRIVIAL = "curves cross", "no better than the largest class"
LOWER, HIGHER = "lower than passive", "higher than passive"

_DIRECTIONS = {
    **dict.fromkeys(("error", "regret", "log_loss"), -1),
    **dict.fromkeys(("balanced_accuracy", "macro_f1", "auc"), 1),
}
_QUANTITIES = ("area", "area_difference", "labels_saved")
_ENDS = ("", "_ci_low", "_ci_high")
_SCHEMA = {
    **CURVE,
    "metric": pl.String,
    **dict.fromkeys(("n_min", "n_max", "trials"), pl.Int64),
    **{name + end: pl.Float64 for name in _QUANTITIES for end in _ENDS},
    **dict.fromkeys(("baseline_curve", "verdict"), pl.String),
    **dict.fromkeys(("whole_pool_error", "crosses_at", "largest_class_error"), pl.Float64),
    "beats_largest_class": pl.Boolean,
}


def direction(metric: str) -> int:
    """1 if larger values are better, −1 if smaller ones are, and 0 for a user's own metric."""
    return _DIRECTIONS.get(metric.partition("@")[0], 0)


@dataclass(frozen=True, eq=False)
class Gain:
    """One mean learning curve. With a baseline, both keep the n and trials that they share."""

    series: Series
    baseline: Series | None = None

    @cached_property
    def area(self) -> Interval:
        return gain.area(self.series)

    @cached_property
    def area_difference(self) -> Interval | None:
        return gain.area(self.series, less=self.baseline) if self.baseline else None

    @cached_property
    def decidable(self) -> bool:
        return self.series.trials.min() >= LEAST_TRIALS and not np.isnan(self.area).any()

    @cached_property
    def lead(self) -> int:
        """By area: 1 if it is measurably better than its baseline, −1 if worse, and else 0.

        On a user's own metric, lower counts as better.
        """
        sign = self.area_difference.sign if self.area_difference and self.decidable else 0
        return sign * (direction(self.series.metric) or -1)

    @cached_property
    def crosses_at(self) -> float | None:
        return (
            gain.crossing(self.series, self.baseline) if self.baseline and self.decidable else None
        )

    @cached_property
    def beats_largest_class(self) -> bool | None:
        """None where that cannot be told."""
        series, level = self.series, largest_class_error(self.series)[-1]
        if np.isnan(level) or not self.decidable:
            return None
        # A split by class rounds the test set's shares, by up to one row.
        rounding = 1 / series.info.cells[series.n[-1]].get("test_size", np.inf)
        return gain.gets_below(series, level - rounding)

    @cached_property
    def verdict(self) -> str | None:
        if self.baseline is None:
            return None
        if not self.decidable:
            return UNDECIDED
        if self.crosses_at is not None:
            return CROSS
        if not direction(self.series.metric):
            return {1: LOWER, 0: NOTHING, -1: HIGHER}[self.lead]
        gained = TRIVIAL if self.beats_largest_class is False else GAINS
        return {1: gained, 0: NOTHING, -1: LOSES}[self.lead]

    @cached_property
    def labels_saved(self) -> Interval | None:
        """Only where it is stable, and agrees with the verdict."""
        better = direction(self.series.metric)
        saved = self.baseline and better and gain.labels_saved(self.series, self.baseline, better)
        agreeing = {GAINS: 1, LOSES: -1}.get(self.verdict or "", 0)
        return saved if saved and saved.sign == agreeing else None


def gains(out: Outs, **options: Any) -> pl.DataFrame:
    """The area under each learning curve on a pool or table, and what it gains over `passive`.

    Args:
        out: a results folder or its URI, or a list of them.
        options: as for `summarize`. `n_min` and `n_max` limit the range of n.

    Returns:
        The rows of gains.csv: one for each curve and metric. A learner is compared only with
        `passive` on the same models. docs/tables.md defines the columns.

    >>> gains(on_a_pool).select("algorithm", "verdict").rows()
    [('margin', 'gains'), ('passive', None)]
    """
    results = Results(out, options)
    found = find_gains(study(results, options))
    if not found:
        raise AnalysisError(
            "no curve here has run through on a pool or a table: use analysis.compare"
        )
    results.warn()
    return gains_table(found)


def find_gains(study: Study) -> list[Gain]:
    def key(series: Series) -> tuple[Any, ...]:
        return series.metric, series.info.setting, series.info.models

    curves, baselines = mean_curves(study), defaultdict(list)
    for series in curves:
        if is_baseline(series):
            baselines[key(series)].append(series)
    pairs = []
    for series in curves:
        rivals = [] if is_baseline(series) or not series.info.models else baselines[key(series)]
        shared = {rival: np.isin(rival.n, series.n).sum() for rival in rivals}
        best = max(shared, key=shared.__getitem__, default=None)
        pairs.append([series, best] if best and shared[best] else [series])
    return [Gain(*pair) for pair in on_common_rows(study, pairs)]


def is_baseline(series: Series) -> bool:
    return series.info.curve.learner.name == BASELINE


def mean_curves(study: Study) -> list[Series]:
    """The mean of each metric on each pool, within the range of n that the options give."""
    options = {
        finding.series.info: finding.options
        for finding in study.findings
        if finding.series.info.on_pool and finding.series.info.curve.target != WORST
    }
    if not options:
        return []
    own = [one.series for one in study.findings if one.series.metric in ("error", "regret")]
    curves = []
    for series in (*own, *study.measures):
        info = series.info
        if series.statistic == MEAN and info in options and not study.failed(info):
            low, high = options[info].n_min or 0, options[info].n_max or np.inf
            n = series.n[(low <= series.n) & (series.n <= high)]
            curves += [series.at(n)] if len(n) else []
    return curves


def on_common_rows(study: Study, groups: Sequence[Sequence[Series]]) -> list[list[Series]]:
    """Each group's curves, cut to the n and the trials that all of them have."""
    cut, longer = [], {}
    for group in groups:
        n = reduce(np.intersect1d, (series.n for series in group))
        cut.append([series.at(n) for series in group])
        trials = min(int(series.trials.min()) for series in cut[-1])
        for series in cut[-1] if len(group) > 1 else ():
            if series.trials.max() > trials:
                longer[series] = Block(tuple(n.tolist()), range(trials))
    again = dict(zip(longer, study.within([*longer.items()]))) if longer else {}
    return [[again.get(series, series) for series in group] for group in cut]


def whole_pool_error(series: Series) -> np.ndarray:
    """At each n, the mean error of the curve's final model with all of the pool's labels."""
    return _error_level(series, series.info.cell_fact("whole_pool_error", series.n))


def largest_class_error(series: Series) -> np.ndarray:
    """At each n, the mean error of always answering with the largest class."""
    level = series.info.facts.largest_class_error
    levels = series.info.cell_fact("largest_class_error", series.n)
    return _error_level(series, levels if level is None else np.full(len(levels), level))


def _error_level(series: Series, levels: np.ndarray) -> np.ndarray:
    return levels if series.metric == "error" else np.full(len(levels), np.nan)


def gains_table(found: Iterable[Gain]) -> pl.DataFrame:
    return frame(map(_row, found), _SCHEMA)


def _row(one: Gain) -> dict[str, Any]:
    series = one.series
    row = {
        **series.info.columns,
        **{"metric": series.metric, "n_min": series.n[0], "n_max": series.n[-1]},
        "trials": series.trials.min(),
        "baseline_curve": one.baseline and one.baseline.info.curve.id,
        "verdict": one.verdict,
        "whole_pool_error": whole_pool_error(series)[-1],
        "crosses_at": one.crosses_at,
        "largest_class_error": largest_class_error(series)[-1],
        "beats_largest_class": one.beats_largest_class,
    }
    for name in _QUANTITIES:
        row |= dict(zip((name + end for end in _ENDS), getattr(one, name) or ()))
    return row
