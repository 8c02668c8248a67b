"""Draw one panel on matplotlib axes: the report's or the user's. No global setting is changed."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from analysis.report.content import Panel, Points, Reference

CURVE = "measured"
"""The gid of each curve's line."""

# Okabe and Ito's colours, with a darker yellow. Markers tell the curves apart in grey too, and
# each has enough room inside to look hollow.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#8C8400"
_MARKERS = "osD^vp<>"
_GREY = "0.25"
_STYLES: dict[str, dict[str, Any]] = {
    "lower": {"linestyle": (0, (5, 2))},
    "upper": {"linestyle": (0, (2.5, 1.5))},
    "asymptote": {"linestyle": (0, (5, 1.5, 1, 1.5))},
    "level": {"linestyle": (0, (1, 1.5))},
    "slope": {},
    "passive": {},
    "predicted": {"linestyle": "none", "marker": "_", "markersize": 12, "markeredgewidth": 0.8},
}
_TRIANGLES = "slope", "passive"
_HOLLOW: dict[str, Any] = {
    "linestyle": "none",
    "markerfacecolor": "none",
    "markeredgecolor": "auto",
    "markeredgewidth": 0.6,
}
_LIMIT: dict[str, Any] = {**_HOLLOW, "marker": "1", "markersize": 6}
_NEAR = 0.015
"""Curves that stay within this share of the panel's height would hide each other."""
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def draw_panel(axes: Axes, panel: Panel) -> None:
    """Draw all but the title and the legend. Each line holds the values themselves."""
    occupied = any(other.has_data() for other in axes.get_shared_y_axes().get_siblings(axes))
    if panel.log_x:
        axes.set_xscale("log")
        _mark_decades(axes.xaxis)
    if panel.log_y:
        axes.set_yscale("log")
        _mark_decades(axes.yaxis)
        # matplotlib's own margins underflow near 1e-300, so the limits are set before any drawing.
        ends = [*_log_limits(panel), *(axes.get_ylim() if occupied else ())]
        axes.set_ylim(min(ends), max(ends))
    for curve, layer in zip(panel.curves, _layers(panel)):
        _draw_curve(axes, curve, panel, layer)
    labelled = set()
    for line in panel.references:
        _draw_reference(axes, line, panel, "" if line.label in labelled else line.label)
        labelled.add(line.label)
    axes.set_xlabel(panel.x_label)
    axes.set_ylabel(panel.y_label)


def legend_entries(panel: Panel) -> list[tuple[str, Artist]]:
    """The label and the sample of everything that `draw_panel` draws."""
    joint = {} if panel.marks != "bars" else {"linestyle": "none"}
    looks: list[tuple[str, dict[str, Any]]]
    looks = [(curve.label, _look(curve.look) | joint) for curve in panel.curves]
    for label, line in {line.label: line for line in panel.references}.items():
        look = {"color": _GREY, "linewidth": 0.8, **_STYLES[line.style]}
        if line.style in _TRIANGLES:
            rise = 0.7 if line.y[-1] > line.y[0] else -0.7
            corners = _triangle(line.style, np.array([-1, 1]), np.array([-rise, rise]))
            look |= {**_HOLLOW, "marker": [*corners, corners[0]], "markersize": 8}
        looks.append((label, look))
    if any((~c.reliable & np.isfinite(_visible(c.y, panel))).any() for c in panel.curves):
        looks.append(("unreliable", _look(0) | _HOLLOW | {"color": _GREY}))
    if any(_unseen(curve, panel).any() for curve in panel.curves):
        looks.append(("never seen: upper limit", _LIMIT | {"color": _GREY}))
    band = Patch(color=_GREY, alpha=0.2, linewidth=0)
    bar = Line2D([], [], color=_GREY, linestyle="none", marker="|", markersize=7)
    entries: list[tuple[str, Artist]] = [(label, Line2D([], [], **look)) for label, look in looks]
    return [*entries, ("95% interval", band if panel.marks != "bars" else bar)]


def _look(index: int, layer: int = 0) -> dict[str, Any]:
    """A curve that lies under `layer` others is drawn larger, so that it shows around them."""
    turn, place = divmod(index, len(_COLOURS))
    return {
        "color": _COLOURS[place],
        "marker": _MARKERS[(place + turn) % len(_MARKERS)],
        "markersize": 4 + 2.2 * layer,
        "markeredgecolor": "white",
        "markeredgewidth": 0.3,
        "linewidth": 0.9 + 1.1 * layer,
    }


def _visible(values: np.ndarray, panel: Panel) -> np.ndarray:
    """NaN in place of what the y axis cannot show."""
    return np.where(np.isfinite(values) & ((values > 0) | (not panel.log_y)), values, np.nan)


def _unseen(curve: Points, panel: Panel) -> np.ndarray:
    """Where a probability was measured as 0, so that only its upper limit can be drawn."""
    return panel.log_y & (curve.y == 0) & (curve.high > 0)


def _layers(panel: Panel) -> list[int]:
    """For each curve, how many of those that are drawn after it lie on top of it."""
    scale = np.log10 if panel.log_y else np.asarray
    heights = [scale(_visible(curve.y, panel)) for curve in panel.curves]
    everything = np.concatenate([[], *heights])
    if not np.isfinite(everything).any():
        return [0] * len(heights)
    near = _NEAR * (np.nanmax(everything) - np.nanmin(everything))
    layers = [0] * len(heights)
    for under in reversed(range(len(heights))):
        for over in range(under + 1, len(heights)):
            _, ours, theirs = np.intersect1d(
                panel.curves[under].x, panel.curves[over].x, return_indices=True
            )
            if 2 * (abs(heights[under][ours] - heights[over][theirs]) <= near).sum() > len(ours):
                layers[under] = min(max(layers[under], layers[over] + 1), 4)
    return layers


def _log_limits(panel: Panel) -> tuple[float, float]:
    def decades(arrays: Sequence[np.ndarray]) -> np.ndarray:
        values = _visible(np.concatenate([[], *arrays]), panel)
        return np.log10(values[np.isfinite(values)])

    measured = decades(
        [
            values
            for c in panel.curves
            for values in (c.y, c.low[c.reliable], c.high[c.reliable | _unseen(c, panel)])
        ]
    )
    shown = np.r_[measured, decades([line.y for line in panel.references])]
    low, high = (shown.min(), shown.max()) if len(shown) else (-1.0, 0.0)
    if len(measured):  # a bound far below every curve leaves the panel, and does not squeeze them
        low = max(low, measured.min() - max(np.ptp(measured) / 2, 2))
    margin = 0.05 * (high - low) or 0.5
    return 10 ** max(low - margin, -323), 10 ** min(high + margin, 308)


def _draw_curve(axes: Axes, curve: Points, panel: Panel, layer: int) -> None:
    x, good, look = curve.x, curve.reliable, _look(curve.look, layer)
    y, low, high = (_visible(values, panel) for values in (curve.y, curve.low, curve.high))
    if panel.marks == "lines":
        axes.plot(x, y, label=curve.label, gid=CURVE, **(look | {"marker": ""}))
        return
    # A band needs two points in a row. The others get bars.
    banded = good & (np.r_[False, good[:-1]] | np.r_[good[1:], False]) & (panel.marks == "bands")
    if banded.any():
        band = {"color": look["color"], "alpha": 0.2, "linewidth": 0}
        axes.fill_between(x, low, high, where=banded.tolist(), **band)
    if (barred := good & ~banded).any():
        axes.vlines(x[barred], low[barred], high[barred], look["color"], linewidth=0.7)
    every = max(len(x) // 20, 1)
    line = {"markevery": every} if panel.marks != "bars" else {"linestyle": "none"}
    axes.plot(x, np.where(good, y, np.nan), label=curve.label, gid=CURVE, **look, **line)
    if not good.all():
        axes.plot(x[~good], y[~good], markevery=every, **(look | _HOLLOW))
    if (unseen := _unseen(curve, panel)).any():
        axes.plot(x[unseen], high[unseen], **(look | _LIMIT))


def _draw_reference(axes: Axes, line: Reference, panel: Panel, label: str) -> None:
    colour = _GREY if line.owner is None else _look(panel.curves[line.owner].look)["color"]
    x, y = line.x, _visible(line.y, panel)
    look = {"color": colour, "linewidth": 0.8, "zorder": 2.5, **_STYLES[line.style]}
    axes.plot(x, y, label=label or None, **look)
    if line.style in _TRIANGLES and np.isfinite(y).all():
        outline = _triangle(line.style, x, y)
        axes.add_artist(Polygon(outline, facecolor="none", edgecolor=colour, linewidth=0.4))


def _triangle(style: str, x: np.ndarray, y: np.ndarray) -> list[tuple[float, float]]:
    """The line, and then a right angle that points away from the curves."""
    lower, upper = sorted([(x[0], y[-1]), (x[-1], y[0])], key=lambda corner: corner[1])
    return [*zip(x, y), lower if style == "slope" else upper]


class _DecadeLocator(LogLocator):
    """Round values at any size. matplotlib's own locator underflows near 1e-300."""

    def tick_values(self, vmin: float, vmax: float) -> Any:
        low, high = sorted(np.log10(np.maximum([vmin, vmax], 5e-324)))
        if high - low >= 2 or low < -300:
            locator = MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1)
            decades = np.asarray(locator.tick_values(low, high))
            return 10.0 ** decades[(low <= decades) & (decades <= high)]
        if high - low < 0.8:
            values = 10**low * np.asarray([1.0, 10 ** (high - low)])
            ticks = np.asarray(MaxNLocator(4).tick_values(*values))
        else:
            decades = 10.0 ** np.arange(math.floor(low), math.ceil(high) + 1)
            ticks = np.outer(decades, [1, 2, 5] if high - low < 1.7 else [1, 3]).ravel()
        return ticks[(10**low <= ticks) & (ticks <= 10**high)]


class _DecadeFormatter(Formatter):
    """Powers of ten where every tick is one, and else plain numbers."""

    def __init__(self) -> None:
        self._math = matplotlib.rcParams["text.parse_math"]

    def __call__(self, x: float, pos: int | None = None) -> str:
        return f"{x:g}"

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        decades = np.log10(values)
        if not np.allclose(decades, decades.round(), rtol=0, atol=1e-3):
            return [self(value) for value in values]
        powers = [f"{decade:z.0f}" for decade in decades]
        if self._math:
            return [rf"$\mathdefault{{10^{{{power}}}}}$" for power in powers]
        return [f"10{power.translate(_SUPERSCRIPTS)}" for power in powers]


def _mark_decades(axis: Axis) -> None:
    axis.set_major_locator(_DecadeLocator())
    axis.set_major_formatter(_DecadeFormatter())
    axis.set_minor_locator(NullLocator())
