"""The inverse question: how many labels reach a given error with a given probability?"""

import math
from typing import Any

import numpy as np
import polars as pl

from analysis.errors import AnalysisError
from analysis.options import BIN_WIDTH, EXPONENTIAL, Options
from analysis.stats.fitting import Fit, abscissa, window
from analysis.stats.series import FEW_TRIALS, FLOORED, Series, Statistic, log2
from analysis.store.files import Out
from analysis.store.results import Results
from analysis.tables.study import measure
from analysis.tables.summary import CURVE, frame
from analysis.theory import theorems

_LABELS = {
    **CURVE,
    **dict.fromkeys(("learner", "setting"), pl.String),
    **dict.fromkeys(("error", "probability"), pl.Float64),
    **dict.fromkeys(("labels", "ci_low", "ci_high"), pl.Int64),
    "extrapolated": pl.Boolean,
    "basis": pl.String,
}
_MOST_LABELS = 10**18


def labels_needed(
    out: Out, error: float, probability: float = 0.95, **options: Any
) -> pl.DataFrame:
    """For each curve, the n from which a trial's error is at most `error` with this probability.

    `basis` says how it was found, and `extrapolated` is true past the n that were measured.
    """
    for name, value in {"error": error, "probability": probability}.items():
        if not (isinstance(value, int | float) and 0 < value < 1):
            raise AnalysisError(f"{name}={value!r}: must be between 0 and 1")
    results = Results(out)
    chosen = {**options, "quantiles": probability, "tails": None}
    rows = [
        {
            **series.info.columns,
            **{"learner": series.info.name.learner, "setting": series.info.name.setting},
            **{"error": error, "probability": probability},
            **_labels(series, error, results.options(chosen, series.info.curve)),
        }
        for series in measure(results, chosen, metrics=["error"])
        if series.statistic == Statistic("quantile", probability)
    ]
    if not rows:
        raise AnalysisError(f"{results.folder.files.shown} has no plain trials, only resampling")
    results.warn()
    return frame(rows, _LABELS)


def _labels(series: Series, error: float, options: Options) -> dict[str, Any]:
    # A floored value is still known to lie below any error that is above the floor.
    floor = series.info.floor
    usable = ~series.flaws[FEW_TRIALS] & (~series.flaws[FLOORED] | (error > floor))
    if not usable.any():
        few = series.flaws[FEW_TRIALS].all()
        return {"basis": "too few trials for this probability" if few else "below the floor"}
    known = series.at(series.n[usable])
    fitted = window(series, options)
    # Never from a power to an exponential: where the theory has a power, that is only the start.
    if fitted and fitted.law == EXPONENTIAL and fitted.wrong_law and options.law is None:
        fitted = fitted.other
    law = fitted.law if fitted else series.law
    x, goal = abscissa(law, known.n), math.log2(error)

    def crossing(values: np.ndarray, exponent: float) -> int | None:
        """Where the line through the cells, continued at `exponent`, last falls to the goal."""
        logs = log2(np.maximum(values, floor))
        above = np.flatnonzero(logs > goal)
        if len(above) == 0:
            return int(known.n[0])
        i = above[-1]
        if i + 1 < len(x):
            exponent = (logs[i] - logs[i + 1]) / (x[i + 1] - x[i])
        if not exponent > 0:
            return None
        place = x[i] + (logs[i] - goal) / exponent
        labels = place if law == EXPONENTIAL else 2 ** min(place, 64)
        return math.ceil(labels - 1e-9) if labels < _MOST_LABELS else None

    slow, fast = fitted.exponent.interval if fitted else (math.nan, math.nan)
    falling = fitted.exponent.value if fitted and slow > 0 else math.nan
    labels = crossing(known.value, falling)
    low = None if (known.low <= error).all() else crossing(known.low, fast)
    row = {"labels": labels, "ci_low": low, "ci_high": crossing(known.high, slow)}
    if known.value[-1] > error:
        why = _obstacle(known, fitted, error)
        if why or labels is None:
            why = why or "it does not fall fast enough"
            return {"basis": f"not reached by n = {known.n[-1]:,}, and {why}"}
        basis = f"extrapolated from n = {known.n[-1]:,} by the {law} law"
        return {**row, "extrapolated": True, "basis": basis}
    first = (known.value <= error).all()
    basis = "at most: reached by the smallest n" if first else "interpolated"
    return {**row, "extrapolated": False, "basis": basis}


def _obstacle(series: Series, fitted: Fit | None, error: float) -> str | None:
    """Why the curve cannot be continued down to `error`."""
    info = series.info
    if not info.informative:
        return "the channel carries no information"
    if fitted is None:
        return "there are too few reliable n to extrapolate"
    widths = info.cell_fact(BIN_WIDTH, fitted.n)
    if np.ptp(widths) == 0 and error < widths[0]:
        return f"its bins are {widths[0]:.2g} wide"
    if fitted.law != EXPONENTIAL and fitted.n[0] < theorems.first_labels(series):
        return "these n are too small to show its rate"
    return None
