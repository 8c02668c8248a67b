"""How an exponent, or the constant of a power law, scales with μ, p or d."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from analysis.options import EXPONENTIAL
from analysis.stats.fitting import slope_weights
from analysis.stats.series import MEAN, Estimate
from analysis.store.curve_info import CurveInfo, Name, joined
from analysis.store.digest import GROUPS
from analysis.store.results import Outs, Results
from analysis.tables.study import study
from analysis.tables.summary import SERIES, by_assessment, frame, series_columns, with_interval
from analysis.theory.theorems import MINIMAX, PASSIVE_RATE
from analysis.theory.verdicts import Assessment, Judgement

_SCALING = {
    **{name: kind for name, kind in SERIES.items() if name != "curve"},
    **dict.fromkeys(("family", "quantity", "axis", "against"), pl.String),
    **dict.fromkeys(("power", "ci_low", "ci_high", "theory"), pl.Float64),
    "curves": pl.Int64,
}


def fit_scaling(out: Outs, **options: Any) -> pl.DataFrame:
    """Fit quantity ∝ against^power over curves that differ only in μ, p or d, as in scaling.csv.

    The quantity is the exponent of an exponential law, or the constant of a power law. The
    predictions follow from the channel's capacity and from Castro and Nowak's Theorem 1; see
    docs/theory.md.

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


def families(findings: Sequence[Judgement], axis: str) -> list[list[Judgement]]:
    """Groups of two or more fitted series that differ only along `axis`, in its order."""
    places = {info: position(info, axis) for info in {one.series.info for one in findings}}
    if len(set(places.values()) - {None}) < 2:
        return []
    numbers: dict[tuple[Name, str], int] = {}
    family = {
        info: numbers.setdefault((info.name.without(axis), info.curve.task.name), len(numbers))
        for info, place in places.items()
        if place is not None
    }
    groups = defaultdict(list)
    for finding in findings:
        series = finding.series
        if series.info in family and finding.fitted:
            groups[family[series.info], series.metric, series.statistic, finding.law].append(
                finding
            )
    return [
        sorted(group, key=lambda finding: places[finding.series.info] or 0)
        for group in groups.values()
        if len(group) > 1
    ]


def scaling_table(findings: Sequence[Judgement]) -> pl.DataFrame:
    rows = [_row(group, axis) for axis in ("mu", "p", "d") for group in families(findings, axis)]
    return frame(filter(None, rows), _SCALING)


def _row(family: Sequence[Judgement], axis: str) -> dict[str, Any] | None:
    exponential = family[0].law == EXPONENTIAL
    logs = Estimate(
        np.empty(len(family)), np.empty((len(family), GROUPS)), np.zeros(len(family), int)
    )
    rates = np.full(len(family), np.nan)
    for assessment, rows, places in by_assessment(family):
        own = _log_quantities(assessment, rows)
        logs.value[places], logs.shifts[places], logs.groups[places] = (
            own.value,
            own.shifts,
            own.groups,
        )
        rates[places] = assessment.limit.exponent[rows, 0] if assessment.limit else np.nan
    usable = np.flatnonzero(~np.isnan(logs.value)).tolist()
    family, logs, rates = [family[place] for place in usable], logs[usable], rates[usable]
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
    # Curves meet the same targets, so their groups are left out together.
    shifts = (weights[:, None] * logs.shifts).sum(axis=0)
    power = Estimate((weights * logs.value).sum(), shifts, logs.groups.min())
    predicted = (
        (weights * np.log2(rates)).sum() if exponential else _constant_power(family[0], axis)
    )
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


def _log_quantities(assessment: Assessment, rows: np.ndarray) -> Estimate:
    """log₂ of each exponent or constant; NaN for a series that has none."""
    exponent = assessment.lines.exponent
    if assessment.law != EXPONENTIAL:
        constant = assessment.log_constant
        return constant[rows] if constant else replace(exponent[rows], value=np.nan)
    value = np.where(exponent.interval[0][rows] > 0, exponent.value[rows], np.nan)
    shifts = exponent.shifts[rows] / value[:, None] / np.log(2)
    return Estimate(np.log2(value), shifts, exponent.groups[rows])


def _constant_power(finding: Judgement, axis: str) -> float | None:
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
