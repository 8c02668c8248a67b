"""How small is each learner's error, and which learner is best?"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from analysis.options import EXPONENTIAL
from analysis.report.content import Entry, Row, Section, Sheet, between, listed, number
from analysis.report.panels import grouped
from analysis.stats.series import MEAN, TYPICAL, Series, exp2, half_width, log2
from analysis.tables.comparison import ROUNDING_BITS
from analysis.tables.study import Study
from analysis.tables.summary import summary_table

_CAPTION = (
    "The learners of each setting, best first, at the largest n at which the most of them are"
    " reliable. summary.csv has every n and every statistic."
)
_HEADER = (
    *("setting", "statistic", "n", "rank", "learner"),
    *("value (95% interval)", "times the best", "not ranked"),
)
_TERMS = {
    "error": "How much the learner's answer disagrees with the truth, from 0 to 1.",
    "typical": "The geometric mean over the trials. Unlike the mean, rare bad runs do not set it.",
    "bsc, bec": "Channels that flip (bsc) or erase (bec) each label with probability p.",
    "95% interval": "It covers the luck of the trials, and not the distance from an asymptote.",
    "rank": (
        "Learners meet the same targets, so each is compared with the first of the rank above it,"
        " trial by trial. It shares that rank if the 95% interval of their ratio includes 1."
    ),
    "unreliable": (
        "A value with too few trials or events, one that a few rare trials dominate, or one at the"
        " limit of the arithmetic (floored). It is drawn hollow, and neither fitted nor ranked."
    ),
}
_MOST_PRINTED, _MOST_NAMED = 16, 4


class _Standing(NamedTuple):
    """A learner's place in its setting. `series` has only the one n."""

    series: Series
    rank: int | None = None
    ratio: Entry = Entry("")
    flaw: str = ""

    @property
    def value(self) -> Entry:
        series = self.series
        return between(series.value.item(), series.low.item(), series.high.item())


def section(study: Study) -> Section:
    shown = {finding.series.info for finding in study.headlines}
    errors = [f.series for f in study.findings if f.series.metric == "error"]
    settings = grouped(
        (series for series in errors if series.info in shown),
        lambda series: (series.info.name.setting, series.info.curve.estimator),
    )
    rankings = [_ranking(_telling(setting)) for setting in settings]
    rows = [_row(one, len(ranking) > 1) for ranking in rankings for one in ranking]
    printed = len(rankings) < len(rows) <= _MOST_PRINTED
    return Section(
        "Errors",
        answer=_findings(rankings),
        sheets=[Sheet("errors", _CAPTION, _HEADER, rows, keys=3, printed=printed)],
        terms=_TERMS,
        files={"summary.csv": summary_table(study)},
    )


def _telling(setting: Sequence[Series]) -> list[Series]:
    """The typical error where one falls exponentially, since rare runs then set its mean."""
    typical = [series for series in setting if series.statistic == TYPICAL]
    if any(series.law == EXPONENTIAL for series in typical):
        return typical
    return [series for series in setting if series.statistic == MEAN]


def _ranking(rivals: Sequence[Series]) -> list[_Standing]:
    reliable = Counter(n for series in rivals for n in series.n[series.reliable].tolist())
    n = max(reliable, key=lambda n: (reliable[n], n), default=int(rivals[0].n[-1]))
    ranked, others = [], []
    for series in rivals:
        cell = series.at(np.array([n]) if n in series.n else series.n[-1:])
        if flaw := cell.flaw[0] if cell.n[0] == n else f"not run at n = {n:,}":
            others.append(_Standing(cell, flaw=flaw))
        else:
            ranked.append(cell)
    ranked.sort(key=lambda cell: cell.value[0])
    standings: list[_Standing] = []
    leader = 0
    for place, cell in enumerate(ranked):
        if _ratio(cell, ranked[leader])[1] > 2**ROUNDING_BITS:
            leader = place
        ratio = between(*_ratio(cell, ranked[0])) if place else Entry("")
        standings.append(_Standing(cell, leader + 1, ratio))
    return standings + others


def _ratio(one: Series, other: Series) -> tuple[float, float, float]:
    """With its interval. Leaving the same trials out of both cancels the luck that they share."""
    half = half_width(one.shifts[0] - other.shifts[0], min(one.groups[0], other.groups[0]))
    value, low, high = exp2(log2(one.value) - log2(other.value) + half * np.array([0, -1, 1]))
    return float(value), float(low), float(high)


def _row(standing: _Standing, rivals: bool) -> Row:
    series = standing.series
    return (
        series.info.name.setting,
        series.title,
        number(int(series.n[0]), ","),
        number(standing.rank if rivals else None, ","),
        series.info.name.learner,
        standing.value,
        standing.ratio,
        standing.flaw,
    )


def _findings(rankings: Sequence[Sequence[_Standing]]) -> list[str]:
    ranked = [[one for one in ranking if one.rank] for ranking in rankings]
    contests = [ranking for ranking in ranked if len(ranking) > 1]
    if not contests:
        values = sorted((one for some in ranked for one in some), key=lambda s: s.series.value[0])
        sentences = [f"{_described(one)}." for one in values[:1]]
        return sentences + [f"At the other end, {_described(one)}." for one in values[1:][-1:]]
    firsts = [one.series.info.name.learner for some in contests for one in some if one.rank == 1]
    if len(contests) == 1:
        sentences = [
            f"{_described(contests[0][0])}, the smallest of {len(contests[0]):,} learners."
        ]
        if tied := listed(firsts[1:], _MOST_NAMED):
            sentences.append(f"The trials cannot tell it from {tied}.")
    elif len(set(firsts)) == 1:
        sentences = [
            f"{firsts[0]} has the smallest error in all {len(contests):,} shared settings."
        ]
    else:
        wins = [f"{learner} in {count:,}" for learner, count in Counter(firsts).most_common()]
        shared = ", alone or in a tie," * (len(firsts) > len(contests))
        sentences = [
            f"Learners meet in {len(contests):,} settings. The smallest error{shared} is that of"
            f" {listed(wins, _MOST_NAMED)}."
        ]
    if unranked := sum(one.rank is None for ranking in rankings for one in ranking):
        sentences.append(f"That leaves out {unranked:,} of the curves, which cannot be ranked.")
    return sentences


def _described(standing: _Standing) -> str:
    series, name = standing.series, standing.series.info.name
    return (
        f"{name.learner} reaches a {series.title} of {series.value[0]:.3g} with"
        f" {series.n[0]:,} labels ({name.setting})"
    )
