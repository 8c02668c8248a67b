"""On a pool or a table: does choosing the points beat taking them at random?"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy.special import bdtrc

from analysis.report import panels
from analysis.report.commands import changed_sweep
from analysis.report.content import (
    Command,
    Entry,
    Row,
    Section,
    Sheet,
    Tone,
    between,
    listed,
    number,
)
from analysis.stats.series import LEAST_TRIALS, Series
from analysis.store.curve_info import CurveInfo
from analysis.tables import gains
from analysis.tables.gains import Gain
from analysis.tables.study import Study
from analysis.theory.verdicts import UNDECIDED

_CAPTION = (
    "Each learner's mean learning curve, against that of passive with the same model on the same"
    " trials."
)
_HEADER = (
    *("setting", "metric", "n", "learner", "area", "less passive's"),
    *("labels saved", "whole pool", "verdict"),
)
_TONES: dict[str | None, Tone] = {
    gains.GAINS: "good",
    **dict.fromkeys((gains.NOTHING, gains.LOWER, gains.HIGHER), "neutral"),
    **dict.fromkeys((gains.LOSES, gains.TRIVIAL), "bad"),
    **dict.fromkeys((gains.CROSS, UNDECIDED), "unsure"),
}
TERMS = {
    "area": (
        "The area under the learning curve, divided by its range of n. For the error, smaller is"
        " better."
    ),
    "labels saved": (
        "How many fewer labels the learner needs to match what passive has at the largest n. If it"
        " is negative, passive needs that many fewer to match the learner. It is left out where it"
        " is not stable, as on curves that have levelled off."
    ),
    "whole pool": (
        "The mean error of the same model when it has the label of every point in the pool. It is a"
        " reference and not a bound: a learner that picks well can beat it."
    ),
    gains.NOTHING: (
        "The 95% interval of the difference in area includes 0. More trials may show a gain, but"
        " hardly one beyond that interval."
    ),
    gains.CROSS: (
        "The learner is measurably better than passive at some n and worse at others, so the better"
        " choice depends on the number of labels."
    ),
    gains.TRIVIAL: (
        "The area is below passive's, but at no n is the error measurably below that of always"
        " answering with the largest class."
    ),
}
_MOST_PRINTED, _MOST_NAMED = 24, 3
_FALSE_GAINS = 0.025
"""How often a learner that is no better than passive gets the verdict `gains`."""


def section(study: Study) -> Section | None:
    found = gains.find_gains(study)
    if not found:
        return None
    rows = [_row(one) for one in found]
    errors = [one for one in found if one.series.metric == "error"]
    alone = [
        one.series.info for one in errors if not (one.baseline or gains.is_baseline(one.series))
    ]
    trivial = [one.series.info for one in errors if one.beats_largest_class is False]
    measured = {one.series.info for one in found if one.series.metric == "balanced_accuracy"}
    return Section(
        "Gains over passive",
        question="Does choosing the points beat taking them at random?",
        answer=[*_trivial(errors), *_crossings(found), *_verdicts(errors)],
        leads=any(one.baseline for one in found) or any(o.series.info.data for o in found),
        sheets=[
            Sheet("gains", _CAPTION, _HEADER, rows, keys=4, printed=len(rows) <= _MOST_PRINTED)
        ],
        remarks=[*_without_baseline(alone), *_short_pools(study)],
        commands=[
            *_baseline_commands(study, alone),
            *_balanced_command(study, [info for info in trivial if info not in measured]),
        ],
        terms=TERMS,
        files={"gains.csv": gains.gains_table(found)},
    )


def _row(one: Gain) -> Row:
    series, whole = one.series, gains.whole_pool_error(one.series)[-1]
    return (
        panels.setting(series.info.name),
        series.metric,
        budgets(series),
        series.info.name.learner,
        between(*one.area),
        between(*one.area_difference, spec="+.2g") if one.area_difference else "",
        _saved(one),
        number(whole, ".2g" if whole < 0.1 else ".3f"),
        Entry(one.verdict or "", tone=_TONES.get(one.verdict)),
    )


def budgets(series: Series) -> str:
    return " to ".join(f"{n:,}" for n in np.unique(series.n[[0, -1]]))


def _saved(one: Gain) -> Entry:
    """A saving beyond the range of n is shown as the end of that range."""
    if one.labels_saved is None:
        return Entry("")
    span = int(np.ptp(one.series.n))
    words = {math.inf: f"≥{span:,}", -math.inf: f"≤-{span:,}"}
    value, low, high = (words.get(x) or f"{x:z,.0f}" for x in one.labels_saved)
    return Entry(value if low == high else f"{value} ({low} to {high})", one.labels_saved)


def _trivial(errors: Sequence[Gain]) -> Iterator[str]:
    failing = [one for one in errors if one.beats_largest_class is False]
    settings = panels.grouped(failing, lambda one: one.series.info.name.setting)
    for some in settings[:_MOST_NAMED]:
        series, names = some[0].series, [one.series.info.name.learner for one in some]
        yield (
            f"On {series.info.name.setting}, always answering with the largest class has the error"
            f" {gains.largest_class_error(series)[-1]:.3g}, and {listed(names, _MOST_NAMED)}"
            f" {'does' if len(names) == 1 else 'do'} not measurably beat that at any n."
        )
    if len(settings) > _MOST_NAMED:
        yield f"The same happens in {len(settings) - _MOST_NAMED:,} more of the settings."
    if settings:
        yield "Where one class is rare the error hides it: judge by balanced_accuracy."


def _crossings(found: Sequence[Gain]) -> Iterator[str]:
    crossing = [one for one in found if one.crosses_at is not None]
    for one in crossing[:2]:
        series = one.series
        yield (
            f"On {series.info.name.setting}, the curves of {series.info.name.learner} and passive"
            f" cross: which has the better {series.metric.replace('_', ' ')} changes at about"
            f" n = {one.crosses_at:,.0f}."
        )
    if len(crossing) > 2:
        yield f"So do {len(crossing) - 2:,} more of the curves."


def _verdicts(errors: Sequence[Gain]) -> Iterator[str]:
    """Where no learner beats passive, and where some learner does."""
    compared = [one for one in errors if one.baseline]
    judged = [one for one in compared if one.decidable]
    if compared and not judged:
        yield f"A verdict on what the learners gain needs at least {LEAST_TRIALS} trials."
    settings = panels.grouped(judged, lambda one: one.series.info.name.setting)
    verdicts = [{one.verdict for one in setting} for setting in settings]
    if lost := [
        setting[0].series.info.name.setting
        for setting, words in zip(settings, verdicts)
        if words <= {gains.NOTHING, gains.LOSES}
    ]:
        yield (
            f"Active learning gains nothing on {listed(lost, _MOST_NAMED)}: no learner's error is"
            " measurably below that of passive, over the range of n."
        )
    if winners := [one for one in judged if one.verdict == gains.GAINS]:
        best, won = min(winners, key=_ratio), sum(gains.GAINS in words for words in verdicts)
        name = best.series.info.name
        where = f" in {won:,} settings, and most" if won > 1 else ""
        yield (
            f"Active learning gains{where} on {name.setting}: the area under the learning curve of"
            f" {name.learner} is {1 - _ratio(best):.0%} below that of passive."
        )
        if _may_be_chance(winners, len(judged)):
            yield (
                f"That is {len(winners):,} of {len(judged):,} comparisons, which chance alone could"
                " give. Run it again with another seed."
            )


def _may_be_chance(winners: Sequence[Gain], comparisons: int) -> bool:
    """Whether they are few, and each narrow: within twice its interval's half-width of 0."""
    differences = [one.area_difference for one in winners if one.area_difference]
    narrow = all(one.high > one.value / 2 for one in differences)
    return narrow and bdtrc(len(winners) - 1, comparisons, _FALSE_GAINS) > 0.05


def _ratio(one: Gain) -> float:
    """Of its area to the baseline's."""
    difference = one.area_difference.value if one.area_difference else 0.0
    return one.area.value / (one.area.value - difference)


def _without_baseline(alone: Sequence[CurveInfo]) -> Iterator[str]:
    def names(infos: Sequence[CurveInfo]) -> str:
        return listed([*dict.fromkeys(info.name.learner for info in infos)], _MOST_NAMED)

    if lacking := [info for info in alone if info.models]:
        yield (
            f"There is no verdict for {names(lacking)}: passive has not run with the same model,"
            " setting and n. Against another model, a gain could be the model's."
        )
    if own := [info for info in alone if not info.models]:
        yield (
            f"There is no verdict for {names(own)}: a learner that makes its own classifier could"
            " owe a gain to that, and not to its picks. analysis.compare still sets it beside"
            " passive, and a strategy written as a score function takes passive's model."
        )


def _short_pools(study: Study) -> Iterator[str]:
    if short := {f.series.info for f in study.findings if 0 < f.series.floor_at < math.inf}:
        yield (
            f"In {len(short):,} of the curves the pool runs short of points near the boundary."
            " Their fits stop before that; a larger task.pool.size lets them go further."
        )


def _baseline_commands(study: Study, alone: Sequence[CurveInfo]) -> Iterator[Command]:
    lacking = {info.models: info for info in alone if info.models}
    for (picks, final), info in [*lacking.items()][:_MOST_NAMED]:
        keys: dict[str, Any] = {"grid.algorithm": gains.BASELINE, "algorithm": None}
        keys |= {
            "grid.model": picks.name,
            "grid.final_model": None if final == picks else final.name,
        }
        keys["model"] = {one.name: dict(one.keywords) for one in (picks, final)}
        if isinstance(ridge := info.curve.learner.parameters.get("ridge"), str):  # a law of n
            keys["algorithm"] = {gains.BASELINE: {"ridge": ridge}}
            keys["model"]["logistic"].pop("C")
        if line := changed_sweep(study.results, info, keys):
            yield Command(f"To run passive with the model {final}:", line)


def _balanced_command(study: Study, trivial: Sequence[CurveInfo]) -> Iterator[Command]:
    for info in trivial[:1]:
        if line := changed_sweep(study.results, info, {"metrics": ["error", "balanced_accuracy"]}):
            yield Command("To measure balanced_accuracy, which weighs all classes alike:", line)
