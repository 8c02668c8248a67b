"""When a curve has enough trials for a sweep's `precision`."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from algorithms.spec import CurveSpec
from analysis.options import EXPONENTIAL, Options
from analysis.stats.estimators import estimate
from analysis.stats.fitting import window
from analysis.stats.searches import Stops, count_stops
from analysis.stats.series import DOMINATED, MEAN, TYPICAL, Series, log2
from analysis.stats.tally import GROUPS
from analysis.store.curve_info import curve_infos
from analysis.store.folder import Folder
from analysis.store.overlap import Block, shares


def is_tight(
    folder: Folder, curve: CurveSpec, budgets: Sequence[int], trials: int, precision: float
) -> bool:
    """Whether the 95% intervals over exactly trials 0 to `trials` − 1 are within ±`precision`.

    Under a power law, and for resampling, that is asked of the mean error and the mean excess
    risk at each n. Under an exponential law no number of trials makes a mean reliable at large n,
    so it is asked of the logarithm of each typical error, and of their exponent. Of searches
    that stop, it is asked of the mean number of labels.
    """
    if curve.estimator == "plain" and trials < GROUPS:  # so few can look tight by luck
        return False
    within = Block(tuple(budgets), range(trials))
    while True:
        with suppress(FileNotFoundError):  # another sweep tidied: list again
            parts = folder.listing(f"{curve.table}/{curve.id}").parts
            if not parts:
                return False
            (info,) = curve_infos(part.footer for part in parts)
            if curve.table == "searches":
                cells = count_stops(folder, info, shares(parts), within)
                return all(_tight_labels(stops, precision) for stops in cells)
            exponential = info.law == EXPONENTIAL and curve.estimator == "plain"
            metrics = ["error"] if exponential else ["error", "excess_risk"]
            found = estimate(folder, info, shares(parts), Options(), metrics=metrics, within=within)
            break
    statistic, check = (TYPICAL, _tight_logs) if exponential else (MEAN, _tight_values)
    return bool(found) and all(
        len(one.n) == len(budgets) and (one.trials == trials).all() and check(one, precision)
        for one in found
        if one.statistic == statistic
    )


def _tight_labels(stops: Stops, precision: float) -> bool:
    """Once a trial is capped, no further trials can give the mean."""
    return stops.mean is None or np.ptp(stops.mean.interval) / 2 <= precision * stops.mean.value


def _tight_values(mean: Series, precision: float) -> bool:
    near = (mean.high - mean.low) / 2 <= precision * mean.value
    return bool((near & ~mean.flaws[DOMINATED]).all())


def _tight_logs(typical: Series, precision: float) -> bool:
    half = (log2(typical.high) - log2(typical.low)) / 2
    if not (half <= precision * np.maximum(-log2(typical.value), 1.0))[typical.reliable].all():
        return False
    fitted = window(typical, Options())
    if fitted is None:
        return True
    # A curve that hardly falls is measured against the best rate, or it would never be done.
    best = (typical.info.facts.capacity or 0.0) / typical.info.angles
    low, high = fitted.exponent.interval
    return (high - low) / 2 <= precision * max(fitted.exponent.value, best)
