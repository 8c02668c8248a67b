"""The inverse question: how many labels reach a given error with a given probability?"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from analysis.errors import AnalysisError
from analysis.options import BIN_WIDTH, EXPONENTIAL, POWER, Options
from analysis.stats.extrapolation import MOST_LABELS, Form, Reach, Trend
from analysis.stats.fitting import abscissa
from analysis.stats.series import FEW_TRIALS, FLOORED, Series, Statistic, log2
from analysis.store.results import Outs, Results
from analysis.tables.study import measure
from analysis.tables.summary import CURVE, frame
from analysis.theory import theorems
from analysis.theory.advice import rounded_up
from analysis.theory.conditions import case_of
from analysis.theory.gaps import trials_for_quantile
from analysis.theory.rules import NEAR

_LABELS = {
    **CURVE,
    **dict.fromkeys(("learner", "setting"), pl.String),
    **dict.fromkeys(("error", "probability"), pl.Float64),
    **dict.fromkeys(("labels", "ci_low", "ci_high"), pl.Int64),
    "extrapolated": pl.Boolean,
    "basis": pl.String,
}
_WIDEST = 10
"""An extrapolation is given only if the ends of its interval are within this factor."""


def labels_needed(
    out: Outs, error: float, probability: float = 0.95, **options: Any
) -> pl.DataFrame:
    """For each curve, the n from which a trial's error is at most `error` with this probability.

    Between measured n it interpolates the error's quantile. Past them it gives a number only if
    the first part of the curve predicts the last; otherwise `basis` says which n to run. The
    method and its measured coverage are in docs/verdicts.md.

    Args:
        out: A results folder.
        error: The error to reach, between 0 and 1.
        probability: The share of trials that must reach it.
        options: As for `summarize`. `n_min`, `n_max` and `law` steer an extrapolation.

    Returns:
        One row for each curve, with `labels`, its 95% interval `ci_low` to `ci_high`,
        `extrapolated` and `basis`.

    >>> row = labels_needed(example, error=1e-9, where={"algorithm": "pba"}).row(0, named=True)
    >>> round(row["labels"], -1), row["basis"]
    (80, 'extrapolated from n = 40 by the exponential law')
    """
    for name, value in {"error": error, "probability": probability}.items():
        if not (isinstance(value, int | float) and 0 < value < 1):
            raise AnalysisError(f"{name}={value!r}: must be between 0 and 1")
    results = Results(out, options)
    chosen = {**options, "quantiles": probability, "tails": None}
    rows = [
        {
            **series.info.columns,
            **{"learner": series.info.name.learner, "setting": series.info.name.setting},
            **{"error": error, "probability": probability},
            **labels_row(series, error, results.options(chosen, series.info.curve)),
        }
        for series in measure(results, chosen, metrics=["error"])
        if series.statistic == Statistic("quantile", probability)
    ]
    if not rows:
        raise AnalysisError(
            f"{results.folder.shown} has no plain trials on a fixed budget, only resampling or"
            " searches that stop"
        )
    results.warn()
    return frame(rows, _LABELS)


def labels_row(series: Series, error: float, options: Options) -> dict[str, Any]:
    """The answer for one quantile of one curve's error."""
    if series.failed:
        return {"basis": f"its trials failed at n = {series.failed[0][0]:,}"}
    # A floored value is still known to lie below any error that is above the floor.
    floor = series.info.floor
    usable = ~series.flaws[FEW_TRIALS] & (~series.flaws[FLOORED] | (error > floor))
    if series.flaws[FEW_TRIALS].all():
        least = trials_for_quantile(float(series.statistic.level))
        return {"basis": f"too few trials for this probability: run at least {least:,}"}
    if not usable.any():
        return {"basis": "below the floor"}
    known = series.at(series.n[usable])
    trend = _trend(series, options)
    law = trend.line.law if trend else options.law or series.law
    reach = _continued(trend, error) if trend else Reach(math.inf, math.inf, math.inf)
    # Each end of the interval is interpolated too, where the measured range holds it.
    labels, low, high = (
        _crossing(known, values, error, law) or beyond
        for values, beyond in zip((known.value, known.low, known.high), reach)
    )
    row = {"labels": _whole(labels), "ci_high": _whole(high)}
    row["ci_low"] = None if (known.low <= error).all() else _whole(low)
    if known.value[-1] <= error:
        first = (known.value <= error).all()
        basis = "at most: reached by the smallest n" if first else "interpolated"
        return {**row, "extrapolated": False, "basis": basis}
    last = int(known.n[-1])
    if why := _obstacle(known, trend, error, reach):
        return {"basis": f"not reached by n = {last:,}, and {why}"}
    return {
        **row,
        "extrapolated": True,
        "basis": f"extrapolated from n = {last:,} by the {law} law",
    }


def _crossing(series: Series, values: np.ndarray, error: float, law: str) -> float | None:
    """Where the line through the cells last falls to `error`; None if it ends above it."""
    logs, goal = log2(np.maximum(values, series.info.floor)), math.log2(error)
    above = np.flatnonzero(logs > goal)
    if len(above) == 0:
        return float(series.n[0])
    if (i := above[-1]) == len(logs) - 1:
        return None
    place = np.interp(-goal, -logs[i : i + 2], abscissa(law, series.n[i : i + 2]))
    return float(place if law == EXPONENTIAL else 2**place)


def _whole(labels: float) -> int | None:
    return math.ceil(labels - 1e-9) if labels < MOST_LABELS else None


def _trend(series: Series, options: Options) -> Trend | None:
    """Under the theory's law, or under a power law where that fits better than an exponential.

    Never the reverse: where the theory has a power law, an exponential fall is only the start.
    """
    trend = Trend.of(series, options)
    if not trend or options.law or trend.line.law == POWER or _proved_form(trend):
        return trend
    whole = replace(trend.line, window=trend.line.stack.reliable)
    power = ((whole.other.misfit < whole.misfit) | trend.line.wrong_law).item()
    return Trend.of(series, replace(options, law=POWER)) if power else trend


def _proved_form(trend: Trend) -> Form | None:
    """The shape of a curve that is proved to attain an exponential bound, and is seen to."""
    line, stack, case = trend.line, trend.line.stack, case_of(trend.line.stack.first)
    best, own = theorems.best_rate(stack, case), theorems.guarantee(stack, case)
    if not (isinstance(best, theorems.Limit) and own and line.law == case.law == EXPONENTIAL):
        return None
    slope, (low, high) = line.exponent_of(best.forms[0](stack.n)).item(), trend.exponent.interval
    seen = 0 < NEAR * low <= slope <= high / NEAR
    return best.forms[0] if seen and np.isclose(own.exponent, best.exponent, 1e-9, 0) else None


def _continued(trend: Trend, error: float) -> Reach:
    return trend.reach(math.log2(error), _proved_form(trend))


def _obstacle(series: Series, trend: Trend | None, error: float, reach: Reach) -> str | None:
    """Why the curve cannot be continued down to `error`, and what to run."""
    info, last = series.info, int(series.n[-1])
    if not info.informative:
        return "the channel carries no information"
    if trend is None:
        return f"there are too few reliable n to extrapolate: add n = {2 * last:,} and {4 * last:,}"
    widths = info.cell_fact(BIN_WIDTH, trend.n)
    if np.ptp(widths) == 0 and error < widths[0]:
        return f"its bins are {widths[0]:.2g} wide"
    if not info.facts.linear and not info.facts.rates:
        return f"this task's error may level off: run n up to {4 * last:,}"
    begun = theorems.first_labels(trend.line.stack, case_of(series)).item() * (series.law == POWER)
    # Far beyond the data the estimate is no guide to what to run.
    run = f"run n up to {rounded_up(max(min(2 * reach.labels, 100 * last), 10 * begun)):,}"
    predicts = (trend.holds or _proved_form(trend)) and reach.labels > last
    obstacles = {
        "these n are too small to show its rate": trend.n[0] < begun,
        "it does not fall fast enough": not trend.exponent.interval[0] > 0,
        "its first part does not predict its last": not predicts,
        "that is too far to extrapolate": not reach.high < min(_WIDEST * reach.low, MOST_LABELS),
    }
    return next((f"{why}: {run}" for why, applies in obstacles.items() if applies), None)
