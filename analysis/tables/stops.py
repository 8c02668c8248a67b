"""Searches that stop by themselves, as polars DataFrames: their labels, misses and slopes."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from algorithms.spec import CurveSpec
from analysis.stats.reading import Wanted, sampled
from analysis.stats.searches import Stops, count_stops
from analysis.stats.series import Estimate
from analysis.store.results import Outs, Results
from analysis.tables.summary import CURVE, Schema, frame, with_interval
from analysis.theory import stopping
from analysis.theory.stopping import Slope

_STOPS: Schema = {
    **CURVE,
    **dict.fromkeys(("tolerance", "delta"), pl.Float64),
    **dict.fromkeys(("n", "trials"), pl.Int64),
    **dict.fromkeys(("mean_labels", "ci_low", "ci_high", "mean_labels_at_least"), pl.Float64),
    "p95_labels": pl.Int64,
    **dict.fromkeys(("missed", "missed_ci_low", "missed_ci_high", "capped"), pl.Float64),
    "coverage": pl.String,
    "flagged": pl.Boolean,
    "least_labels": pl.Float64,
}
_SLOPES: Schema = {
    **{name: kind for name, kind in CURVE.items() if name != "curve"},
    "against": pl.String,
    **dict.fromkeys(("labels_per_bit", "ci_low", "ci_high", "limit"), pl.Float64),
    **dict.fromkeys(("largest", "smallest"), pl.Float64),
    **dict.fromkeys(("verdict", "reason"), pl.String),
}


def summarize_stops(out: Outs, **options: Any) -> pl.DataFrame:
    """The labels and the misses of searches that stop by themselves.

    Args:
        out: a results folder or its URI, or a list of them.
        options: `where`, `latest` and `pool_seeds`, as for `summarize`.

    Returns:
        The rows of stops.csv: one for each curve and cap. docs/stopping.md has the columns.

    >>> summarize_stops(searches, where={"tolerance": 0.001})["coverage"].to_list()
    ['consistent with δ']
    """
    return _table(out, options, stops_table)


def fit_stops(out: Outs, **options: Any) -> pl.DataFrame:
    """The labels that a search takes for each bit of tolerance and of δ, against their limits.

    The arguments are those of `summarize_stops`, and the rows are those of stop_rates.csv. The
    limits are from Gu and Xu, "Optimal bounds for noisy sorting" (2023).

    >>> fit_stops(searches).select("against", pl.col("limit").round(3), "verdict").row(0)
    ('tolerance', 1.881, 'attains the limit')
    """
    return _table(out, options, lambda cells: slopes_table(stopping.slopes(cells)))


def _table(
    out: Outs, options: Mapping[str, Any], make: Callable[[list[Stops]], pl.DataFrame]
) -> pl.DataFrame:
    results = Results(out, options)
    results.options(options)  # refuses an unknown option
    table = make(all_stops(results))
    for note in results.notes():
        warnings.warn(note, stacklevel=3)
    return table


def all_stops(results: Results) -> list[Stops]:
    wanted = [Wanted(info) for info in results.infos if info.curve.stop]
    return [stops for some in sampled(results, wanted, count_stops) for stops in some]


def stops_table(cells: Sequence[Stops]) -> pl.DataFrame:
    def row(stops: Stops) -> dict[str, Any]:
        coverage = stopping.coverage(stops)
        return {
            **stops.info.columns,
            **{"n": stops.cap, "trials": stops.trials, "mean_labels_at_least": stops.used},
            **(with_interval("mean_labels", stops.mean) if stops.mean else {}),
            "p95_labels": stops.slow,
            **dict(zip(("missed", "missed_ci_low", "missed_ci_high"), stops.missed)),
            "capped": stops.capped / stops.trials,
            "least_labels": stopping.least_labels(stops),
            **{"coverage": coverage, "flagged": coverage == stopping.MISSES},
        }

    return frame(map(row, cells), _STOPS)


def slopes_table(slopes: Iterable[Slope]) -> pl.DataFrame:
    def row(slope: Slope) -> dict[str, Any]:
        values = [getattr(stops, slope.axis) for stops in slope.fitted]
        return {
            **slope.family[0].info.columns,
            **{"against": slope.axis, "limit": slope.limit},
            **(with_interval("labels_per_bit", slope.labels) if slope.labels else {}),
            **{"largest": max(values, default=None), "smallest": min(values, default=None)},
            **{"verdict": slope.verdict.words, "reason": slope.verdict.reason},
        }

    return frame(map(row, slopes), _SLOPES)


def barred(cells: Sequence[Stops]) -> set[CurveSpec]:
    """The curves that may win no comparison.

    Misses show only at a large δ. So a learner that is flagged at one δ is barred at every other.
    """
    flagged = {
        stopping.family_of(stops.info.curve)
        for stops in cells
        if stopping.coverage(stops) == stopping.MISSES or stopping.is_suspect(stops)
    }
    return {
        stops.info.curve
        for stops in cells
        if stopping.family_of(stops.info.curve) in flagged
        or stopping.coverage(stops) == stopping.MAY_MISS
    }


def contrast(one: Stops, other: Stops, unfit: set[CurveSpec]) -> dict[str, Any]:
    """For `compare`: the ratio of two learners' mean labels, on the same trials."""
    row = {"metric": "labels", "statistic": "mean", "n": one.cap, "trials": one.trials}
    ours, theirs = one.mean, other.mean
    if not (ours and theirs and ours.value and theirs.value):
        reason = "trials were capped: raise grid.n" if one.capped or other.capped else None
        return {**row, "reliable": False, "reason": reason}
    shifts = ours.shifts / ours.value - theirs.shifts / theirs.value
    logs = Estimate(np.log(ours.value / theirs.value), shifts, ours.groups)
    value, low, high = np.exp([logs.value, *logs.interval]).tolist()
    fewer = one.info if high < 1 else other.info if low > 1 else None
    reliable = one.trials >= stopping.FEWEST_TRIALS
    row |= {"value": value, "ci_low": low, "ci_high": high, "reliable": reliable}
    if fewer and fewer.curve in unfit:
        return {**row, "reason": f"{fewer.name.learner} is quicker, but its intervals are in doubt"}
    return {**row, "better": fewer.name.learner if fewer and reliable else None}
