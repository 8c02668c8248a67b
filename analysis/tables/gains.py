"""What active learning gains on a pool or a table, where no theorem gives a bound."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from analysis.errors import AnalysisError
from analysis.stats import gain
from analysis.stats.estimators import estimate
from analysis.stats.gain import Interval
from analysis.stats.series import MEAN, Series
from analysis.store.curve_info import WORST
from analysis.store.overlap import Block
from analysis.store.results import Outs, Results
from analysis.tables.comparison import setting_of
from analysis.tables.study import Study, study
from analysis.tables.summary import CURVE, frame
from analysis.theory.rules import LEAST_TRIALS, UNDECIDED

BASELINE = "passive"
GAINS, NOTHING, LOSES = "gains", "gains nothing", "worse than passive"

_QUANTITIES = ("area", "area_difference", "labels_saved")
_ENDS = ("", "_ci_low", "_ci_high")
_SCHEMA = {
    **CURVE,
    "metric": pl.String,
    **dict.fromkeys(("n_min", "n_max", "trials"), pl.Int64),
    **{name + end: pl.Float64 for name in _QUANTITIES for end in _ENDS},
    **dict.fromkeys(("baseline_curve", "verdict"), pl.String),
    "whole_pool_error": pl.Float64,
}


class Gain(NamedTuple):
    """One mean learning curve. With a baseline, both keep the n and trials that they share."""

    series: Series
    area: Interval
    baseline: Series | None = None
    area_difference: Interval | None = None
    labels_saved: Interval | None = None

    @property
    def verdict(self) -> str | None:
        if self.area_difference is None:
            return None
        if self.series.trials.min() < LEAST_TRIALS or np.isnan(self.area_difference).any():
            return UNDECIDED
        _, low, high = self.area_difference
        return GAINS if high < 0 else LOSES if low > 0 else NOTHING


def gains(out: Outs, **options: Any) -> pl.DataFrame:
    """The area under each learning curve on a pool or table, and what it gains over `passive`.

    Args:
        out: a results folder or its URI, or a list of them.
        options: as for `summarize`. `n_min` and `n_max` limit the range of n.

    Returns:
        The rows of gains.csv: one for each curve's mean error, and one for its mean regret.
        docs/pools.md defines the columns.

    >>> gains(on_a_pool).select("algorithm", "verdict").rows()
    [('margin', 'gains'), ('passive', None)]
    """
    results = Results(out, options)
    found = find_gains(study(results, options))
    if not found:
        raise AnalysisError("no curve here is on a pool or a table: use analysis.compare")
    results.warn()
    return gains_table(found)


def find_gains(study: Study) -> list[Gain]:
    curves = []
    for finding in study.findings:
        series, options = finding.series, finding.options
        measured = series.info.on_pool and series.info.curve.target != WORST
        if measured and series.statistic == MEAN and series.metric in ("error", "regret"):
            n = series.n[
                (series.n >= (options.n_min or 0)) & (series.n <= (options.n_max or np.inf))
            ]
            curves += [series.at(n)] if len(n) else []
    baselines = [series for series in curves if series.info.curve.learner.name == BASELINE]
    return [_gain(study, series, _baseline(series, baselines)) for series in curves]


def _baseline(series: Series, baselines: Sequence[Series]) -> Series | None:
    """The passive curve of the same setting; of several, the one whose model is most alike."""
    own = series.info.curve.learner.parameters

    def differences(other: Series) -> int:
        theirs = other.info.curve.learner.parameters
        defaults = {"ridge": 1, "intercept": None}
        return sum(own.get(key, usual) != theirs.get(key, usual) for key, usual in defaults.items())

    candidates = [
        other
        for other in baselines
        if series.info.curve.learner.name != BASELINE
        and (other.metric, setting_of(other.info)) == (series.metric, setting_of(series.info))
        and np.isin(other.n, series.n).any()
    ]
    return min(candidates, key=differences, default=None)


def _gain(study: Study, series: Series, baseline: Series | None) -> Gain:
    if baseline is None:
        return Gain(series, gain.area(series))
    ours, theirs = _paired(study, series, baseline)
    saved = gain.labels_saved(ours, theirs) if len(ours.n) > 1 else None
    return Gain(ours, gain.area(ours), theirs, gain.area(ours, less=theirs), saved)


def _paired(study: Study, *pair: Series) -> Iterator[Series]:
    n = np.intersect1d(pair[0].n, pair[1].n)
    trials = min(int(series.at(n).trials.min()) for series in pair)
    for series in pair:
        if (series.at(n).trials > trials).any():
            read = partial(
                estimate,
                study.results.folder,
                series.info,
                options=study.options,
                metrics=[series.metric],
                within=Block(tuple(n.tolist()), range(trials)),
            )
            series = next(s for s in study.results.read(series.info, read) if s.statistic == MEAN)
        yield series.at(n)


def whole_pool_error(series: Series) -> np.ndarray:
    """At each n, the mean error of the logistic model with all of the pool's labels."""
    return series.info.cell_fact("whole_pool_error", series.n)


def gains_table(found: Iterable[Gain]) -> pl.DataFrame:
    return frame(map(_row, found), _SCHEMA)


def _row(one: Gain) -> dict[str, Any]:
    series = one.series
    row = {**series.info.columns, "metric": series.metric, "verdict": one.verdict}
    row |= {"n_min": series.n[0], "n_max": series.n[-1], "trials": series.trials.min()}
    for name in _QUANTITIES:
        row |= dict(zip((name + end for end in _ENDS), getattr(one, name) or ()))
    if one.baseline:
        row["baseline_curve"] = one.baseline.info.curve.id
    if series.metric == "error":
        row["whole_pool_error"] = whole_pool_error(series)[-1]
    return row
