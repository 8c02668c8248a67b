"""How small is each learner's error, and which learner is best?"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from analysis.report.charts import exponent_charts, has_bounds, value_charts
from analysis.report.content import Entry, Lookup, Row, Section, Sheet, between, listed, number
from analysis.report.panels import grouped, setting, where
from analysis.stats.series import FAILED
from analysis.tables.ranking import ranking
from analysis.tables.study import Study
from analysis.tables.summary import summary_table

_CAPTION = (
    "The learners of each setting, best first, at the largest n at which the most of them are"
    " reliable."
)
_ON_POOLS = " On a pool they are ranked by the area under the whole curve."
_HEADER = (
    *("setting", "statistic", "n", "learner", "rank"),
    *("value (95% interval)", "times the best", "not ranked"),
)
_TERMS = {
    "rank": "Each learner is compared with the first of the rank above it, trial by trial. It"
    " shares that rank if the 95% interval of their ratio includes 1.",
    "times the best": "Its value over the best learner's, with the 95% interval of that ratio. The"
    " trials are paired, so this is sharper than the two values' own intervals.",
    "area": "The area under the learning curve, divided by its range of n. Smaller is better.",
}
_MOST_PRINTED, _MOST_NAMED = 16, 4
_MOST_LOOKED_UP = 40_000
"""Rows that the page holds for a reader to look up, at about 70 bytes each."""

_Standing = Mapping[str, Any]
"""A row of the ranking, with its curve's `info`."""


def section(study: Study) -> Section:
    files = {"summary.csv": summary_table(study)}
    if (ranks := ranking(study)).is_empty():
        return Section("Errors", files=files)
    infos = {one.series.info.curve.id: one.series.info for one in study.headlines}
    shown = [{**row, "info": infos[row["curve"]]} for row in _answering(ranks).to_dicts()]
    settings = grouped(shown, lambda row: (row["setting"], row["info"].curve.estimator))
    rows = [_row(standing, len(rivals) > 1) for rivals in settings for standing in rivals]
    lookup, remarks = _lookup(ranks)
    caption = _CAPTION + _ON_POOLS * any(info.on_pool for info in infos.values())
    ranked = [[row for row in rivals if row["rank"]] for rivals in settings]
    contests = [rivals for rivals in ranked if len(rivals) > 1]
    # Gains and worst cases have rankings of their own.
    searched = any(info.facts.worst_case for info in infos.values())
    own = not searched and not all(rivals[0]["info"].on_pool for rivals in contests)
    leads = own or not (has_bounds(study) or contests)
    printed = leads and len(rows) <= _MOST_PRINTED
    return Section(
        "Errors",
        "Which learner is best?" if contests else "How small does the error get?",
        answer=list(_winners(contests, shown) if contests else _extremes(shown)),
        leads=leads,
        sheets=[Sheet("errors", caption, _HEADER, rows, keys=4, printed=printed, lookup=lookup)],
        remarks=remarks,
        charts=[] if has_bounds(study) else value_charts(study).charts + exponent_charts(study),
        terms=_TERMS,
        files=files,
    )


def _answering(ranks: pl.DataFrame) -> pl.DataFrame:
    """Each setting's ranking, and then the last row of each curve that has no part in it."""
    left_out = ranks.filter(~pl.col("shown").any().over("curve")).unique(
        "curve", keep="last", maintain_order=True
    )
    nothing = dict.fromkeys(("rank", "ratio", "ratio_ci_low", "ratio_ci_high"))
    flaw = pl.col("flaw").fill_null("not run at the others' n")
    unranked = left_out.with_columns(flaw, **nothing)
    return pl.concat([ranks.filter("shown"), unranked], how="vertical_relaxed")


def _row(standing: _Standing, rivals: bool) -> Row:
    flaw = standing["flaw"] or ""
    return (
        setting(standing["info"].name),
        standing["title"],
        number(standing["n"], ","),
        standing["learner"],
        number(standing["rank"] if rivals else None, ","),
        between(standing["value"], standing["ci_low"], standing["ci_high"]),
        _ratio(standing),
        Entry(flaw, tone="suspect" if flaw == FAILED else None),
    )


def _ratio(standing: _Standing) -> Entry:
    return between(standing["ratio"], standing["ratio_ci_low"], standing["ratio_ci_high"])


def _lookup(ranks: pl.DataFrame) -> tuple[Lookup | None, list[str]]:
    """The ranking at every n, or at evenly spread ones if they are too many."""
    rows = ranks.drop_nulls("n")
    if rows.is_empty() or rows["shown"].all():
        return None, []
    step = -(-rows.height // _MOST_LOOKED_UP)
    rows = rows.filter((pl.col("n").rank("dense", descending=True).over("setting") - 1) % step == 0)
    alone = pl.len().over("setting", "n") == 1

    def intervals(*names: str) -> list[str]:
        return [between(*numbers).text for numbers in rows.select(names).iter_rows()]

    columns = (
        *(rows[name].to_list() for name in ("setting", "title")),
        [f"{n:,}" for n in rows["n"]],
        rows["learner"].to_list(),
        rows.select(pl.when(~alone).then("rank").cast(str).fill_null(""))["rank"].to_list(),
        intervals("value", "ci_low", "ci_high"),
        intervals("ratio", "ratio_ci_low", "ratio_ci_high"),
        rows["flaw"].fill_null("").to_list(),
    )
    remark = f"The report holds one n in {step} of each curve, and summary.csv holds them all."
    return Lookup("n", dict(zip(_HEADER, columns))), [remark] * (step > 1)


def _winners(contests: Sequence[Sequence[_Standing]], shown: Sequence[_Standing]) -> Iterator[str]:
    """Who wins where, each with a middling one of those settings as an example."""

    def firsts(rivals: Sequence[_Standing]) -> list[str]:
        return sorted(row["learner"] for row in rivals if row["rank"] == 1)

    def margin(rivals: Sequence[_Standing]) -> float:
        return next((row["ratio"] or 0.0 for row in rivals if row["rank"] > 1), 0.0)

    alike = grouped(contests, lambda rivals: (rivals[0]["title"], *firsts(rivals)))
    alike.sort(key=len, reverse=True)
    every = [rivals[0]["info"].name for rivals in contests]
    for won in alike[:_MOST_NAMED]:
        example = sorted(won, key=margin)[len(won) // 2]
        best, names = example[0], firsts(example)
        places = where([rivals[0]["info"].name for rivals in won], every)
        verb = "has" if len(names) == 1 else "tie for"
        sentence = f"{listed(names, _MOST_NAMED)} {verb} the smallest {best['title']} {places}"
        sentence += f". On {best['setting']} it is" if len(won) > 1 else ":"
        sentence += f" {_value(best)}"
        if behind := next((row for row in example if row["rank"] > 1), None):
            sentence += f", and the next, {behind['learner']}, has {behind['value']:.3g}"
        yield f"{sentence}."
    if rest := sum(map(len, alike[_MOST_NAMED:])):
        yield f"{rest:,} more of the settings have other winners, or ties."
    if unranked := [row["learner"] for row in shown if row["rank"] is None]:
        learners = listed(list(dict.fromkeys(unranked)), _MOST_NAMED)
        yield f"That leaves out {len(unranked):,} of the curves, which have no rank ({learners})."


def _extremes(shown: Sequence[_Standing]) -> Iterator[str]:
    ranked = sorted((row for row in shown if row["rank"]), key=lambda row: row["value"])
    for opening, row in zip(("", "At the other end, "), (*ranked[:1], *ranked[1:][-1:])):
        yield f"{opening}{row['learner']}'s {row['title']} is {_value(row)} ({row['setting']})."


def _value(standing: _Standing) -> str:
    return f"{standing['value']:.3g}" + (f" with {standing['n']:,} labels" if standing["n"] else "")
