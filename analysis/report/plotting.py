"""`analysis.plot` and `plot_exponents`: figures on the user's own axes."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from analysis.errors import AnalysisError
from analysis.options import POWER
from analysis.report import charts
from analysis.report.choosing import Chosen, relabelled
from analysis.report.content import Panel, Reference, Style, listed
from analysis.report.panels import grouped, titled
from analysis.report.sections import measures
from analysis.store.curve_info import CurveInfo, Name
from analysis.store.results import Outs
from analysis.tables.scaling import position
from analysis.theory.verdicts import Judgement

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Bound = Callable[[float], float]
Legend = bool | Literal["figure"]
_USERS_STYLES: tuple[Style, ...] = ("level", "upper", "asymptote", "lower")
_MOST_NAMED = 3


def plot(
    out: Outs,
    metric: str = "error",
    statistic: str | None = None,
    where: Mapping[str, Any] | None = None,
    labels: Mapping[str, str] | None = None,
    bound: Bound | Mapping[str, Bound] | None = None,
    ax: "Axes | None" = None,
    *,
    theory: bool = True,
    legend: Legend = True,
    scaled: bool = False,
    **options: Any,
) -> "Axes":
    """Draw a statistic against n, with 95% bands, as the report does.

    Each line holds n and the values themselves, so you can draw over it. Unreliable values are
    drawn hollow, off the line. No global setting of matplotlib is changed.

    Args:
        out: a results folder or its URI, or a list of them.
        metric: "error", "excess_risk", "regret" or a metric of your own.
        statistic: "typical", "mean", "median", or one such as "quantile_0.9" or "tail_0.001".
            By default "typical", or "mean" for a metric of your own, which has no typical value.
        where: which curves, as for `summarize`.
        labels: your names, by algorithm, by curve id, or by the label that a curve would get.
        bound: a function of n to draw too, or a dict of them by label.
        ax: the axes to draw on. By default pyplot makes new ones.
        theory: whether to draw the theory's bounds and slopes.
        legend: True for a legend on the axes, "figure" for one below all the figure's panels, or
            False for none. A label has the same colour and marker in every panel.
        scaled: draw n^r times the value, where r is the theory's exponent for that curve. A curve
            that has that rate is then level. Under an exponential law the factor is 2^(r·n).
        options: as for `summarize`.

    Returns:
        The axes.

    >>> from matplotlib.figure import Figure
    >>> axes = plot(example, labels={"pba": "Bisection"}, ax=Figure().subplots())
    >>> [(line.get_label(), line.get_xdata().tolist()) for line in axes.lines[:2]]
    [('passive', [10, 20, 30, 40]), ('Bisection', [10, 20, 30, 40])]
    """
    from analysis.report import axes  # matplotlib takes half a second to import

    chosen = Chosen.of(out, metric, statistic, {**options, "where": where}, default="typical")
    infos, findings = [series.info for series in chosen.series], chosen.findings
    title, entries = _named(infos, [relabelled(info, labels) for info in infos], labels)
    if scaled:
        _require_rates(chosen)
    if findings:
        panel = charts.learning_curves(findings, title, entries, scaled)
    else:
        panel = measures.panel(chosen.series, title, entries)
    own = _users_bounds(bound, panel)
    if scaled:
        own = [_scaled(line, findings) for line in own]
        panel.y_label = f"{'$n^r$' if findings[0].law == POWER else '$2^{rn}$'} × {panel.y_label}"
    panel.references = panel.references * theory + own
    drawn = axes.add_panel(ax, panel, legend)
    chosen.study.results.warn()
    return drawn


def plot_exponents(
    out: Outs,
    against: str = "kappa",
    ax: "Axes | None" = None,
    *,
    metric: str | None = None,
    statistic: str | None = None,
    labels: Mapping[str, str] | None = None,
    theory: bool = True,
    legend: Legend = True,
    **options: Any,
) -> "Axes":
    """Draw each learner's fitted exponents, with 95% bars, beside the theory's.

    The markers of one value stand side by side, but each line holds the values themselves. A curve
    with no exponent is left out, with a warning.

    Args:
        out: a results folder or its URI, or a list of them.
        against: "kappa", "p", "d" or "mu".
        ax: the axes to draw on. By default pyplot makes new ones.
        metric, statistic: as for `plot`. By default those by which the report judges the curves:
            the typical error under an exponential law, and the mean excess risk at κ > 1.
        labels, theory, legend: as for `plot`.
        options: as for `summarize`, such as `where` and `common_window`.

    Returns:
        The axes.

    >>> from matplotlib.figure import Figure
    >>> axes = plot_exponents(example, "p", Figure().subplots(), where={"algorithm": "pba"})
    >>> [(line.get_label(), line.get_xydata().round(1).tolist()) for line in axes.lines]
    [('pba', [[0.1, 0.5]]), ('capacity C (asymptote)', [[0.1, 0.5]])]
    """
    from analysis.report import axes

    if against not in charts.AXES:
        raise AnalysisError(f"against={against!r}: choose from {', '.join(charts.AXES)}")
    chosen = Chosen.of(out, metric, statistic, options)
    findings = [f for f in chosen.findings if position(f.series.info, against) is not None]
    if not findings:
        raise AnalysisError(f"against={against!r}: no chosen curve has one, and an exponent")
    if len({finding.law for finding in findings}) > 1:
        raise AnalysisError(
            "some of these curves fall exponentially and some as a power, so their exponents have"
            " different units: choose one kind with where="
        )
    groups = grouped(findings, lambda finding: finding.series.info.name.without(against))
    infos = [family[0].series.info for family in groups]
    names = [relabelled(info, labels).without(against) for info in infos]
    panel = charts.exponents(against, groups, *_named(infos, names, labels))
    panel.y_label = panel.y_label.replace("exponent", f"{findings[0].series.title}:\nexponent")
    panel.references *= theory
    if unfitted := [finding.series.info for finding in findings if not finding.fit]:
        warnings.warn(f"No exponent for {_some(unfitted)}: fit_rates says why.", stacklevel=2)
    drawn = axes.add_panel(ax, panel, legend)
    chosen.study.results.warn()
    return drawn


def _named(
    infos: Sequence[CurveInfo], names: Sequence[Name], labels: Mapping[str, str] | None
) -> tuple[str, list[tuple[str, int]]]:
    """The title, and each curve's label and look."""
    title, entries = titled([name.learner for name in names], names)
    labels = labels or {}
    return title, [
        (labels.get(info.curve.id, labels.get(label, label)), look)
        for look, (info, (label, _)) in enumerate(zip(infos, entries))
    ]


def _some(infos: Sequence[CurveInfo]) -> str:
    return listed([f"{info.name.learner} ({info.name.setting})" for info in infos], _MOST_NAMED)


def _require_rates(chosen: Chosen) -> None:
    rated = {finding.series for finding in chosen.findings if finding.rate}
    if lacking := [series.info for series in chosen.series if series not in rated]:
        raise AnalysisError(
            f"scaled=True: the theory has no exponent for {_some(lacking)}. Give one with expect=,"
            " or choose other curves with where="
        )
    if len({finding.law for finding in chosen.findings}) > 1:
        raise AnalysisError(
            "scaled=True: some of these curves fall exponentially and some as a power. Choose one"
            " kind with where="
        )


def _scaled(bound: Reference, findings: Sequence[Judgement]) -> Reference:
    if len({finding.rate and finding.rate.exponent for finding in findings}) > 1:
        raise AnalysisError(
            "scaled=True: the curves have different exponents in theory, so a bound has no one"
            " scale. Give one exponent for all with expect="
        )
    return bound._replace(y=charts.scale(findings[0], bound.x, bound.y))


def _users_bounds(bound: Bound | Mapping[str, Bound] | None, panel: Panel) -> list[Reference]:
    if bound is None:
        return []
    measured = np.concatenate([curve.x for curve in panel.curves])
    fine = (np.geomspace if panel.log_x else np.linspace)(measured.min(), measured.max(), 200)
    n = np.union1d(measured, fine)
    bounds = bound if isinstance(bound, Mapping) else {"bound": bound}
    return [
        Reference(label, style, n, np.vectorize(function, otypes=[float])(n))
        for (label, function), style in zip(bounds.items(), cycle(_USERS_STYLES))
    ]
