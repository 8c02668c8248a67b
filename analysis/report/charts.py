"""The charts of learning curves and their exponents, with the theory's lines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from analysis.options import EXPONENTIAL, POWER
from analysis.report.content import Chart, Panel, Points, Reference, Style
from analysis.report.panels import MOST_CURVES, MOST_PANELS, grouped, into_panels, paged, titled
from analysis.report.terms import cited
from analysis.stats.fitting import abscissa, local_slopes
from analysis.stats.series import FLOORED, MEAN, MEDIAN, TYPICAL, Series, exp2, log2
from analysis.store.curve_info import Name
from analysis.tables.gains import largest_class_error, whole_pool_error
from analysis.tables.scaling import families, position
from analysis.tables.study import Study
from analysis.theory import theorems
from analysis.theory.theorems import PASSIVE_RATE
from analysis.theory.verdicts import FAILED, NO_BOUND, Judgement

AXES = {"kappa": "κ", "p": "p", "d": "d", "mu": "μ"}
"""What exponents can be drawn against. The theory's do not change with μ: the report skips it."""
_FEWEST_EXPONENTS, _MOST_BARS, _MOST_TRIANGLES = 3, 40, 4
_LOCAL = "It is the slope between nearby n. Where it is level, the curve follows its law."


class Charts(NamedTuple):
    charts: list[Chart]
    """The most telling first, since only so many are drawn."""
    showing: dict[Judgement, str]
    """The name of the chart that has each finding's curve."""


def has_bounds(study: Study) -> bool:
    """Whether any curve is judged. The charts then go with the verdicts, not the errors."""
    return any(one.words not in (NO_BOUND, FAILED) for one in study.headlines)


def _views(study: Study) -> tuple[list[list[Judgement]], list[str]]:
    """The main judgements of each statistic, the most telling first, and all their learners."""
    views = grouped(study.headlines, lambda f: (f.series.metric, f.series.statistic))
    return sorted(views, key=_importance), sorted({_name(f).learner for f in study.headlines})


def _stem(series: Series) -> str:
    return f"{series.statistic.name}-{series.metric}".replace("_", "-")


def _panels(view: Sequence[Judgement]) -> tuple[list[list[Judgement]], int]:
    """The panels of one statistic, and how many a page can have under one legend.

    The first page may be all that is drawn or read, so its panels are spread over the sweep.
    """
    # One n makes no curve, and the table of errors has its value.
    panels = [some for some in into_panels(view, _name) if any(len(f.series.n) > 1 for f in some)]
    labels = {
        _name(f).noise
        for some in panels
        if _name(some[0]).noise != _name(some[-1]).noise
        for f in some
    }
    size = MOST_PANELS if len(labels) <= 2 * MOST_CURVES else 2
    first = set(np.linspace(0, len(panels) - 1, size).round().tolist())
    return [panels[i] for i in sorted(range(len(panels)), key=lambda i: i not in first)], size


def value_charts(study: Study) -> Charts:
    """Each statistic against n."""
    (views, learners), found = _views(study), Charts([], {})
    for view in views:
        series, (panels, size) = view[0].series, _panels(view)
        builders = [partial(_values, learners, some) for some in panels]
        title = f"{series.title} against the number of labels"
        pages = paged(_stem(series), title, builders, size=size)
        found.charts.extend([*(one._replace(asked=_asked(view)) for one in pages[:1]), *pages[1:]])
        for place, some in enumerate(panels):
            found.showing.update(dict.fromkeys(some, pages[place // size].name))
    return found


def exponent_charts(study: Study) -> list[Chart]:
    """The exponents against κ, p and d, and then the local exponents against n."""
    (views, learners), found = _views(study), []
    for axis in ("kappa", "p", "d"):
        builders = [
            partial(_exponents, learners, axis, some)
            for view in views
            for some in into_panels(families(view, axis), partial(_family_name, axis))
            if max(map(len, some)) >= _FEWEST_EXPONENTS
        ]
        found += paged(f"exponent-against-{axis}", f"exponent against {AXES[axis]}", builders)
    for view in views:
        series, (panels, size) = view[0].series, _panels(view)
        builders = [partial(_slopes, learners, p) for p in panels if any(f.fitted for f in p)]
        title = f"local exponent of the {series.title}"
        found += paged(f"{_stem(series)}-local-slope", title, builders, _LOCAL, size)
    return found


def _asked(view: Sequence[Judgement]) -> bool:
    """Regret, resampling, quantiles and tails are there only on request."""
    series = view[0].series
    if series.statistic == MEAN and not any(finding.fitted for finding in view):
        return False  # it has next to no reliable point
    resampled = any(finding.series.info.curve.estimator != "plain" for finding in view)
    return resampled or series.metric == "regret" or series.statistic not in (MEAN, TYPICAL, MEDIAN)


def _importance(view: Sequence[Judgement]) -> tuple[bool, int, bool]:
    series = view[0].series
    ranks = {("error", TYPICAL): 0, ("excess_risk", MEAN): 1}
    rank = ranks.get((series.metric, series.statistic), 2)
    return not _asked(view), rank, series.statistic != TYPICAL


def _name(finding: Judgement) -> Name:
    return finding.series.info.name


def _family_name(axis: str, family: Sequence[Judgement]) -> Name:
    name, law = _name(family[0]).without(axis), family[0].law
    # Exponents of the two laws have different units, and must not share a panel.
    mixed = axis != "kappa" and law == POWER and family[0].series.info.facts.kappa == 1
    return name._replace(channel=f"{name.channel} (power law)") if mixed else name


def _once(lines: Sequence[Reference], curves: int) -> list[Reference]:
    """A line that several curves share is drawn once, in grey unless another has its label."""
    distinct = grouped(lines, lambda line: (line.label, line.x.tobytes(), line.y.tobytes()))
    labels = Counter(same[0].label for same in distinct)
    return [
        same[0]._replace(owner=None)
        if curves == 1 or (len(same) > 1 and labels[same[0].label] == 1)
        else same[0]
        for same in distinct
    ]


def _values(learners: Sequence[str], findings: Sequence[Judgement]) -> Panel:
    return learning_curves(findings, *titled(learners, [_name(f) for f in findings]))


def learning_curves(
    findings: Sequence[Judgement],
    title: str,
    labels: Sequence[tuple[str, int]],
    scaled: bool = False,
) -> Panel:
    """One statistic against n, for curves with these labels and looks.

    If `scaled`, each is divided by the theory's rate, so that one which has that rate is level.
    """
    # A test error levels off and can be 0, which only linear axes show.
    linear = all(finding.series.info.facts.real_data for finding in findings) and not scaled
    log_x = all(finding.law == POWER for finding in findings) and not linear
    panel = Panel(title, "labels n", findings[0].series.title, log_x, log_y=not linear)
    lines = [] if scaled or linear else list(_slope_lines(findings, log_x))
    for owner, (finding, (label, look)) in enumerate(zip(findings, labels)):
        series = finding.series
        series = series if linear else series.at(series.n[: _worth_drawing(series)])
        curve = points(series, f"{label} ({FAILED})" if series.failed else label, look)
        own = [line._replace(owner=owner) for line in (*_bounds(finding, series), *_levels(series))]
        if scaled and finding.rate:
            y, low, high = scale(finding, curve.x, np.array([curve.y, curve.low, curve.high]))
            note = f"r = {finding.rate.exponent:.3g}"
            noted = any(other.note == note for other in panel.curves)
            curve = curve._replace(y=y, low=low, high=high, note="" if noted else note)
            own = [line._replace(y=scale(finding, line.x, line.y)) for line in own]
        panel.curves.append(curve)
        lines += own
    panel.references = _once(lines, len(findings))
    return panel


def scale(finding: Judgement, n: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values times n^r, or under an exponential law 2^(r·n), with the theory's exponent r."""
    assert finding.rate is not None
    return exp2(log2(values) + finding.rate.exponent * abscissa(finding.law, n))


def points(series: Series, label: str, look: int) -> Points:
    return Points(label, look, series.n, series.value, series.low, series.high, series.reliable)


def _worth_drawing(series: Series) -> int:
    """How many cells: a long run of zeros or floored values at the end would squeeze the rest."""
    measured = np.flatnonzero((series.value > 0) & ~series.flaws[FLOORED])
    return int(measured.max(initial=0)) + 3


def _whole_pool(series: Series) -> Reference:
    final = series.info.curve.final_model or series.info.curve.model
    label = "whole pool labelled" + (f" ({final.name})" if final else "")
    return Reference(label, "level", series.n, whole_pool_error(series))


def _levels(series: Series) -> list[Reference]:
    """What a learning curve on a pool is compared with. A logarithmic axis cannot show a 0."""
    if not series.info.on_pool or series.statistic != MEAN:
        return []
    guess = Reference(
        "always the largest class", "asymptote", series.n, largest_class_error(series)
    )
    least = 0 if series.info.facts.real_data else np.finfo(float).tiny
    return [line for line in (_whole_pool(series), guess) if line.y.min() >= least]


def _bounds(finding: Judgement, drawn: Series) -> Iterator[Reference]:
    """The lines that have constants, so that their height means something."""
    kinds: dict[Style, str] = {
        "lower": "lower bound",
        "upper": "upper bound",
        "asymptote": "asymptote only",
    }
    for style, bound in zip(kinds, (finding.lower, finding.upper, theorems.cramer_rao(drawn))):
        if bound:
            values = exp2(bound.logs[: len(drawn.n)])
            yield Reference(f"{cited(bound.name)} ({kinds[style]})", style, drawn.n, values)


def _slope_lines(findings: Sequence[Judgement], log_x: bool) -> Iterator[Reference]:
    """Short lines: the best rate under the best curve, and the passive rate over the others."""
    drawn = [f for f in findings if f.series.reliable.sum() > 1]
    if not drawn:
        return
    logs = np.concatenate([log2(f.series.value[f.series.reliable]) for f in drawn])
    gap = max(0.06 * np.ptp(logs), 0.3)

    def stretch(beside: Sequence[Judgement]) -> np.ndarray:
        """Some n near the end of the curves' reliable range."""
        n = np.concatenate([f.series.n[f.series.reliable] for f in beside])
        return (np.geomspace if log_x else np.linspace)(n.min(), n.max(), 101)[80:94]

    def levels(beside: Sequence[Judgement], law: str, exponent: float, n: np.ndarray) -> np.ndarray:
        """The log₂ constants with which a line of this exponent meets the curves, over `n`."""
        found = []
        for series in (f.series for f in beside):
            x, y = abscissa(law, series.n[series.reliable]), log2(series.value[series.reliable])
            found.append(np.interp(abscissa(law, n), x, y + exponent * x))
        return np.concatenate(found)

    rated = [f for f in drawn if f.rate and f.rate.name != PASSIVE_RATE and not f.lower]
    for named in grouped(rated, lambda f: f.rate and (f.rate.name, f.law)):
        rates = [f.rate for f in named if f.rate]
        label = f"slope of {rates[0].name}"
        every = sorted({rate.exponent for rate in rates}, reverse=True)
        for exponent in every if len(every) <= _MOST_TRIANGLES else (every[0], every[-1]):
            alike = [f for f, rate in zip(named, rates) if rate.exponent == exponent]
            law, n = alike[0].law, stretch(alike)
            level = levels(alike, law, exponent, n).min()
            if limit := theorems.cramer_rao(alike[0].series):  # it has this slope, a little lower
                level = min(level, limit.logs[0] + exponent * np.log2(alike[0].series.n[0]))
            y = exp2(level - gap - exponent * abscissa(law, n))
            for owner in map(findings.index, alike):
                yield Reference(label, "slope", n, y, owner, f"{exponent:.3g}")

    series = drawn[0].series
    passive = theorems.margin_exponent(series, active=False)
    if passive is None or series.info.facts.own_targets or not series.info.facts.linear:
        return
    n = stretch(drawn)
    if log_x:
        level = levels(drawn, POWER, passive, n).max() + gap
        y = exp2(level - passive * np.log2(n))
        yield Reference("slope of passive rate", "passive", n, y, note=f"{passive:.3g}")
    else:  # beside exponential curves a power of n is too flat to make a triangle
        label = "slope of passive 1/n" if passive == 1 else f"slope of passive 1/n^{passive:.3g}"
        yield Reference(label, "level", n, exp2(logs.max()) * (n[0] / n) ** passive)


def _slopes(learners: Sequence[str], findings: Sequence[Judgement]) -> Panel:
    title, labels = titled(learners, [_name(finding) for finding in findings])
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
            name = f"{finding.rate.name} (asymptote)"
            lines.append(Reference(name, "asymptote", ends, level, owner))
    panel.references = _once(lines, len(findings))
    return panel


def _exponent_label(adjective: str, law: str) -> str:
    return f"{adjective}exponent" + (", bits a label" if law == EXPONENTIAL else " of 1/n")


def _exponents(learners: Sequence[str], axis: str, groups: Sequence[Sequence[Judgement]]) -> Panel:
    title, labels = titled(learners, [_family_name(axis, family) for family in groups])
    return exponents(axis, groups, f"{groups[0][0].series.title}: {title}", labels)


def exponents(
    axis: str, groups: Sequence[Sequence[Judgement]], title: str, labels: Sequence[tuple[str, int]]
) -> Panel:
    """The fitted exponents of families of curves along one axis, with these labels and looks.

    The theory is marked only where it is known: a line between two marks would be wrong, unless
    they are very close.
    """
    law = groups[0][0].law
    # The exponent falls as 1/(d − 1), which only logarithmic axes show.
    logs = axis == "d" and law == EXPONENTIAL
    panel = Panel(title, AXES[axis], _exponent_label("", law), axis == "d", logs)
    dense = max(map(len, groups)) > _MOST_BARS
    panel.marks = "bands" if dense else "bars"
    theory: dict[str, set[tuple[float, float]]] = defaultdict(set)
    for family, label in zip(groups, labels):
        placed = [(position(f.series.info, axis) or 0.0, f.fit, f.rate) for f in family]
        fitted = [(x, fit.exponent.value, *fit.exponent.interval) for x, fit, _ in placed if fit]
        x, y, low, high = np.reshape(fitted, (-1, 4)).T
        panel.curves.append(Points(*label, x, y, low, high, np.ones(len(x), dtype=bool)))
        for at, _, rate in placed:
            if rate:
                theory["capacity C/(d − 1)" if logs else rate.name].add((at, rate.exponent))
    for name, marks in theory.items():
        styles: list[Style] = (
            ["asymptote", "level"] if dense else ["predicted", "predicted passive"]
        )
        style = styles[name == PASSIVE_RATE]
        panel.references.append(Reference(f"{name} (asymptote)", style, *np.array(sorted(marks)).T))
    return panel
