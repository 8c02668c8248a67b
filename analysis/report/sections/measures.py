"""The user's own metrics, and what their learners report."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np

from analysis.report.content import (
    Chart,
    Panel,
    Points,
    Row,
    Section,
    Sheet,
    between,
    listed,
    number,
)
from analysis.report.panels import grouped, into_panels, paged, setting, titled
from analysis.stats.series import MEAN, MEDIAN, Series
from analysis.tables.study import Study

_CAPTION = "Each metric at each curve's largest n."
_HEADER = (
    "metric",
    "setting",
    "learner",
    "n",
    "mean (95% interval)",
    "median (95% interval)",
    "note",
)
_MOST_PRINTED, _MOST_NAMED = 16, 6
_WIDE = 100
"""Values that are surely positive, and differ by this factor, get a logarithmic axis."""


def section(study: Study) -> Section | None:
    if not study.measures:
        return None
    means = [series for series in study.measures if series.statistic == MEAN]
    medians = [series for series in study.measures if series.statistic == MEDIAN]
    rows = [_row(*pair) for pair in sorted(zip(means, medians), key=lambda pair: pair[0].metric)]
    metrics = grouped(means, lambda series: series.metric)
    names = listed([curves[0].metric for curves in metrics], _MOST_NAMED)
    edited = any("@" in series.metric for series in means)
    return Section(
        "Further metrics",
        "What else was measured?",
        answer=[f"These are summarised, and get no exponent or verdict: {names}."],
        sheets=[
            Sheet("measures", _CAPTION, _HEADER, rows, keys=4, printed=len(rows) <= _MOST_PRINTED)
        ],
        remarks=["A metric was edited, so each of its versions is named after an @."] * edited,
        charts=_charts(metrics),
    )


def _row(mean: Series, median: Series) -> Row:
    name, n = mean.info.name, number(int(mean.n[-1]), ",")
    values = [between(one.value[-1], one.low[-1], one.high[-1]) for one in (mean, median)]
    return [mean.metric, setting(name), name.learner, n, *values, mean.flaw[-1] or ""]


def _charts(metrics: Sequence[Sequence[Series]]) -> list[Chart]:
    learners = sorted({series.info.name.learner for curves in metrics for series in curves})
    charts, stems = [], set()
    for curves in metrics:
        stem = "mean-" + re.sub(r"[^a-z0-9]+", "-", curves[0].metric.lower())[:60]
        while stem in stems or stem in ("mean-error", "mean-excess-risk", "mean-regret"):
            stem += "_"  # other metrics can have the same plain letters
        stems.add(stem)
        builders = [
            partial(panel, some, *titled(learners, [series.info.name for series in some]))
            for some in into_panels(curves, lambda series: series.info.name)
        ]
        first, *rest = paged(stem, curves[0].title, builders)
        charts += [first._replace(asked=True), *rest]
    return charts


def panel(curves: Sequence[Series], title: str, labels: Sequence[tuple[str, int]]) -> Panel:
    n, values, lows = (
        np.concatenate([getattr(s, k) for s in curves]) for k in ("n", "value", "low")
    )
    wide = lows.min() > 0 and _WIDE * values.min() < values.max()
    points = [
        Points(*label, series.n, series.value, series.low, series.high, series.reliable)
        for series, label in zip(curves, labels)
    ]
    return Panel(title, "labels n", curves[0].title, n.max() >= _WIDE * n.min(), bool(wide), points)
