"""Two learners side by side, on the trials that both have run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product, starmap
from typing import Any

import numpy as np
import polars as pl

from algorithms.spec import CurveSpec
from analysis.errors import AnalysisError
from analysis.options import Options
from analysis.stats.estimators import estimate
from analysis.stats.fitting import Fit, fit
from analysis.stats.searches import count_stops
from analysis.stats.series import Estimate, Series, exp2, half_width, log2
from analysis.store.curve_info import CurveInfo
from analysis.store.merging import common
from analysis.store.overlap import Share
from analysis.store.results import Outs, Results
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
    "reason": pl.String,
}
RATIO, EXPONENT_DIFFERENCE = "ratio", "exponent difference"
ROUNDING_BITS = 1e-4
"""Two learners that ask the same points differ by less than this, in log₂ of their values."""


def compare(out: Outs, first: str, second: str, **options: Any) -> pl.DataFrame:
    """Compare two learners in every setting that both ran, on the trials that both have.

    Trial i has the same target for every learner, so the luck that they share cancels. The
    intervals are jackknives of the paired differences: see docs/results.md.

    Args:
        out: a results folder or its URI, or a list of them.
        first, second: each an algorithm's name or a curve's id. One name twice compares its
            variants.
        options: as for `summarize`. Those not given are the first learner's sweep's.

    Returns:
        For each metric and statistic, a row with the ratio first/second at each n, and one with
        the difference of the exponents. `better` is null unless the 95% interval decides. For
        searches that stop, the metric is `labels`, and a learner that misses too often never wins.

    >>> table = compare(example, "pba", "passive").filter(statistic="typical", metric="error")
    >>> table.filter(n=40)["better"].item()
    'pba'
    """
    results = Results(out, options)
    results.options(options)  # a bad option is refused first
    pairs = [
        (one, other)
        for one, other in product(_named(results, first), _named(results, second))
        if setting_of(one) == setting_of(other)
        and one is not other
        and (first != second or results.infos.index(one) < results.infos.index(other))
    ]
    rows = [
        row
        for one, other in pairs
        for row in _rows(results, results.options(options, one.curve), one, other)
    ]
    if searches := [pair for pair in pairs if pair[0].curve.table == "searches"]:
        # `where` must not hide the cells that show a learner's misses.
        unfit = barred(all_stops(Results(out, {**options, "where": None})))
        rows += [row for pair in searches for row in _search_rows(results, unfit, *pair)]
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


def setting_of(info: CurveInfo) -> tuple[Any, ...]:
    curve = info.curve
    problem = curve.task, curve.channel, curve.d, curve.target
    return *problem, curve.seed, curve.estimator, curve.stop


def _on_common_rows(results: Results, pair: Sequence[CurveInfo], reader: Callable) -> list[Any]:
    """`reader(folder, info, shares)` for each of the two curves."""

    def read(info: CurveInfo, rival: CurveInfo) -> Any:
        return results.read(
            info, lambda own: reader(results.folder, info, _within(own, results.shares(rival)))
        )

    return [read(*pair), read(*pair[::-1])]


def _search_rows(
    results: Results, unfit: set[CurveSpec], *pair: CurveInfo
) -> Iterator[dict[str, Any]]:
    for one, other in zip(*_on_common_rows(results, pair, count_stops)):
        yield {**_names(*pair), "quantity": RATIO, **contrast(one, other, unfit)}


def _names(one: CurveInfo, other: CurveInfo) -> dict[str, Any]:
    return {
        **one.columns,
        **{"first": one.name.learner, "first_curve": one.curve.id},
        **{"second": other.name.learner, "second_curve": other.curve.id},
        "setting": one.name.setting,
    }


def _rows(results: Results, options: Options, *pair: CurveInfo) -> Iterator[dict[str, Any]]:
    ours, theirs = _on_common_rows(results, pair, partial(estimate, options=options))
    for one, other in product(ours, theirs):
        if (one.metric, one.statistic) == (other.metric, other.statistic):
            n = np.intersect1d(one.n, other.n)
            yield from _contrast(one.at(n), other.at(n), options)


def _within(shares: Sequence[Share], rival: Sequence[Share]) -> list[Share]:
    """Only the rows that the rival has too."""
    theirs = [block for share in rival for block in share.blocks]
    return [
        Share(share.part, tuple(filter(None, starmap(common, product(share.blocks, theirs)))))
        for share in shares
    ]


def _contrast(one: Series, other: Series, options: Options) -> Iterator[dict[str, Any]]:
    first, second = one.info.name.learner, other.info.name.learner
    names = {
        **_names(one.info, other.info),
        "metric": one.metric,
        "statistic": one.statistic.name,
    }
    reliable, trials = one.reliable & other.reliable, np.minimum(one.trials, other.trials)
    # Leaving the same trials out of both cancels whatever luck they share.
    half = half_width(one.shifts - other.shifts, np.minimum(one.groups, other.groups))
    with np.errstate(invalid="ignore"):
        ratio = log2(one.value) - log2(other.value)
    equal = abs(ratio) + half < ROUNDING_BITS
    ratio[equal] = half[equal] = 0.0
    for cell, n in enumerate(one.n.tolist()):
        value, low, high = exp2(ratio[cell] + half[cell] * np.array([0, -1, 1])).tolist()
        better = first if high < 1 else second if low > 1 else None
        yield {
            **names,
            **{"quantity": RATIO, "n": n, "trials": int(trials[cell])},
            **{"value": value, "ci_low": low, "ci_high": high},
            **{"reliable": bool(reliable[cell]), "better": better if reliable[cell] else None},
        }

    same_law = options.law is not None or one.law == other.law
    both = replace(one, flaws={"either": ~reliable}, strained=one.strained | other.strained)
    both = replace(both, floor_at=min(one.floor_at, other.floor_at))
    ours = fit(both, options) if same_law else None
    if ours:
        mine, theirs = ours.exponent, Fit(other, ours.law, ours.cells).exponent
        groups = min(mine.groups, theirs.groups)
        shifts = mine.shifts - theirs.shifts
        difference = Estimate(mine.value - theirs.value, shifts, groups, mine.skewed)
        if equal[ours.cells].all():
            difference = Estimate(0.0, 0 * shifts, groups)
        low, high = difference.interval
        yield {
            **names,
            **{"quantity": EXPONENT_DIFFERENCE, "trials": int(trials[ours.cells].min())},
            **with_interval("value", difference),
            **{"reliable": True, "better": first if low > 0 else second if high < 0 else None},
        }
