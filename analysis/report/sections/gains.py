"""On a pool or a table: does choosing the points beat taking them at random?"""

import math
from collections.abc import Sequence

import numpy as np

from analysis.report.content import Entry, Row, Section, Sheet, Tone, between, listed, number
from analysis.report.panels import grouped
from analysis.tables import gains
from analysis.tables.gains import Gain
from analysis.tables.study import Study
from analysis.theory.rules import UNDECIDED

_CAPTION = "Each learner's mean learning curve, against that of passive on the same trials."
_HEADER = (
    *("setting", "metric", "n", "learner", "area", "less passive's"),
    *("labels saved", "whole pool", "verdict"),
)
_TONES: dict[str | None, Tone] = {
    gains.GAINS: "good",
    gains.NOTHING: "neutral",
    gains.LOSES: "bad",
    UNDECIDED: "unsure",
}
_TERMS = {
    "area": "The area under the learning curve, divided by its range of n. Smaller is better.",
    "labels saved": (
        "How many fewer labels the learner needs to match what passive has at the largest n. If it"
        " is negative, passive needs that many fewer to match the learner."
    ),
    "whole pool": (
        "The mean error of the default logistic model when it has the label of every point in the"
        " pool. It is a reference and not a bound: a learner that picks well can beat it."
    ),
    gains.NOTHING: (
        "The 95% interval of the difference in area includes 0. More trials may show a gain, but"
        " hardly one beyond that interval."
    ),
}
_MOST_PRINTED, _MOST_NAMED = 24, 3


def section(study: Study) -> Section | None:
    found = gains.find_gains(study)
    if not found:
        return None
    errors = [one for one in found if one.series.metric == "error"]
    settings = grouped(errors, lambda one: one.series.info.name.setting)
    rows = [_row(one) for one in sorted(found, key=lambda one: one.series.metric)]
    table = Sheet("gains", _CAPTION, _HEADER, rows, keys=4, printed=len(rows) <= _MOST_PRINTED)
    verdicts = _verdicts(settings)
    alone = any(one.series.info.facts.active and not one.baseline for one in errors)
    remarks = ["Add passive to grid.algorithm to see what active learning gains."] * alone
    if short := {f.series.info for f in study.findings if 0 < f.series.floor_at < math.inf}:
        remarks.append(
            f"In {len(short):,} of the curves the pool runs short of points near the boundary."
            " Their fits stop before that; a larger task.pool.size lets them go further."
        )
    return Section(
        "Gains over passive",
        answer=verdicts,
        sheets=[table],
        remarks=remarks,
        terms=_TERMS,
        files={"gains.csv": gains.gains_table(found)},
    )


def _row(one: Gain) -> Row:
    series = one.series
    whole = gains.whole_pool_error(series)[-1] if series.metric == "error" else None
    return (
        series.info.name.setting,
        series.metric,
        " to ".join(f"{n:,}" for n in np.unique(series.n[[0, -1]])),
        series.info.name.learner,
        between(*one.area),
        between(*one.area_difference, spec="+.2g") if one.area_difference else "",
        _saved(one),
        number(whole, ".2g" if whole and whole < 0.1 else ".3f"),
        Entry(one.verdict or "", tone=_TONES.get(one.verdict)),
    )


def _saved(one: Gain) -> Entry:
    """A saving beyond the range of n is shown as the end of that range."""
    if one.labels_saved is None or np.isnan(one.labels_saved).any():
        return Entry("")
    span = int(np.ptp(one.series.n))
    words = {math.inf: f"≥{span:,}", -math.inf: f"≤-{span:,}"}
    value, low, high = (words.get(x) or f"{x:z,.0f}" for x in one.labels_saved)
    return Entry(f"{value} ({low} to {high})", one.labels_saved)


def _verdicts(settings: Sequence[Sequence[Gain]]) -> list[str]:
    """Where some learner beats passive, and where none does."""
    won, lost = [], []
    for setting in settings:
        judged = [one for one in setting if one.verdict not in (None, UNDECIDED)]
        if winners := [one for one in judged if one.verdict == gains.GAINS]:
            won.append(min(winners, key=_ratio))
        elif judged:
            lost.append(setting[0].series.info.name.setting)
    sentences = []
    if lost:
        sentences.append(
            f"Active learning gains nothing on {listed(lost, _MOST_NAMED)}: no learner's error is"
            " measurably below that of passive, over the range of n."
        )
    if won:
        best = min(won, key=_ratio)
        name = best.series.info.name
        where = f" in {len(won):,} settings, and most" if len(won) > 1 else ""
        sentences.append(
            f"Active learning gains{where} on {name.setting}: the area under the learning curve of"
            f" {name.learner} is {1 - _ratio(best):.0%} below that of passive."
        )
    return sentences


def _ratio(one: Gain) -> float:
    """Of its area to the baseline's."""
    difference = one.area_difference.value if one.area_difference else 0.0
    return one.area.value / (one.area.value - difference)
