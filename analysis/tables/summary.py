"""The summary and the rates, as polars DataFrames and as CSV."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from analysis.options import POWER
from analysis.stats.fitting import slopes_to_each
from analysis.stats.series import GRAVEST, Estimate, Series, Values, exp2
from analysis.store.results import Outs, Results
from analysis.tables.study import Study, study
from analysis.theory import theorems
from analysis.theory.verdicts import Assessment, Judgement

Schema = Mapping[str, Any]

CURVE: Schema = {
    **dict.fromkeys(("curve", "algorithm", "channel"), pl.String),
    **dict.fromkeys(("p", "kappa", "mu"), pl.Float64),
    "d": pl.Int64,
    **dict.fromkeys(("target", "params"), pl.String),
    "seed": pl.UInt64,
    **dict.fromkeys(("version", "estimator"), pl.String),
    "population_size": pl.Int64,
    **dict.fromkeys(("task", "model", "final_model", "data"), pl.String),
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
    "law": pl.String,
    **dict.fromkeys(("exponent", "ci_low", "ci_high"), pl.Float64),
    **dict.fromkeys(("n_min", "n_max"), pl.Int64),
    **dict.fromkeys(("theory", "constant", "constant_ci_low", "constant_ci_high"), pl.Float64),
    **dict.fromkeys(("verdict", "reason", "bound", "guarantee"), pl.String),
    "guarantee_exponent": pl.Float64,
    "guarantee_holds": pl.Boolean,
    "passive_exponent": pl.Float64,
    "scope": pl.String,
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
            quantiles, tails, worst, n_min, n_max, common_window, law, expect: see docs/results.md.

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


def with_interval(name: str, estimate: Estimate) -> dict[str, Any]:
    low, high = estimate.interval
    return {name: estimate.value, "ci_low": low, "ci_high": high}


def by_assessment(findings: Sequence[Judgement]) -> Iterator[tuple[Assessment, Any, Any]]:
    """Each assessment, the rows in it of these judgements, and their places among them."""
    groups = defaultdict(list)
    for place, judgement in enumerate(findings):
        groups[judgement.assessment].append((judgement.row, place))
    for assessment, pairs in groups.items():
        rows, places = np.array(pairs).T
        yield assessment, rows, places


class _Columns:
    """A table that is filled in a few rows at a time. What is never set is null, and so is NaN."""

    def __init__(self, schema: Schema, height: int) -> None:
        self._schema = schema
        self._columns = {
            name: np.full(height, np.nan if kind == pl.Float64 else None)
            for name, kind in schema.items()
        }

    def fill(self, places: np.ndarray, rows: Any, values: Mapping[str, Any]) -> None:
        """Each value is an array, of which it takes these rows, or one for all."""
        for name, value in values.items():
            self._columns[name][places] = value[rows] if isinstance(value, np.ndarray) else value

    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(
            pl.Series(name, values, nan_to_null=True)
            if kind == pl.Float64
            else pl.Series(name, values.tolist(), kind)
            for (name, kind), values in zip(self._schema.items(), self._columns.values())
        )


def _names(series: Sequence[Series]) -> pl.DataFrame:
    infos = {info: place for place, info in enumerate(dict.fromkeys(one.info for one in series))}
    curves = frame((info.columns for info in infos), CURVE)
    statistics = {statistic: statistic.name for statistic in {one.statistic for one in series}}
    return curves[np.array([infos[one.info] for one in series], dtype=int)].with_columns(
        pl.Series("metric", [one.metric for one in series], pl.String),
        pl.Series("statistic", [statistics[one.statistic] for one in series], pl.String),
    )


def summary_table(found: Study) -> pl.DataFrame:
    every = [*(judgement.series for judgement in found.findings), *found.measures]
    lengths = np.array([len(series.n) for series in every], dtype=int)
    starts, cells = lengths.cumsum() - lengths, _Columns(_CELL, lengths.sum())
    for assessment, rows, places in by_assessment(found.findings):
        own = starts[places, None] + np.arange(assessment.stack.n.shape[1])
        cells.fill(own, rows, _judged_cells(assessment))
    for start, series in zip(starts[len(found.findings) :], found.measures):
        cells.fill(start + np.arange(len(series.n)), ..., _cells(series))
    table = _names(every)[np.repeat(np.arange(len(every)), lengths)].hstack(cells.frame())
    return table.select(*CURVE, "n", pl.exclude(*CURVE, "n"))


def _cells(values: Values) -> dict[str, Any]:
    return {
        "n": values.n,
        "value": values.value,
        "ci_low": values.low,
        "ci_high": values.high,
        "trials": values.trials,
        "reliable": values.reliable,
        "flaw": np.array(GRAVEST)[values.marks],
    }


def _judged_cells(assessment: Assessment) -> dict[str, Any]:
    slope, half = slopes_to_each(assessment.stack, assessment.law)
    bounds = {"lower_bound": assessment.lower, "upper_bound": assessment.upper}
    return {
        **_cells(assessment.stack),
        "local_exponent": slope,
        "local_ci_low": slope - half,
        "local_ci_high": slope + half,
        **{name: exp2(bound.logs) for name, bound in bounds.items() if bound},
    }


def rates_table(findings: Sequence[Judgement]) -> pl.DataFrame:
    rates = _Columns(_RATES, len(findings))
    for assessment, rows, places in by_assessment(findings):
        rates.fill(places, rows, _rates(assessment))
        for where, values in _further_rates(assessment):
            rates.fill(places[where[rows]], rows[where[rows]], values)
    return _names([judgement.series for judgement in findings]).hstack(rates.frame())


def _rates(assessment: Assessment) -> dict[str, Any]:
    stack, case, limit = assessment.stack, assessment.case, assessment.limit
    columns = {
        "law": assessment.law,
        "verdict": np.array([decision.words for decision in assessment.decisions], dtype=object),
        "reason": np.array(assessment.reasons, dtype=object),
        "scope": assessment.scope,
    }
    if limit:
        columns |= {"theory": limit.exponent[:, 0], "bound": limit.name}
    if assessment.guarantee:
        columns["guarantee"], columns["guarantee_exponent"] = assessment.guarantee
    if case.noise.informative and (assessment.law == POWER or case.noise.bounded):
        columns["passive_exponent"] = theorems.margin_exponents(stack, case, active=False)
    return columns


def _further_rates(assessment: Assessment) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
    """The columns that only some series have, and which those are."""
    lines, n = assessment.lines, assessment.stack.n
    window = {"n_min": lines.first(n), "n_max": lines.last(n)}
    yield lines.holds, {**with_interval("exponent", lines.exponent), **window}
    if constant := assessment.log_constant:
        values = exp2(np.array([constant.value, *constant.interval]))
        # Far from the theory's exponent, it can pass a float's range.
        known = lines.holds & (values[0] > 0) & (values[0] < np.inf)
        yield known, dict(zip(("constant", "constant_ci_low", "constant_ci_high"), values))
    if upper := assessment.upper:
        holds = ~assessment.above_upper.any(axis=1)
        yield (
            np.isfinite(upper.logs).any(axis=1),
            {"guarantee": upper.name, "guarantee_holds": holds},
        )


def to_csv(table: pl.DataFrame) -> str:
    """A spreadsheet would run a name that starts like a formula; an apostrophe keeps it text."""
    risky = table.select(pl.col(pl.String).str.head(1).is_in(list("=+-@\t\r")).any())
    names = [column.name for column in risky if column.item()]
    return table.with_columns(pl.col(names).str.replace(r"^([=+\-@\t\r])", "'$1")).write_csv()
