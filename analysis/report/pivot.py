"""`analysis.table`: results as a paper has them, such as learners by κ."""

import json
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from analysis.errors import AnalysisError
from analysis.options import as_list
from analysis.report.choosing import Chosen, plain, relabelled
from analysis.report.content import Entry, between, listed, number, plus_minus
from analysis.store.curve_info import CurveInfo, joined
from analysis.store.results import Outs
from analysis.tables.gains import find_gains

_SYMBOLS = {"kappa": "κ", "mu": "μ", "delta": "δ"}
_NOT_CHOICES = ("curve", "params")
_UNRELIABLE = "†"
_Places = dict[tuple[tuple, tuple], Entry]
"""By the values that name its row, and its column."""


class _Value(NamedTuple):
    info: CurveInfo
    entry: Entry
    n: int | None = None
    theory: str = ""
    """The name of the theory's rate, if this is that and no measurement."""


def table(
    out: Outs,
    rows: str | Sequence[str] = "algorithm",
    columns: str | Sequence[str] = "kappa",
    value: str = "exponent",
    labels: Mapping[str, str] | None = None,
    *,
    metric: str | None = None,
    statistic: str | None = None,
    n: int | None = None,
    theory: bool = False,
    intervals: bool = True,
    **options: Any,
) -> pl.DataFrame:
    """One number for each curve, with its 95% interval, laid out for a paper. `latex` sets it.

    Args:
        out: a results folder or its URI, or a list of them.
        rows, columns: each a column or a parameter of the curves, as for `where`, or a list of
            them. For a statistic, "n" is one too. Together they must tell the curves apart.
        value: "exponent"; "area", under a learning curve on a pool or a table; or a statistic,
            such as "mean", "typical" or "quantile_0.9".
        labels: your names, by algorithm or by the text that a row or column would get. Learners
            come in this order. They may hold mathematics between dollar signs.
        metric: by default the one by which the report judges the curves.
        statistic: whose exponent; by default the one by which the report judges the curves.
        n: for a statistic; by default the largest that all the curves have.
        theory: add the theory's exponents, as if each rate were a learner.
        intervals: if false, the frame holds plain numbers, and not text.
        options: as for `summarize`, such as `where` and `common_window`.

    Returns:
        A column for each of `rows`, and one for each value of `columns`. A curve with no exponent
        has a null. An unreliable value has a †, or is null among plain numbers.

    >>> table(example, columns="p", labels={"pba": "Bisection"}, where={"algorithm": "pba"}).rows()
    [('Bisection', '0.5... ± 0.0...')]
    >>> table(example, columns="n", value="mean", intervals=False).columns
    ['algorithm', 'n = 10', 'n = 20', 'n = 30', 'n = 40']
    """
    down, across = as_list(rows), as_list(columns)
    if value != "exponent" and (statistic or theory):
        raise AnalysisError(f'value={value!r}: statistic= and theory= are for value="exponent"')
    if value in ("exponent", "area") and (n is not None or "n" in (*down, *across)):
        raise AnalysisError(f"value={value!r} is for a range of n: set that with n_min and n_max")
    wanted = {"exponent": statistic, "area": "mean"}.get(value, value)
    chosen = Chosen.of(out, metric or ("error" if value == "area" else None), wanted, options)
    if value == "exponent":
        values = list(_exponents(chosen, theory))
    elif value == "area":
        values = _areas(chosen)
    else:
        values = list(_statistics(chosen, n, every_n="n" in (*down, *across)))
    placed = _placed(values, down, across, labels or {})
    frame = _frame(placed, down, across, labels or {}, intervals)
    if any(one.entry.text.endswith(_UNRELIABLE) for one in values):
        shown = f"marked {_UNRELIABLE}" if intervals else "null"
        warnings.warn(f"Unreliable values are {shown}: summarize says why.", stacklevel=2)
    chosen.study.results.warn()
    return frame


def _exponents(chosen: Chosen, theory: bool) -> Iterator[_Value]:
    if not chosen.findings:
        raise AnalysisError(f'{chosen.series[0].metric} gets no exponent: try value="mean"')
    if len({finding.law for finding in chosen.findings}) > 1:
        warnings.warn(
            "Some of these exponents are in bits a label, and some are powers of 1/n. fit_rates"
            " gives each one's law.",
            stacklevel=3,
        )
    for finding in chosen.findings:
        fit, info = finding.fit, finding.series.info
        entry = plus_minus(fit.exponent.value, *fit.exponent.interval) if fit else Entry("")
        yield _Value(info, entry)
        if theory and finding.rate:
            yield _Value(info, number(finding.rate.exponent), theory=finding.rate.name)


def _areas(chosen: Chosen) -> list[_Value]:
    metric = chosen.series[0].metric
    gains = [one for one in find_gains(chosen.study) if one.series.metric == metric]
    if not gains:
        raise AnalysisError(f'value="area": no chosen curve has its {metric} on a pool or a table')
    return [_Value(one.series.info, plus_minus(*one.area)) for one in gains]


def _statistics(chosen: Chosen, n: int | None, every_n: bool) -> Iterator[_Value]:
    shared = sorted(set.intersection(*(set(series.n.tolist()) for series in chosen.series)))
    if n is not None and n not in shared:
        raise AnalysisError(f"n={n!r}: the chosen curves all have n in {shared}")
    if not (shared or every_n):
        raise AnalysisError('the chosen curves have no n in common: try columns="n", or where=')
    for series in chosen.series:
        cells = series.n == (n or shared[-1]) if n or not every_n else series.n >= 0
        for cell in np.flatnonzero(cells):
            entry = between(series.value[cell], series.low[cell], series.high[cell])
            text = entry.text + _UNRELIABLE * (not series.reliable[cell])
            yield _Value(series.info, entry._replace(text=text), int(series.n[cell]))


def _keys(value: _Value, labels: Mapping[str, str]) -> dict[str, Any]:
    """All that can name its row or its column."""
    columns = {key: one for key, one in value.info.columns.items() if key not in _NOT_CHOICES}
    keys = {**json.loads(value.info.columns["params"]), **columns, "n": value.n}
    keys = {key: plain(one) if isinstance(one, str) else one for key, one in keys.items()}
    return keys | {"algorithm": value.theory or relabelled(value.info, labels).learner}


def _placed(
    values: Sequence[_Value], down: Sequence[str], across: Sequence[str], labels: Mapping[str, str]
) -> _Places:
    """The learners come in the order of their labels, and the theory last."""
    order = {name: place for place, name in enumerate(labels)}

    def turn(value: _Value) -> tuple[str, int]:
        return value.theory, order.get(value.info.columns["algorithm"], len(order))

    keyed = [(value, _keys(value, labels)) for value in sorted(values, key=turn)]
    known = dict.fromkeys(key for _, keys in keyed for key in keys if keys[key] is not None)
    if unknown := [key for key in (*down, *across) if key not in known]:
        raise AnalysisError(f"no chosen curve has {unknown[0]!r}. Choose from {', '.join(known)}")
    places: _Places = {}
    holders: dict[tuple[tuple, tuple], dict[str, Any]] = {}
    for value, keys in keyed:
        at = tuple(map(keys.get, down)), tuple(map(keys.get, across))
        if at in places and not (value.theory and places[at] == value.entry):
            differing = [key for key in known if keys.get(key) != holders[at].get(key)]
            raise AnalysisError(
                f"curves that differ in {listed(differing, 3) or 'their versions'} would share a"
                " place in the table: add that to rows= or columns=, or choose with where="
            )
        places[at], holders[at] = value.entry, keys
    return places


def _frame(
    places: _Places,
    down: Sequence[str],
    across: Sequence[str],
    labels: Mapping[str, str],
    intervals: bool,
) -> pl.DataFrame:
    def named(key: str, one: Any, heading: bool) -> str:
        text = "" if one is None else f"{one:g}" if isinstance(one, float) else str(one)
        if heading and isinstance(one, int | float):
            text = f"{_SYMBOLS.get(key, key)} = {text}"
        return text if text in labels.values() else labels.get(text, text)

    def content(entry: Entry | None) -> str | float | None:
        if entry is None or not entry.numbers:
            return None
        return entry.text if intervals else None if _UNRELIABLE in entry.text else entry.numbers[0]

    lines, heads = (_in_order(side) for side in zip(*places))
    columns = [
        pl.Series(labels.get(key, key), [named(key, line[i], False) for line in lines])
        for i, key in enumerate(down)
    ]
    for head in heads:
        name = joined(named(key, one, True) for key, one in zip(across, head)) or "value"
        if name in [column.name for column in columns]:
            raise AnalysisError(f"two columns would be called {name!r}: change labels= or columns=")
        contents = [content(places.get((line, head))) for line in lines]
        columns.append(pl.Series(name, contents, pl.String if intervals else pl.Float64))
    return pl.DataFrame(columns)


def _in_order(keys: Sequence[tuple]) -> list[tuple]:
    """Each once. Numbers rise, and names keep the order in which they come."""
    seen = {one: place for place, one in enumerate(dict.fromkeys(x for key in keys for x in key))}

    def rank(one: Any) -> tuple[bool, float]:
        return (False, one) if isinstance(one, int | float) else (True, seen[one])

    return sorted(set(keys), key=lambda key: [*map(rank, key)])
