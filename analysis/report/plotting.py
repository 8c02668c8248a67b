"""`analysis.plot`: learning curves on the user's own axes."""

from collections.abc import Callable, Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from analysis.errors import AnalysisError
from analysis.report.charts import learning_curves
from analysis.report.content import Panel, Reference, Style
from analysis.report.panels import titled
from analysis.report.sections import measures
from analysis.store.curve_info import CurveInfo, Name
from analysis.store.parts import METRICS
from analysis.store.results import Outs, Results
from analysis.tables.study import study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Bound = Callable[[float], float]
_USERS_STYLES: tuple[Style, ...] = ("level", "upper", "asymptote", "lower")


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
        options: as for `summarize`.

    Returns:
        The axes.

    >>> from matplotlib.figure import Figure
    >>> axes = plot(example, labels={"pba": "Bisection"}, ax=Figure().subplots())
    >>> [(line.get_label(), line.get_xdata().tolist()) for line in axes.lines[:2]]
    [('passive', [10, 20, 30, 40]), ('Bisection', [10, 20, 30, 40])]
    """
    from analysis.report import artist  # matplotlib takes half a second to import

    statistic = statistic or ("typical" if metric in METRICS else "mean")
    kind, _, level = statistic.partition("_")
    if kind in ("quantile", "tail"):
        options[f"{kind}s"] = [level]
    options["where"] = where
    results = Results(out, options)
    found = study(results, options)
    judged = {finding.series: finding for finding in found.findings}
    every = [*judged, *found.measures]
    if not every:
        raise AnalysisError(
            "the chosen curves are searches that stop, and have no value at each n: the report"
            " draws them, and analysis.summarize_stops gives their numbers"
        )
    wanted = [series for series in every if series.metric == metric]
    _require("metric", metric, wanted, [series.metric for series in every])
    held = [series.statistic.name for series in wanted]
    if kind in ("quantile", "tail"):  # 1e-3 and 0.001 are one level
        asked = kind, getattr(found.options, f"{kind}s")[0]
        wanted = [series for series in wanted if series.statistic == asked]
    else:
        wanted = [series for series in wanted if series.statistic.name == statistic]
    _require("statistic", statistic, wanted, held)

    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(layout="constrained").add_subplot()
    title, names = _named([series.info for series in wanted], labels or {})
    drawn = sum(line.get_gid() == artist.CURVE for line in ax.lines)
    looks = range(drawn, drawn + len(names))
    entries = list(zip(names, looks))
    if metric in METRICS:
        panel = learning_curves(found, [judged[series] for series in wanted], title, entries)
    else:
        panel = measures.panel(wanted, title, entries)
    panel.references = panel.references * theory + _users_bounds(bound, panel)
    handles, earlier = ax.get_legend_handles_labels()
    artist.draw_panel(ax, panel)
    key = dict([*zip(earlier, handles), *artist.legend_entries(panel)])
    ax.legend(key.values(), key, fontsize="small")
    if not ax.get_title():
        ax.set_title(panel.title)
    results.warn()
    return ax


def _require(name: str, value: str, found: Sequence[Any], held: Sequence[str]) -> None:
    if not found:
        known = ", ".join(dict.fromkeys(held))
        raise AnalysisError(f"{name}={value!r}: the chosen curves have {known}")


def _named(infos: Sequence[CurveInfo], labels: Mapping[str, str]) -> tuple[str, list[str]]:
    """The title and each curve's label. Only the user's own labels may hold mathematics."""
    names = []
    for info in infos:
        name = Name(*(piece.replace("$", r"\$") for piece in info.name))
        algorithm = info.curve.learner.name
        if info.name.learner in labels:
            name = name._replace(learner=labels[info.name.learner])
        elif algorithm in labels:
            details = name.learner.removeprefix(algorithm.replace("$", r"\$"))
            name = name._replace(learner=labels[algorithm] + details)
        names.append(name)
    title, entries = titled([name.learner for name in names], names)
    return title, [
        labels.get(info.curve.id, labels.get(label, label))
        for info, (label, _) in zip(infos, entries)
    ]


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
