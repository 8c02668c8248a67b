"""The summary and the rates, as polars DataFrames and as CSV."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from analysis.options import POWER
from analysis.stats.fitting import local_slopes
from analysis.stats.series import Estimate, Series, exp2
from analysis.store.results import Outs, Results
from analysis.tables.study import Study, study
from analysis.theory import theorems
from analysis.theory.bounds import Bound
from analysis.theory.verdicts import Finding

Schema = Mapping[str, Any]

CURVE: Schema = {
    **dict.fromkeys(("curve", "algorithm", "channel"), pl.String),
    **dict.fromkeys(("p", "kappa", "mu"), pl.Float64),
    "d": pl.Int64,
    **dict.fromkeys(("target", "params"), pl.String),
    "seed": pl.UInt64,
    **dict.fromkeys(("version", "estimator"), pl.String),
    "population_size": pl.Int64,
    "task": pl.String,
}
SERIES: Schema = {**CURVE, "metric": pl.String, "statistic": pl.String}
_CELL: Schema = {
    "n": pl.Int64,
    **dict.fromkeys(("value", "ci_low", "ci_high"), pl.Float64),
    "trials": pl.Int64,
    "reliable": pl.Boolean,
    "flaw": pl.String,
    **dict.fromkeys(("local_exponent", "local_ci_low", "local_ci_high"), pl.Float64),
    **dict.fromkeys(("lower_bound", "upper_bound"), pl.Float64),
}
_RATES: Schema = {
    **SERIES,
    "law": pl.String,
    **dict.fromkeys(("exponent", "ci_low", "ci_high"), pl.Float64),
    **dict.fromkeys(("n_min", "n_max"), pl.Int64),
    **dict.fromkeys(("theory", "constant", "constant_ci_low", "constant_ci_high"), pl.Float64),
    **dict.fromkeys(("verdict", "reason", "bound", "guarantee"), pl.String),
    "guarantee_exponent": pl.Float64,
    "guarantee_holds": pl.Boolean,
    "passive_exponent": pl.Float64,
}


def summarize(out: Outs, **options: Any) -> pl.DataFrame:
    """Each statistic at each n, with its 95% interval. docs/verdicts.md gives the methods.

    Args:
        out: a results folder or its URI, or a list of them.
        options: any of these. Those of the last line default to the sweep's own.
            where: keep the curves with these values, such as {"algorithm": ["pba", "bz"]}. A key
                is any of a curve's columns or parameters.
            latest: keep only the version of each learner that was run last.
            pool_seeds: join the curves that differ only in the seed.
            quantiles, tails, worst, n_min, n_max, law, expect: see docs/results.md.

    Returns:
        The rows of summary.csv: one for each curve, n, metric and statistic.

    >>> table = summarize(example, where={"algorithm": "pba"}, quantiles=0.9)
    >>> table["statistic"].unique(maintain_order=True).to_list()
    ['mean', 'typical', 'median', 'quantile_0.9']
    """
    results = Results(out, options)
    table = summary_table(study(results, options))
    results.warn()
    return table


def fit_rates(out: Outs, **options: Any) -> pl.DataFrame:
    """The exponent of each statistic, and its verdict. docs/theory.md has the bounds' sources.

    Args:
        out: a results folder or its URI, or a list of them.
        options: as for `summarize`.

    Returns:
        The rows of rates.csv: one for each curve, metric and statistic.

    >>> rates = fit_rates(example, where={"algorithm": "pba"})
    >>> typical = rates.filter(metric="error", statistic="typical").row(0, named=True)
    >>> typical["bound"], round(typical["theory"], 3), round(typical["exponent"], 1)
    ('capacity C', 0.531, 0.5)
    """
    results = Results(out, options)
    table = rates_table(study(results, options).findings)
    results.warn()
    return table


def frame(rows: Iterable[Mapping[str, Any]], schema: Schema) -> pl.DataFrame:
    """A key that a row lacks is null, and so is NaN."""
    rows = list(rows)
    columns = {name: [row.get(name) for row in rows] for name in schema}
    return pl.DataFrame(columns, schema=schema).fill_nan(None)


def series_columns(series: Series) -> dict[str, Any]:
    return {**series.info.columns, "metric": series.metric, "statistic": series.statistic.name}


def with_interval(name: str, estimate: Estimate) -> dict[str, float]:
    low, high = estimate.interval
    return {name: estimate.value, "ci_low": low, "ci_high": high}


def summary_table(found: Study) -> pl.DataFrame:
    every = [*(finding.series for finding in found.findings), *found.measures]
    cells = [*map(_judged_cells, found.findings), *map(_cells, found.measures)]
    columns = {
        name: list(chain.from_iterable(some[name] for some in cells))
        if kind == pl.String or not cells
        else np.concatenate([some[name] for some in cells])
        for name, kind in _CELL.items()
    }
    owners = np.repeat(np.arange(len(cells)), [len(some["n"]) for some in cells])
    names = frame(map(series_columns, every), SERIES)[owners]
    table = names.hstack(pl.DataFrame(columns, schema=_CELL).fill_nan(None))
    return table.select(*CURVE, "n", pl.exclude(*CURVE, "n"))


def _cells(series: Series) -> dict[str, Any]:
    return {
        **dict.fromkeys(_CELL, np.full(len(series.n), np.nan)),
        "n": series.n,
        "value": series.value,
        "ci_low": series.low,
        "ci_high": series.high,
        "trials": series.trials,
        "reliable": series.reliable,
        "flaw": series.flaw,
    }


def _judged_cells(finding: Finding) -> dict[str, Any]:
    series = finding.series
    nothing = np.full(len(series.n), np.nan)
    slopes, slope, half = local_slopes(series, finding.law), nothing.copy(), nothing.copy()
    slope[slopes.ends], half[slopes.ends] = slopes.exponent, slopes.half_width

    def values(bound: Bound | None) -> np.ndarray:
        return nothing if bound is None else exp2(bound.logs)

    return {
        **_cells(series),
        "local_exponent": slope,
        "local_ci_low": slope - half,
        "local_ci_high": slope + half,
        "lower_bound": values(finding.lower),
        "upper_bound": values(finding.upper),
    }


def rates_table(findings: Sequence[Finding]) -> pl.DataFrame:
    return frame(map(_rate, findings), _RATES)


def _rate(finding: Finding) -> dict[str, Any]:
    series, fit, rate = finding.series, finding.fit, finding.rate
    row = {**series_columns(series), "law": finding.law}
    row["verdict"], row["reason"] = finding.verdict
    if fit:
        row |= with_interval("exponent", fit.exponent)
        row |= {"n_min": int(fit.n[0]), "n_max": int(fit.n[-1])}
    if rate:
        row |= {"theory": rate.exponent, "bound": rate.name}
    if fit and rate:
        constant = fit.log_constant(rate.exponent)
        values = exp2(np.array([constant.value, *constant.interval]))
        if 0 < values[0] < np.inf:  # far from the theory's exponent, it can pass a float's range
            row |= dict(zip(("constant", "constant_ci_low", "constant_ci_high"), values.tolist()))
    if finding.guarantee:
        row["guarantee"], row["guarantee_exponent"] = finding.guarantee
    if finding.upper:
        row |= {"guarantee": finding.upper.name, "guarantee_holds": len(finding.above_upper) == 0}
    if series.info.informative and (finding.law == POWER or series.info.facts.kappa == 1):
        row["passive_exponent"] = theorems.margin_exponent(series, active=False)
    return row


def to_csv(table: pl.DataFrame) -> str:
    """A spreadsheet would run a name that starts like a formula; an apostrophe keeps it text."""
    return table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'$1")).write_csv()
