"""Searches that stop by themselves: their labels and misses, and the cost of a further bit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from analysis.report.content import (
    Chart,
    Entry,
    Panel,
    Points,
    Reference,
    Row,
    Section,
    Sheet,
    Tone,
    between,
    listed,
    number,
    plus_minus,
)
from analysis.report.next_steps import following
from analysis.report.panels import MOST_PANELS, grouped, into_panels, paged, setting, titled
from analysis.stats.searches import Stops
from analysis.store.curve_info import Name
from analysis.tables.stops import all_stops, slopes_table, stops_table
from analysis.tables.study import Study
from analysis.theory import stopping
from analysis.theory.stopping import Slope

_TONES: dict[str, Tone] = {
    stopping.MISSES: "suspect",
    stopping.SUSPECT: "suspect",
    stopping.ALL_CAPPED: "bad",
    stopping.ABOVE: "bad",
    stopping.MAY_MISS: "unsure",
    stopping.UNDECIDED: "unsure",
    stopping.CONSISTENT: "fair",
    stopping.WITHIN: "good",
    stopping.AT_LIMIT: "good",
}
_DISHONEST = stopping.MISSES, stopping.SUSPECT
_SYMBOLS = {"tolerance": "tolerance", "delta": "δ"}
_UNTESTED = "too few trials to test δ"
_STOPS = (
    "The labels that a whole search takes, beside the fewest possible, with 95% intervals. Misses"
    " are counted among the trials that stopped."
)
_STOPS_HEADER = (
    *("setting", "tolerance", "δ", "cap", "learner", "mean labels", "best possible"),
    *("95th percentile", "missed", "capped", "coverage"),
)
_SLOPES = "The further labels that it costs to halve the tolerance, or δ, and the fewest possible."
_SLOPES_HEADER = (
    *("setting", "learner", "a bit of", "fitted from"),
    *("labels a bit", "limit", "verdict"),
)
_PHRASES = {
    stopping.AT_LIMIT: "the fewest labels possible",
    stopping.ABOVE: "more labels than the limit",
}
_TERMS = {
    **stopping.MEANINGS,
    "tolerance": "A search stops once its interval for the threshold is no wider than this.",
    "δ": "The largest share of the searches whose interval may miss the threshold.",
    "cap": "The most labels that a search was allowed.",
    "bit": "A halving of the tolerance, or of δ.",
    "limit": "The fewest labels with which any learner can halve the tolerance, or δ.",
    "best possible": "The two limits, times the bits of tolerance and of δ. It holds as both get"
    " small, and is no bound: with a coarse tolerance or a large δ, a learner can need fewer.",
    "coverage": "Whether the share of searches that missed the threshold is at most δ.",
    _UNTESTED: "A learner that missed far more often than δ would most likely show no miss either."
    " So these trials are no evidence that it keeps δ.",
}
_MOST_NAMED = 3


def section(study: Study) -> Section | None:
    cells = all_stops(study.results)
    if not cells:
        return None
    slopes = list(stopping.slopes(cells))
    charts, showing = _charts(slopes)
    rates = [_slope_row(slope, showing.get(id(slope), "")) for slope in slopes]
    tables = [
        Sheet("stops", _STOPS, _STOPS_HEADER, [*map(_stops_row, cells)], keys=5),
        Sheet("stop_rates", _SLOPES, _SLOPES_HEADER, rates, keys=3),
    ]
    undecided = [slope for slope in slopes if slope.verdict.words == stopping.UNDECIDED]
    command = following(study, [(slope.family[0].info, slope.advice) for slope in undecided])
    return Section(
        "Stopping",
        "How many labels does a search need before it can stop?",
        answer=list(_answer(cells, slopes)),
        leads=True,
        sheets=tables,
        remarks=list(_remarks(cells, slopes)),
        commands=[command] if command else [],
        charts=charts,
        terms=_TERMS,
        files={"stops.csv": stops_table(cells), "stop_rates.csv": slopes_table(slopes)},
    )


def _name(stops: Stops) -> Name:
    return stops.info.name._replace(stop="")


def _coverage(stops: Stops) -> str:
    """Where no miss was to be expected, "consistent with δ" would sound like evidence."""
    words = stopping.SUSPECT if stopping.is_suspect(stops) else stopping.coverage(stops)
    return _UNTESTED if words == stopping.CONSISTENT and stops.trials * stops.delta < 1 else words


def _stops_row(stops: Stops) -> Row:
    mean, slow, words = stops.mean, stops.slow, _coverage(stops)
    return (
        setting(_name(stops)),
        number(stops.tolerance),
        number(stops.delta),
        number(stops.cap, ","),
        stops.info.name.learner,
        plus_minus(mean.value, *mean.interval) if mean else Entry(f"over {stops.used:.1f}"),
        number(stopping.least_labels(stops), ",.1f"),
        Entry(f"over {stops.cap:,}") if slow is None else number(slow, ","),
        between(*stops.missed, ".2g"),
        number(stops.capped / stops.trials or None, ".2g"),
        Entry(words, tone=_TONES.get(words, "unsure"), detail=stopping.shown_about_delta(stops)),
    )


def _slope_row(slope: Slope, chart: str) -> Row:
    name, (words, reason) = _name(slope.family[0]), slope.verdict
    values = [getattr(stops, slope.axis) for stops in slope.fitted]
    return (
        setting(name),
        name.learner,
        _SYMBOLS[slope.axis],
        f"{max(values):.2g} to {min(values):.2g}" if values else "",
        plus_minus(slope.labels.value, *slope.labels.interval) if slope.labels else "",
        number(slope.limit, ".3f"),
        Entry(words, tone=_TONES.get(words, "neutral"), detail=reason, chart=chart),
    )


def _named(cells: Sequence[Stops]) -> str:
    names = (f"{_name(stops).learner} ({_name(stops).setting})" for stops in cells)
    return listed(list(dict.fromkeys(names)), _MOST_NAMED)


def _answer(cells: Sequence[Stops], slopes: Sequence[Slope]) -> Iterator[str]:
    if flagged := [stops for stops in cells if stopping.coverage(stops) == stopping.MISSES]:
        yield f"Intervals miss the truth more often than δ for {_named(flagged)}."
    if suspect := [stops for stops in cells if stopping.is_suspect(stops)]:
        yield f"No honest learner can stop as soon as {_named(suspect)}."
    for same in grouped(slopes, lambda slope: slope.family[0].info.name.learner)[:_MOST_NAMED]:
        axes = defaultdict(list)
        for along in grouped(same, lambda slope: slope.axis):
            words = {slope.verdict.words for slope in along}
            if len(words) == 1 and (phrase := _PHRASES.get(words.pop())):
                axes[phrase].append(_SYMBOLS[along[0].axis])
        clauses = [f"{' and '.join(both)} with {phrase}" for phrase, both in axes.items()]
        if clauses:
            yield f"{same[0].family[0].info.name.learner} halves its {', but '.join(clauses)}."
    yield from _totals(cells)
    if untested := [stops for stops in cells if _coverage(stops) == _UNTESTED]:
        stops = max(untested, key=lambda stops: stops.delta)
        yield (
            f"{stops.trials:,} trials cannot test a δ of {stops.delta:g} or less. They show only"
            f" that fewer than {stops.missed[2]:.2%} of such searches miss."
        )


def _totals(cells: Sequence[Stops]) -> Iterator[str]:
    """What each learner takes for the hardest goal, in the first few settings."""
    whole = [stops for stops in cells if stops.mean and _coverage(stops) not in _DISHONEST]
    for alike in grouped(whole, lambda stops: _name(stops).setting)[:_MOST_NAMED]:
        hardest = min(alike, key=lambda stops: (stops.tolerance, stops.delta))
        rivals = {
            stops.info.name.learner: stops.used
            for stops in alike
            if stops.info.curve.stop == hardest.info.curve.stop
        }
        counts = [
            f"{rivals[name]:,.1f} for {name}" for name in sorted(rivals, key=rivals.__getitem__)
        ]
        least = stopping.least_labels(hardest)
        yield (
            f"For a tolerance of {hardest.tolerance:g} and δ = {hardest.delta:g} on"
            f" {_name(hardest).setting}, the mean labels are {listed(counts, _MOST_NAMED)}."
        ) + (f" The best possible is about {least:,.0f}." if least else "")


def _remarks(cells: Sequence[Stops], slopes: Sequence[Slope]) -> Iterator[str]:
    largest = {stops.info.curve: stops for stops in cells}.values()
    if capped := [stops for stops in largest if stops.capped]:
        yield (
            f"Some trials of {_named(capped)} were capped, so their mean is unknown. Raise grid.n"
            f" above {max(stops.cap for stops in capped):,}."
        )
    undecided = [slope for slope in slopes if slope.verdict.words == stopping.UNDECIDED]
    for same in grouped(undecided, lambda slope: (slope.axis, slope.verdict.reason))[:_MOST_NAMED]:
        whose, axis = _named([slope.family[0] for slope in same]), _SYMBOLS[same[0].axis]
        yield f"A bit of {axis} is not judged for {whose}. {same[0].verdict.reason}"
    fixed = (stops for stops in largest if stops.info.curve.target and stops.stopped)
    rivals = grouped(fixed, lambda stops: stops.info.curve.with_target(None))
    worst = [max(same, key=lambda stops: stops.missed[0]) for same in rivals if len(same) > 1]
    for stops in sorted(worst, key=lambda stops: -stops.missed[0] / stops.delta)[:_MOST_NAMED]:
        yield (
            f"At its worst fixed target, {stops.info.name.learner} misses {stops.missed[0]:.2%} of"
            f" the time ({stops.info.name.setting})."
        )
    if not slopes:
        yield "To judge the labels against their limits, give stop.tolerance or stop.delta a list."


def _charts(slopes: Sequence[Slope]) -> tuple[list[Chart], dict[int, str]]:
    """The charts, and by each slope's `id` the name of the one that shows it."""
    charts: list[Chart] = []
    showing: dict[int, str] = {}
    for along in grouped((slope for slope in slopes if slope.fitted), lambda slope: slope.axis):
        axis, learners = along[0].axis, list({_name(s.family[0]).learner: 0 for s in along})
        views = list(into_panels(along, lambda slope: _name(slope.family[0])))
        panels = [partial(_panel, learners, view) for view in views]
        pages = paged(f"stops-against-{axis}", f"Labels against {_SYMBOLS[axis]}", panels)
        charts += pages
        showing |= {
            id(s): pages[i // MOST_PANELS].name for i, view in enumerate(views) for s in view
        }
    return charts, showing


def _panel(learners: Sequence[str], view: Sequence[Slope]) -> Panel:
    """Each learner's mean labels along one axis, at the smallest value of the other."""
    axis = view[0].axis
    other = "delta" if axis == "tolerance" else "tolerance"
    held = [min(getattr(stops, other) for stops in slope.fitted) for slope in view]
    names = [
        _name(slope.family[0])._replace(stop=f"{_SYMBOLS[other]}={value:.3g}")
        for slope, value in zip(view, held)
    ]
    title, looks = titled(learners, names)
    x_label = f"bits of {_SYMBOLS[axis]}, log₂(1/{'ε' if axis == 'tolerance' else 'δ'})"
    panel = Panel(title, x_label, "mean labels", log_x=False, log_y=False)
    lowest: dict[float, Points] = {}
    for slope, value, (label, look) in zip(view, held, looks):
        rows = [
            (-np.log2(getattr(stops, axis)), stops.mean.value, *stops.mean.interval)
            for stops in slope.family
            if stops.mean and getattr(stops, other) == value
        ]
        x, y, low, high = np.array(sorted(rows)).T
        honest = slope.verdict.words not in _DISHONEST
        label = label if honest else f"{label} ({slope.verdict.words})"
        panel.curves.append(points := Points(label, look, x, y, low, high, np.isfinite(low)))
        if honest and slope.limit is not None and y[-1] <= lowest.get(slope.limit, points).y[-1]:
            lowest[slope.limit] = points
    for per_bit, points in lowest.items():
        span = np.ptp(points.x)
        x = points.x[-1] - span * np.array([0.3, 0.1])
        y = np.interp(x[0], points.x, points.y) + per_bit * (x - x[0] - 0.12 * span)
        limit = Reference("slope of the limit", "slope", x, y, note=f"{per_bit:.3g}")
        panel.references.append(limit)
    return panel
