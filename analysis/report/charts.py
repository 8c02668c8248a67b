"""What each figure shows: curves grouped into panels, with their bounds. `drawing` draws them."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from analysis.options import EXPONENTIAL, POWER
from analysis.stats.fitting import abscissa, local_slopes
from analysis.stats.series import FLOORED, MEAN, MEDIAN, TYPICAL, Series, log2
from analysis.store.curve_info import Name, joined
from analysis.tables.scaling import families, position
from analysis.theory import theorems
from analysis.theory.theorems import PASSIVE_RATE
from analysis.theory.verdicts import Finding

T = TypeVar("T")

MOST_CURVES, _MOST_PANELS = 8, 6
_AXES = {"kappa": "κ", "p": "p", "d": "d"}
FILE_NAME = re.compile(r"((mean|typical|median|quantile|tail)-|exponent-against-).*\.(png|pdf)")
"""Every name that a figure can get."""


class Points(NamedTuple):
    label: str
    look: int
    """Which colour and marker, below `MOST_CURVES`."""
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray
    high: np.ndarray
    reliable: np.ndarray


class Reference(NamedTuple):
    label: str
    style: str
    """slope, passive, lower, upper or asymptote."""
    x: np.ndarray
    y: np.ndarray
    owner: int | None
    """The index of the curve whose colour it takes; None if it is for several."""


@dataclass
class Panel:
    title: str
    x_label: str
    y_label: str
    log_x: bool
    log_y: bool
    """Whether each y is the log₂ of what the axis shows."""
    curves: list[Points] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)


class Chart(NamedTuple):
    name: str
    caption: str
    panels: Sequence[Callable[[], Panel]]
    """Each is built only if the chart is drawn."""
    asked: bool = False
    """Whether the user asked for what it shows."""


def charts(headlines: Sequence[Finding]) -> list[Chart]:
    """The most telling first, since only so many are drawn."""
    views = _grouped(headlines, lambda f: (f.series.metric, f.series.statistic))
    views.sort(key=_importance)
    learners = sorted({_name(finding).learner for finding in headlines})
    values, slopes, exponents = [], [], []
    for view in views:
        series = view[0].series
        stem = f"{series.statistic.name}-{series.metric}".replace("_", "-")
        panels = list(_panels(view, _name))
        values.append(_paged(stem, series.title, [partial(_values, learners, p) for p in panels]))
        sloped = [partial(_slopes, learners, some) for some in panels if any(f.fit for f in some)]
        slopes += _paged(f"{stem}-local-slope", f"local exponent of the {series.title}", sloped)
    for axis, symbol in _AXES.items():
        builders = [
            partial(_exponents, learners, axis, some)
            for view in views
            for some in _panels(families(view, axis), partial(_family_name, axis))
        ]
        exponents += _paged(f"exponent-against-{axis}", f"exponent against {symbol}", builders)
    first = [pages[0]._replace(asked=_asked(view)) for pages, view in zip(values, views)]
    later = [chart for pages in values for chart in pages[1:]]
    return [*first, *exponents[:3], *later, *exponents[3:], *slopes]


def _asked(view: Sequence[Finding]) -> bool:
    """Regret, resampling, quantiles and tails are there only on request."""
    series = view[0].series
    if series.statistic == MEAN and not any(finding.fit for finding in view):
        return False  # it has next to no reliable point
    resampled = any(finding.series.info.curve.estimator != "plain" for finding in view)
    return resampled or series.metric == "regret" or series.statistic not in (MEAN, TYPICAL, MEDIAN)


def _importance(view: Sequence[Finding]) -> tuple[bool, int, bool]:
    series = view[0].series
    ranks = {("error", TYPICAL): 0, ("excess_risk", MEAN): 1}
    rank = ranks.get((series.metric, series.statistic), 2)
    return not _asked(view), rank, series.statistic != TYPICAL


def _grouped(items: Sequence[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _paged(stem: str, caption: str, panels: Sequence[Callable[[], Panel]]) -> list[Chart]:
    pages = [panels[start : start + _MOST_PANELS] for start in range(0, len(panels), _MOST_PANELS)]
    return [
        Chart(f"{stem}-{number}" if number > 1 else stem, caption, page)
        for number, page in enumerate(pages, 1)
    ]


def _name(finding: Finding) -> Name:
    return finding.series.info.name


def _family_name(axis: str, family: Sequence[Finding]) -> Name:
    name, law = _name(family[0]).without(axis), family[0].law
    # Exponents of the two laws have different units, and must not share a panel.
    mixed = axis != "kappa" and law == POWER and family[0].series.info.facts.kappa == 1
    return name._replace(channel=f"{name.channel} (power law)") if mixed else name


def _panels(curves: Sequence[T], name: Callable[[T], Name]) -> Iterator[list[T]]:
    """A panel has one channel, κ and d. Within that, rivals get a panel for each setting."""
    for family in _grouped(curves, lambda one: (name(one).channel, name(one).kappa, name(one).d)):
        rivals = len({name(one).learner for one in family}) > 1
        for setting in _grouped(family, lambda one: name(one).setting) if rivals else [family]:
            size = math.ceil(len(setting) / math.ceil(len(setting) / MOST_CURVES))
            yield from (setting[start : start + size] for start in range(0, len(setting), size))


def _titled(learners: Sequence[str], names: Sequence[Name]) -> tuple[str, list[tuple[str, int]]]:
    """What the names share; and for each, what tells it apart, and its look.

    A lone curve goes by its learner. A learner keeps its look from figure to figure where it can.
    """
    shared = [len(set(pieces)) == 1 for pieces in zip(*names)]
    shared[0] &= not all(shared)
    labels = [joined(piece for piece, same in zip(name, shared) if not same) for name in names]
    title = joined(piece for piece, same in zip(names[0], shared) if same)
    looks = [learners.index(name.learner) % MOST_CURVES for name in names]
    if len(set(looks)) < len(looks):
        looks = list(range(len(looks)))
    return title, [(label or "uniform target", look) for label, look in zip(labels, looks)]


def _references(lines: Sequence[Reference], curves: int) -> list[Reference]:
    """A line that several curves share is drawn once."""
    kept = []
    for same in _grouped(lines, lambda line: (line.label, line.x.tobytes(), line.y.tobytes())):
        kept.append(same[0]._replace(owner=None) if len(same) > 1 or curves == 1 else same[0])
    return kept


def _values(learners: Sequence[str], findings: Sequence[Finding]) -> Panel:
    title, labels = _titled(learners, [_name(finding) for finding in findings])
    log_x = all(finding.law == POWER for finding in findings)
    panel = Panel(title, "labels n", findings[0].series.title, log_x, log_y=True)
    lines = []
    for owner, (finding, label) in enumerate(zip(findings, labels)):
        series = finding.series.at(finding.series.n[: _worth_drawing(finding.series)])
        y, low, high = log2(np.array([series.value, series.low, series.high]))
        panel.curves.append(Points(*label, series.n, y, low, high, series.reliable))
        for style, bound, kind in [
            ("lower", finding.lower, "lower bound"),
            ("upper", finding.upper, "upper bound"),
            ("asymptote", theorems.cramer_rao(series), "asymptote only"),
        ]:
            if bound:
                logs = bound.logs[: len(series.n)]
                lines.append(Reference(f"{bound.name} ({kind})", style, series.n, logs, owner))
    panel.references = _references([*_slope_lines(findings, log_x), *lines], len(findings))
    return panel


def _worth_drawing(series: Series) -> int:
    """How many cells: a long run of zeros or floored values at the end would squeeze the rest."""
    measured = np.flatnonzero((series.value > 0) & ~series.flaws[FLOORED])
    return int(measured.max(initial=0)) + 3


def _slope_lines(findings: Sequence[Finding], log_x: bool) -> Iterator[Reference]:
    """The best rate runs just under the best curve's fit, and the passive rate over its own."""
    drawn = [f for f in findings if f.series.reliable.any()]
    if not drawn:
        return
    logs = np.concatenate([log2(f.series.value[f.series.reliable]) for f in drawn])
    gap = max(0.04 * np.ptp(logs), 0.5)
    ends = (
        min(f.series.n[0] for f in drawn),
        max(f.series.n[: _worth_drawing(f.series)][-1] for f in drawn),
    )
    n = np.geomspace(*ends, 64) if log_x else np.linspace(*ends, 64)

    def heights(finding: Finding, law: str, exponent: float) -> np.ndarray:
        series, fit = finding.series, finding.fit
        cells = fit.cells if fit and law == POWER else series.reliable
        return (log2(series.value) + exponent * abscissa(law, series.n))[cells]

    bounded = [f for f in drawn if f.rate and f.rate.name != PASSIVE_RATE and not f.lower]
    for alike in _grouped(bounded, lambda f: f.rate and (f.rate.name, f.rate.exponent)):
        rate, law = alike[0].rate, alike[0].law
        assert rate is not None
        x = n[n >= min(f.fit.n[0] / 3 if f.fit and law == POWER else 0 for f in alike)]
        height = min(heights(finding, law, rate.exponent).min() for finding in alike) - gap
        y = height - rate.exponent * abscissa(law, x)
        for finding in alike:
            yield Reference(f"{rate.name} (slope only)", "slope", x, y, findings.index(finding))

    series = drawn[0].series
    passive = theorems.margin_exponent(series, active=False)
    if passive is None or series.info.curve.channel == "two_point":
        return
    tops = [heights(f, POWER, passive).max() for f in drawn if not f.series.info.facts.active]
    if not tops:  # 1/n itself; or, since the constant is unknown, from where the curves start
        starts = [log2(f.series.value[f.series.reliable][0]) for f in drawn]
        tops = [0.0 if passive == 1 else max(starts) + passive * np.log2(n[0])]
    label = "passive 1/n" if passive == 1 else f"passive, exponent {passive:.2g}"
    y = max(tops) + 0.5 - passive * np.log2(n)
    yield Reference(f"{label} (slope only)", "passive", n, y, None)


def _slopes(learners: Sequence[str], findings: Sequence[Finding]) -> Panel:
    title, labels = _titled(learners, [_name(finding) for finding in findings])
    law = EXPONENTIAL if any(finding.law == EXPONENTIAL for finding in findings) else POWER
    panel = Panel(title, "labels n", _exponent_label("local ", law), law == POWER, log_y=False)
    ends = np.array([min(f.series.n[0] for f in findings), max(f.series.n[-1] for f in findings)])
    lines = []
    for owner, (finding, label) in enumerate(zip(findings, labels)):
        starts, stops, exponent, half = local_slopes(finding.series, law, most=10)
        first, last = finding.series.n[starts].astype(float), finding.series.n[stops]
        middle = np.sqrt(first * last) if law == POWER else (first + last) / 2
        known = np.ones(len(middle), dtype=bool)
        panel.curves.append(
            Points(*label, middle, exponent, exponent - half, exponent + half, known)
        )
        if finding.rate and finding.law == law:
            level = np.full(2, finding.rate.exponent)
            lines.append(Reference(f"{finding.rate.name} (asymptote)", "slope", ends, level, owner))
    panel.references = _references(lines, len(findings))
    return panel


def _exponent_label(adjective: str, law: str) -> str:
    return f"{adjective}exponent" + (", bits a label" if law == EXPONENTIAL else " of 1/n")


def _exponents(learners: Sequence[str], axis: str, groups: Sequence[Sequence[Finding]]) -> Panel:
    first = groups[0][0]
    title, labels = _titled(learners, [_family_name(axis, family) for family in groups])
    y_label = _exponent_label("", first.law)
    # The exponent falls as 1/(d − 1), which only logarithmic axes show.
    logs = axis == "d" and first.law == EXPONENTIAL
    scale = (lambda y: log2(np.maximum(y, 0.0))) if logs else np.asarray
    panel = Panel(f"{first.series.title}: {title}", _AXES[axis], y_label, axis == "d", logs)
    lines = []
    for owner, (family, label) in enumerate(zip(groups, labels)):
        x = np.array([position(finding.series.info, axis) for finding in family], dtype=float)
        fitted = [(f.fit.exponent.value, *f.fit.exponent.interval) for f in family if f.fit]
        y, low, high = scale(np.array(fitted).T)
        panel.curves.append(Points(*label, x, y, low, high, np.ones(len(x), dtype=bool)))
        rates = [finding.rate for finding in family if finding.rate]
        if len(rates) == len(family):
            name = "capacity C/(d − 1)" if logs else rates[0].name
            style = "passive" if name == PASSIVE_RATE else "slope"
            predicted = scale(np.array([rate.exponent for rate in rates]))
            lines.append(Reference(f"{name} (asymptote)", style, x, predicted, owner))
    panel.references = _references(lines, len(groups))
    return panel
