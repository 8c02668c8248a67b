"""Draw a chart at a paper's width: one column for up to two panels, and two for more."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from analysis.report.charts import Chart, Panel, Points

# Okabe and Ito's colours, with a darker yellow. Markers tell the curves apart in grey too.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#8C8400"
_MARKERS = "osD^vPX<"
_DASHES = {
    "slope": (0, (5, 2)),
    "passive": (0, (1, 1.5)),
    "lower": (0, (5, 1.5, 1, 1.5)),
    "upper": (0, (2.5, 1.5)),
    "asymptote": (0, (5, 1.5, 1, 1.5, 1, 1.5)),
}
_HOLLOW: dict[str, Any] = {"linestyle": "none", "markerfacecolor": "none", "markeredgewidth": 0.6}
_LIMIT: dict[str, Any] = {**_HOLLOW, "marker": "1", "markersize": 5}
_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "text.parse_math": False,  # a name with dollars in it stays text
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
# In inches. A layout engine would draw every figure twice more.
_COLUMN, _LEFT, _RIGHT, _PLOT, _BELOW, _LINE = 3.4, 0.68, 0.14, 1.65, 0.42, 0.135
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_DECADE = math.log2(10)


class Drawn(NamedTuple):
    name: str
    caption: str
    wide: bool
    png: bytes
    pdf: bytes


def draw(chart: Chart) -> Drawn:
    png, pdf = io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        drawn = figure([build() for build in chart.panels])
        drawn.savefig(png, format="png", dpi=200)
        drawn.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    wide = drawn.get_figwidth() > _COLUMN
    return Drawn(chart.name, chart.caption, wide, png.getvalue(), pdf.getvalue())


def figure(panels: Sequence[Panel]) -> Figure:
    columns = 1 if len(panels) <= 2 else 2
    rows = [panels[start : start + columns] for start in range(0, len(panels), columns)]
    above = [0.1 + _LINE * max(len(_wrapped(panel.title, 46)) for panel in row) for row in rows]
    below = [_BELOW + 0.08 + _LINE * max(_key(panel).lines for panel in row) for row in rows]
    width, height = _COLUMN * columns, sum(above) + sum(below) + _PLOT * len(rows)
    drawn, top = Figure(figsize=(width, height)), height
    for row, over, under in zip(rows, above, below):
        bottom = top - over - _PLOT
        for column, panel in enumerate(row):
            left, across = column * _COLUMN + _LEFT, _COLUMN - _LEFT - _RIGHT
            _draw_panel(
                drawn.add_axes((left / width, bottom / height, across / width, _PLOT / height)),
                panel,
            )
        top = bottom - under
    return drawn


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False) or [""]


def _look(index: int) -> dict[str, Any]:
    return {"color": _COLOURS[index], "marker": _MARKERS[index], "markersize": 3, "linewidth": 0.9}


class _Key(NamedTuple):
    entries: list[tuple[str, dict[str, Any]]]
    columns: int

    @property
    def lines(self) -> int:
        return math.ceil(sum(label.count("\n") + 1 for label, _ in self.entries) / self.columns)


def _key(panel: Panel) -> _Key:
    entries = [(curve.label, _look(curve.look)) for curve in panel.curves]
    styles = {reference.label: reference.style for reference in panel.references}
    entries += [
        (label, {"color": "0.25", "linestyle": _DASHES[style], "linewidth": 0.9})
        for label, style in styles.items()
    ]
    if any((~curve.reliable & np.isfinite(curve.y)).any() for curve in panel.curves):
        entries.append(("unreliable, not fitted", _look(0) | _HOLLOW | {"color": "0.25"}))
    if any(_unseen(curve).any() for curve in panel.curves):
        entries.append(("never seen: upper limit", _LIMIT | {"color": "0.25"}))
    lengths = [len(label) for label, _ in entries]
    half = math.ceil(len(entries) / 2)
    columns = 2 if max(lengths[:half]) + max(lengths[half:], default=0) <= 48 else 1
    return _Key([("\n".join(_wrapped(label, 50)), look) for label, look in entries], columns)


def _draw_panel(axes: Axes, panel: Panel) -> None:
    """Logarithms are plotted on linear axes, since matplotlib's own fail near 1e-300."""

    def across(x: np.ndarray) -> np.ndarray:
        return np.log10(x) if panel.log_x else x

    unit = _DECADE if panel.log_y else 1.0
    for curve in panel.curves:
        values = np.array([curve.y, curve.low, curve.high])
        y, low, high = np.where(np.isfinite(values), values / unit, np.nan)
        _draw_curve(axes, curve._replace(x=across(curve.x), y=y, low=low, high=high))
        unseen = _unseen(curve)
        if unseen.any():
            axes.plot(across(curve.x[unseen]), high[unseen], **(_look(curve.look) | _LIMIT))
    bottom, top = axes.get_ylim()
    for line in panel.references:
        colour = "0.25" if line.owner is None else _COLOURS[panel.curves[line.owner].look]
        dashes = _DASHES[line.style]
        axes.plot(across(line.x), line.y / unit, color=colour, ls=dashes, lw=0.8, zorder=2.5)

    lowest, highest = bottom - max((top - bottom) / 2, 2), axes.dataLim.y1
    if panel.log_y and axes.dataLim.y0 < lowest < highest:
        # A bound that lies far below every curve leaves the panel, and does not squeeze them.
        axes.set_ylim(lowest, highest + 0.05 * (highest - lowest))

    _mark(axes.xaxis, axes.get_xlim(), panel.log_x)
    _mark(axes.yaxis, axes.get_ylim(), panel.log_y)
    axes.grid(color="0.92", linewidth=0.5)
    axes.set_axisbelow(True)
    axes.set_xlabel(panel.x_label, labelpad=2)
    axes.set_ylabel(panel.y_label, labelpad=2)
    axes.set_title("\n".join(_wrapped(panel.title, 46)), y=1.0, pad=4)
    key = _key(panel)
    axes.legend(
        [Line2D([], [], **look) for _, look in key.entries],
        [label for label, _ in key.entries],
        ncols=key.columns,
        loc="upper left",
        bbox_to_anchor=(-0.2, -_BELOW / _PLOT),
        frameon=False,
        borderaxespad=0,
        borderpad=0,
        labelspacing=0.3,
        columnspacing=1,
        handlelength=2.4,
    )


def _unseen(curve: Points) -> np.ndarray:
    """Where a probability was measured as 0, so that only its upper limit can be drawn."""
    return np.isneginf(curve.y) & np.isfinite(curve.high)


def _draw_curve(axes: Axes, curve: Points) -> None:
    x, good, look = curve.x, curve.reliable, _look(curve.look)
    band = {"color": look["color"], "alpha": 0.2, "linewidth": 0}
    axes.fill_between(x, curve.low, curve.high, where=good.tolist(), **band)
    alone = good & ~np.r_[False, good[:-1]] & ~np.r_[good[1:], False]  # a band needs two points
    if alone.any():
        axes.vlines(x[alone], curve.low[alone], curve.high[alone], look["color"], linewidth=0.7)
    every = max(len(x) // 25, 1)
    axes.plot(x, np.where(good, curve.y, np.nan), markevery=every, **look)
    if not good.all():
        axes.plot(x[~good][::every], curve.y[~good][::every], **look, **_HOLLOW)


def _mark(axis: Any, limits: tuple[float, float], logarithmic: bool) -> None:
    low, high = limits
    if not logarithmic:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        return
    if high - low >= 2 or not -300 < low < 300:
        ticks = np.asarray(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]).tick_values(low, high))
        labels = [f"10{f'{tick:z.0f}'.translate(_SUPERSCRIPTS)}" for tick in ticks]
    else:
        decades = 10.0 ** np.arange(math.floor(low), math.ceil(high))
        values = np.outer(decades, [1, 2, 5] if high - low < 1.7 else [1, 3]).ravel()
        if high - low < 0.8:
            values = np.asarray(MaxNLocator(4).tick_values(10**low, 10**high))
        ticks, labels = np.log10(values[values > 0]), [f"{v:g}" for v in values[values > 0]]
    inside = [(tick, label) for tick, label in zip(ticks, labels) if low <= tick <= high]
    axis.set_ticks([tick for tick, _ in inside], [label for _, label in inside])
