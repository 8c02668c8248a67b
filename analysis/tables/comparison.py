"""Two learners side by side, on the trials that both have run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from algorithms.spec import CurveSpec
from analysis.errors import AnalysisError
from analysis.options import Options
from analysis.stats import gain
from analysis.stats.fitting import windows
from analysis.stats.reading import Wanted, estimate, sampled
from analysis.stats.searches import count_stops
from analysis.stats.series import LEAST_TRIALS, MEAN, Estimate, Series, Stack, exp2, half_width
from analysis.store.curve_info import CurveInfo
from analysis.store.results import Outs, Results
from analysis.tables.ranking import ROUNDING_BITS
from analysis.tables.stops import all_stops, barred, contrast
from analysis.tables.summary import CURVE, frame, with_interval

_COMPARISON = {
    **dict.fromkeys(("first", "second", "first_curve", "second_curve", "setting"), pl.String),
    **{name: CURVE[name] for name in ("channel", "p", "kappa", "mu", "d", "target", "estimator")},
    **dict.fromkeys(("metric", "statistic", "quantity"), pl.String),
    "n": pl.Int64,
    **dict.fromkeys(("value", "ci_low", "ci_high"), pl.Float64),
    "trials": pl.Int64,
    "reliable": pl.Boolean,
    "better": pl.String,
    "task": pl.String,
    **dict.fromkeys(("tolerance", "delta"), pl.Float64),
    **dict.fromkeys(("reason", "model", "data"), pl.String),
}
RATIO, EXPONENT_DIFFERENCE, AREA_DIFFERENCE = "ratio", "exponent difference", "area difference"

Pair = tuple[CurveInfo, CurveInfo]


def compare(out: Outs, first: str, second: str, **options: Any) -> pl.DataFrame:
    """Compare two learners in every setting that both ran, on the trials that both have.

    Trial i has the same target for every learner, so the luck that they share cancels. The
    intervals are jackknives of the paired differences: see docs/results.md.

    Args:
        out: a results folder or its URI, or a list of them.
        first, second: each an algorithm's name or a curve's id. One name twice compares its
            variants. Two names meet on the same models, where they have any in common.
        options: as for `summarize`. Those not given are the first learner's sweep's.

    Returns:
        For each metric and statistic, a row with the ratio first/second at each n, and one with
        the difference of the exponents. On a pool, one more has the difference of the areas under
        the mean curves. `better` is null unless the 95% interval decides. For searches
        that stop, the metric is `labels`, and a learner that misses too often never wins.

    >>> table = compare(example, "pba", "passive").filter(statistic="typical", metric="error")
    >>> table.filter(n=40)["better"].item()
    'pba'
    """
    results = Results(out, options)
    results.options(options)  # a bad option is refused first
    pairs = _pairs(_named(results, first), _named(results, second), variants=first == second)
    budgeted = [pair for pair in pairs if not pair[0].curve.stop]
    wanted = _on_common_rows(results, budgeted, options)
    found = estimate(results, wanted)
    rows = [
        row
        for asked, ours, theirs in zip(wanted[::2], found[::2], found[1::2])
        for one, other in product(ours, theirs)
        if (one.metric, one.statistic) == (other.metric, other.statistic)
        for row in _contrast(one, other, asked.options)
    ]
    if searches := [pair for pair in pairs if pair[0].curve.stop]:
        # `where` must not hide the cells that show a learner's misses.
        unfit = barred(all_stops(Results(out, {**options, "where": None})))
        rows += _search_rows(results, searches, unfit)
    if not rows:
        raise AnalysisError(f"{first} and {second} have no setting, seed and n in common")
    results.warn()
    return frame(rows, _COMPARISON)


def _named(results: Results, name: str) -> list[CurveInfo]:
    found = [one for one in results.infos if name in (one.curve.learner.name, one.curve.id)]
    if not found:
        known = ", ".join(sorted({one.curve.learner.name for one in results.infos}))
        shown = results.folder.shown
        raise AnalysisError(f"{shown} has no algorithm or curve {name!r}: it has {known}")
    return found


def _pairs(
    firsts: Sequence[CurveInfo], seconds: Sequence[CurveInfo], *, variants: bool
) -> list[Pair]:
    rivals, pairs = defaultdict(list), []
    for other in seconds:
        rivals[other.setting].append(other)
    for one in firsts:
        own = rivals[one.setting]
        own = own[own.index(one) + 1 :] if variants else [info for info in own if info is not one]
        pairs += [(one, other) for other in own]
    fair = [pair for pair in pairs if not _models_differ(*pair)]
    return pairs if variants else fair or pairs


def _models_differ(one: CurveInfo, other: CurveInfo) -> bool:
    return bool(one.models and other.models) and one.models != other.models


def _on_common_rows(results: Results, pairs: Sequence[Pair], given: Any) -> list[Wanted]:
    """Both curves of each pair in turn, with the first one's options."""

    def rows(info: CurveInfo) -> list[Any]:
        return [block for share in results.shares(info) for block in share.blocks]

    return [
        Wanted(info, results.options(given, pair[0].curve), rows(rival))
        for pair in pairs
        for info, rival in (pair, pair[::-1])
    ]


def _search_rows(
    results: Results, pairs: Sequence[Pair], unfit: set[CurveSpec]
) -> Iterator[dict[str, Any]]:
    found = sampled(results, _on_common_rows(results, pairs, {}), count_stops)
    for pair, ours, theirs in zip(pairs, found[::2], found[1::2]):
        for one, other in zip(ours, theirs):
            yield {**_names(*pair), "quantity": RATIO, **contrast(one, other, unfit)}


def _names(one: CurveInfo, other: CurveInfo) -> dict[str, Any]:
    return {
        **one.columns,
        **{"first": one.name.learner, "first_curve": one.curve.id},
        **{"second": other.name.learner, "second_curve": other.curve.id},
        "setting": one.name.setting,
    }


def _contrast(one: Series, other: Series, options: Options) -> Iterator[dict[str, Any]]:
    """A failed curve wins and loses nothing, since its trials are no fair sample."""
    n = np.intersect1d(one.n, other.n)
    one, other = one.at(n), other.at(n)
    names = _names(one.info, other.info) | {"metric": one.metric, "statistic": one.statistic.name}
    failed = [series for series in (one, other) if series.failed]
    if failed:
        learner, (first_n, _) = failed[0].info.name.learner, failed[0].failed[0]
        names["reason"] = f"{learner} failed at n = {first_n:,}"
    elif _models_differ(one.info, other.info):
        names["reason"] = "their models differ, so this does not show what the picks gain"
    rows = [*_ratios(one, other), *_exponents(one, other, options), *_areas(one, other, options)]
    for row, lead in rows:
        reliable = row["reliable"] and not failed
        better = (one if lead > 0 else other).info.name.learner if reliable and lead else None
        yield names | row | {"reliable": reliable, "better": better}


_Rows = Iterator[tuple[dict[str, Any], int]]
"""Each with 1 if its interval favours the first learner, −1 if the second, and else 0."""


def _log_ratios(one: Series, other: Series) -> tuple[np.ndarray, np.ndarray]:
    """With their half-widths. Leaving the same trials out of both cancels the luck they share."""
    half = half_width(one.shifts - other.shifts, np.minimum(one.groups, other.groups))
    with np.errstate(invalid="ignore"):
        ratio = one.logs - other.logs
    equal = abs(ratio) + half < ROUNDING_BITS
    return np.where(equal, 0.0, ratio), np.where(equal, 0.0, half)


def _ratios(one: Series, other: Series) -> _Rows:
    ratio, half = _log_ratios(one, other)
    columns = {
        "n": one.n,
        **dict(
            zip(("value", "ci_low", "ci_high"), exp2(ratio + half * np.array([[0], [-1], [1]])))
        ),
        "trials": np.minimum(one.trials, other.trials),
        "reliable": one.reliable & other.reliable,
    }
    for cell in zip(*(values.tolist() for values in columns.values())):
        row = dict(zip(columns, cell))
        yield row | {"quantity": RATIO}, (row["ci_high"] < 1) - (row["ci_low"] > 1)


def _exponents(one: Series, other: Series, options: Options) -> _Rows:
    if one.failed or other.failed or (options.law is None and one.law != other.law):
        return
    both = replace(one, marks=one.marks | other.marks, strained=one.strained | other.strained)
    both = replace(both, floor_at=min(one.floor_at, other.floor_at))
    ours = windows(Stack.of([both]), options)
    if ours.holds.item():
        (cells,), theirs = ours.window, replace(ours, stack=Stack.of([other]))
        difference = ours.exponent[0].minus(theirs.exponent[0])
        if not np.any(np.array(_log_ratios(one, other))[:, cells]):
            difference = Estimate(0.0, 0 * difference.shifts, difference.groups)
        trials, (low, high) = np.minimum(one.trials, other.trials)[cells].min(), difference.interval
        row = {"quantity": EXPONENT_DIFFERENCE, "trials": int(trials), "reliable": True}
        yield row | with_interval("value", difference), int(low > 0) - int(high < 0)


def _areas(one: Series, other: Series, options: Options) -> _Rows:
    """Every learner ends with the same model once a pool runs out, but not by the same way."""
    n = one.n[(one.n >= (options.n_min or 0)) & (one.n <= (options.n_max or np.inf))]
    if one.info.on_pool and one.statistic == MEAN and len(n) > 1:
        one, other = one.at(n), other.at(n)
        value, low, high = gain.area(one, less=other)
        if not np.any(_log_ratios(one, other)):
            value = low = high = 0.0
        trials = int(min(one.trials.min(), other.trials.min()))
        row = {"quantity": AREA_DIFFERENCE, "trials": trials, "reliable": trials >= LEAST_TRIALS}
        yield row | {"value": value, "ci_low": low, "ci_high": high}, int(high < 0) - int(low > 0)
