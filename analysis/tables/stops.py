"""Searches that stop by themselves, as polars DataFrames: their labels, misses and slopes."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from analysis.stats.searches import Stops, count_stops
from analysis.stats.series import Estimate
from analysis.store.curve import Curve
from analysis.store.curve_info import CurveInfo
from analysis.store.files import Out
from analysis.store.overlap import Block
from analysis.store.results import Results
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
}
_SLOPES: Schema = {
    **{name: kind for name, kind in CURVE.items() if name != "curve"},
    "against": pl.String,
    **dict.fromkeys(("labels_per_bit", "ci_low", "ci_high", "limit"), pl.Float64),
    **dict.fromkeys(("largest", "smallest"), pl.Float64),
    **dict.fromkeys(("verdict", "reason"), pl.String),
}


def summarize_stops(out: Out, **options: Any) -> pl.DataFrame:
    """One row for each curve, tolerance, δ and cap of a sweep with `stop.tolerance`: stops.csv.

    docs/stopping.md explains the columns.
    """
    results = Results(out)
    table = stops_table(all_stops(results))
    results.warn()
    return table


def fit_stops(out: Out, **options: Any) -> pl.DataFrame:
    """The labels for each bit of tolerance and of δ, against their limits: stop_rates.csv."""
    results = Results(out)
    table = slopes_table(stopping.slopes(all_stops(results)))
    results.warn()
    return table


def all_stops(results: Results) -> list[Stops]:
    searches = [info for info in results.infos if info.curve.table == "searches"]
    return [stops for info in searches for stops in _read(results, info)]


def _read(results: Results, info: CurveInfo, within: Block | None = None) -> list[Stops]:
    return results.read(info, partial(count_stops, results.folder, info, within=within))


def stops_table(cells: Sequence[Stops]) -> pl.DataFrame:
    def row(stops: Stops) -> dict[str, Any]:
        coverage = stopping.coverage(stops)
        return {
            **stops.info.columns,
            **{"n": stops.cap, "trials": stops.trials, "mean_labels_at_least": stops.used},
            **(with_interval("mean_labels", stops.mean) if stops.mean else {}),
            "p95_labels": stops.percentile(95),
            **dict(zip(("missed", "missed_ci_low", "missed_ci_high"), stops.missed)),
            "capped": stops.capped / stops.trials,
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


def barred(cells: Sequence[Stops]) -> set[Curve]:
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


def contrasts(
    results: Results, pair: Sequence[CurveInfo], shared: Block, unfit: set[Curve]
) -> Iterator[dict[str, Any]]:
    """For `compare`: the ratio of two learners' mean labels, on the trials that both have run."""
    ours, theirs = ({s.cap: s for s in _read(results, info, shared)} for info in pair)
    for cap in sorted(ours.keys() & theirs.keys()):
        one, other = ours[cap].mean, theirs[cap].mean
        row = {"metric": "labels", "statistic": "mean", "n": cap, "reliable": False}
        row["trials"] = min(ours[cap].trials, theirs[cap].trials)
        if one and other and one.value and other.value:
            shifts = one.shifts / one.value - other.shifts / other.value
            logs = Estimate(np.log(one.value / other.value), shifts, min(one.groups, other.groups))
            value, low, high = np.exp([logs.value, *logs.interval]).tolist()
            fewer = pair[0] if high < 1 else pair[1] if low > 1 else None
            row |= {"value": value, "ci_low": low, "ci_high": high, "reliable": True}
            row["better"] = fewer.name.learner if fewer and fewer.curve not in unfit else None
        yield row
