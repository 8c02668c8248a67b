"""How an exponent, or the constant of a power law, scales with μ, p or d."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from analysis.options import EXPONENTIAL
from analysis.stats.fitting import slope_weights
from analysis.stats.series import MEAN, Estimate
from analysis.store.curve_info import CurveInfo, joined
from analysis.store.results import Outs, Results
from analysis.tables.study import study
from analysis.tables.summary import SERIES, frame, series_columns, with_interval
from analysis.theory.theorems import MINIMAX, PASSIVE_RATE
from analysis.theory.verdicts import Finding

_SCALING = {
    **{name: kind for name, kind in SERIES.items() if name != "curve"},
    **dict.fromkeys(("family", "quantity", "axis", "against"), pl.String),
    **dict.fromkeys(("power", "ci_low", "ci_high", "theory"), pl.Float64),
    "curves": pl.Int64,
}


def fit_scaling(out: Outs, **options: Any) -> pl.DataFrame:
    """Fit quantity ∝ against^power over curves that differ only in μ, p or d, as in scaling.csv.

    The quantity is the exponent of an exponential law, or the constant of a power law. The
    predictions follow from Shayovitz and Feder's Theorems 4.2 and 5.1 and Castro and Nowak's
    Theorem 1; see docs/theory.md.

    Args:
        out: A results folder.
        options: As for `summarize`.

    Returns:
        One row for each family of curves and statistic, with `power`, its 95% interval `ci_low`
        to `ci_high`, and the `theory`.

    Bisection's exponent is proportional to the channel's capacity:

    >>> import contextlib, io, sweep, tempfile
    >>> job = "grid.p=[0.05,0.1]", "cluster=inline", "analysis.figures=0"
    >>> with tempfile.TemporaryDirectory() as out, contextlib.redirect_stdout(io.StringIO()):
    ...     table = fit_scaling(sweep.run(*job, f"out={out}"))
    >>> row = table.filter(metric="error", statistic="typical").row(0, named=True)
    >>> row["against"], round(row["power"], 1)
    ('capacity', 1.0)
    """
    results = Results(out, options)
    table = scaling_table(study(results, options).findings)
    results.warn()
    return table


def position(info: CurveInfo, axis: str) -> float | None:
    return info.curve.d if axis == "d" else info.curve.axis(axis)


def families(findings: Iterable[Finding], axis: str) -> list[list[Finding]]:
    """Groups of two or more fitted findings that differ only along `axis`, in its order."""
    groups, keys = defaultdict(list), {}
    for finding in findings:
        series = finding.series
        curve = series.info.curve
        if finding.fit and position(series.info, axis) is not None:
            if curve not in keys:
                rest = {k: v for k, v in curve.channel.parameters.items() if k != axis}
                noise = replace(curve.channel, parameters=rest)
                keys[curve] = replace(curve, channel=noise, d=0 if axis == "d" else curve.d)
            groups[keys[curve], series.metric, series.statistic, finding.law].append(finding)
    return [
        sorted(group, key=lambda finding: position(finding.series.info, axis) or 0)
        for group in groups.values()
        if len(group) > 1
    ]


def scaling_table(findings: Sequence[Finding]) -> pl.DataFrame:
    rows = [_row(group, axis) for axis in ("mu", "p", "d") for group in families(findings, axis)]
    return frame(filter(None, rows), _SCALING)


def _row(family: Sequence[Finding], axis: str) -> dict[str, Any] | None:
    exponential = family[0].law == EXPONENTIAL
    usable = [(finding, log) for finding in family if (log := _log_quantity(finding))]
    if len(usable) < 2:
        return None
    family, logs = zip(*usable)
    infos = [finding.series.info for finding in family]
    # Each is measured against the variable in which the theory has a plain power.
    if axis == "p":
        against, x = "capacity", [info.facts.capacity for info in infos]
    elif axis == "d" and exponential:
        against, x = "d - 1", [info.angles for info in infos]
    else:
        against, x = axis, [position(info, axis) for info in infos]
    if not all(x) or len(set(x)) < 2:
        return None
    weights = slope_weights(np.log2(np.array(x, dtype=float)))
    power = Estimate(
        float(sum(weight * log.value for weight, log in zip(weights, logs))),
        # Curves meet the same targets, so their groups are left out together.
        np.sum([weight * log.shifts for weight, log in zip(weights, logs)], axis=0),
        min(log.groups for log in logs),
    )
    rates = [finding.rate.exponent for finding in family if finding.rate]
    if exponential:
        predicted = float((weights * np.log2(rates)).sum()) if len(rates) == len(family) else None
    else:
        predicted = _constant_power(family[0], axis)
    return {
        **series_columns(family[0].series),
        axis: None,
        "family": joined(infos[0].name.without(axis)),
        "quantity": "exponent" if exponential else "constant",
        "axis": axis,
        "against": against,
        **with_interval("power", power),
        "theory": predicted,
        "curves": len(family),
    }


def _log_quantity(finding: Finding) -> Estimate | None:
    fit = finding.fit
    assert fit is not None
    if finding.law != EXPONENTIAL:
        return fit.log_constant(finding.rate.exponent) if finding.rate else None
    value, shifts, groups, _ = fit.exponent
    if not fit.exponent.interval[0] > 0:
        return None
    return Estimate(float(np.log2(value)), shifts / value / np.log(2), groups)


def _constant_power(finding: Finding, axis: str) -> float | None:
    """The error is a function of μ²n, and the excess risk is μ·error^κ."""
    series, rate = finding.series, finding.rate
    assert rate is not None
    kappa = series.info.facts.kappa
    if rate.name not in (MINIMAX, PASSIVE_RATE):
        return None
    if axis == "mu" and kappa > 1:
        return (series.metric == "excess_risk") - 2 * rate.exponent
    # Margins shrink as 1/√d, and the labels are shared among d directions.
    known = (axis, kappa, series.metric, series.statistic) == ("d", 2, "excess_risk", MEAN)
    return 1.5 if known and series.info.facts.active else None
