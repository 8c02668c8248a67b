"""Draw one panel on matplotlib axes: the report's or the user's. No global setting is changed."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.path import Path
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator
from matplotlib.transforms import offset_copy

from analysis.report.content import Panel, Points, Reference

INTERVAL = "95% interval"
_CURVE = "measured"
"""With its look, the gid of each curve's line."""

# Okabe and Ito's colours, with a darker yellow. Markers tell the curves apart in grey too, and
# each has enough room inside to look hollow.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#8C8400"
_MARKERS = "osD^vp<>"
_GREY = "0.25"
_DASH: dict[str, Any] = {"linestyle": "none", "markersize": 12, "markeredgewidth": 0.8}
_DOTS = Path([(x, 0) for x in np.linspace(-1, 1, 12)], [Path.MOVETO, Path.LINETO] * 6)
_STYLES: dict[str, dict[str, Any]] = {
    "lower": {"linestyle": (0, (5, 2))},
    "upper": {"linestyle": (0, (2.5, 1.5))},
    "asymptote": {"linestyle": (0, (5, 1.5, 1, 1.5))},
    "level": {"linestyle": (0, (1, 1.5))},
    "slope": {},
    "passive": {},
    "predicted": {**_DASH, "marker": "_"},
    "predicted passive": {**_DASH, "marker": _DOTS},
}
_MARKS: dict[str, dict[str, Any]] = {
    "bands": {},
    "bars": {"linestyle": "none", "markevery": 1},
    "lines": {"marker": ""},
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
    for place, (curve, layer) in enumerate(zip(panel.curves, _layers(panel))):
        _draw_curve(axes, curve, panel, layer, _step(panel) * (place - (len(panel.curves) - 1) / 2))
    if panel.marks == "bars":
        _mark_values(axes, panel)
    labelled = set()
    for line in panel.references:
        _draw_reference(axes, line, panel, "" if line.label in labelled else line.label)
        labelled.add(line.label)
    axes.set_xlabel(panel.x_label)
    axes.set_ylabel(panel.y_label)


def legend_entries(panels: Sequence[Panel]) -> dict[str, Artist]:
    """By its label, a sample of everything that `draw_panel` draws in these panels."""
    curves = [(curve, panel) for panel in panels for curve in panel.curves]
    looks = {curve.label: _look(curve.look) | _MARKS[panel.marks] for curve, panel in curves}
    for line in (line for panel in panels for line in panel.references):
        looks[line.label] = {"color": _GREY, "linewidth": 0.8, **_STYLES[line.style]}
        if line.style in _TRIANGLES:
            rise = 0.7 if line.y[-1] > line.y[0] else -0.7
            corners = _triangle(line.style, np.array([-1, 1]), np.array([-rise, rise]))
            looks[line.label] |= {**_HOLLOW, "marker": [*corners, corners[0]], "markersize": 8}
    if any((~c.reliable & np.isfinite(_visible(c.y, panel))).any() for c, panel in curves):
        looks["unreliable"] = _look(0) | _HOLLOW | {"color": _GREY}
    if any(_unseen(curve, panel).any() for curve, panel in curves):
        looks["never seen: upper limit"] = _LIMIT | {"color": _GREY}
    entries: dict[str, Artist] = {label: Line2D([], [], **look) for label, look in looks.items()}
    marks = {panel.marks for panel in panels}
    if "bands" in marks:
        entries[INTERVAL] = Patch(color=_GREY, alpha=0.2, linewidth=0)
    elif "bars" in marks:
        entries[INTERVAL] = Line2D([], [], color=_GREY, linestyle="none", marker="|", markersize=7)
    return entries


def restyled(panel: Panel, looks: dict[str, int], taken: Collection[int] = ()) -> Panel:
    """The panel with each label in the look that it has elsewhere in the figure.

    `looks` has those by label, and gains the new ones. `taken` are in use on the same axes.
    """
    curves = []
    for curve in panel.curves:
        look = looks.get(curve.label)
        if look is None or look in taken:
            used = {*looks.values(), *taken}
            look = next(free for free in chain([curve.look], count()) if free not in used)
            looks.setdefault(curve.label, look)
        taken = [*taken, look]
        curves.append(curve._replace(look=look))
    return replace(panel, curves=curves)


def drawn_looks(axes: Axes) -> list[tuple[str, int]]:
    """The label and the look of each curve that is on the axes."""
    named = ((str(line.get_label()), (line.get_gid() or "").split("-")) for line in axes.lines)
    return [(label, int(gid[1])) for label, gid in named if gid[0] == _CURVE]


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
    if panel.marks == "bars" or not np.isfinite(everything).any():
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


def _draw_curve(axes: Axes, curve: Points, panel: Panel, layer: int, shift: float) -> None:
    """`shift` moves it sideways, in points, and leaves its values as they are."""
    x, good, look = curve.x, curve.reliable, _look(curve.look, layer)
    y, low, high = (_visible(values, panel) for values in (curve.y, curve.low, curve.high))
    # A band needs two points in a row. The others get bars.
    banded = good & (np.r_[False, good[:-1]] | np.r_[good[1:], False]) & (panel.marks == "bands")
    if banded.any():
        band = {"color": look["color"], "alpha": 0.2, "linewidth": 0}
        axes.fill_between(x, low, high, where=banded.tolist(), **band)
    every = max(len(x) // 20, 1)
    own: dict[str, Any] = look | {"gid": f"{_CURVE}-{curve.look}", "markevery": every}
    own |= _MARKS[panel.marks]
    drawn: list[Artist] = [*axes.plot(x, np.where(good, y, np.nan), label=curve.label, **own)]
    if (barred := good & ~banded).any() and panel.marks != "lines":
        drawn.append(axes.vlines(x[barred], low[barred], high[barred], look["color"], lw=0.7))
    if not good.all():
        drawn += axes.plot(x[~good], y[~good], markevery=every, **(look | _HOLLOW))
    if (unseen := _unseen(curve, panel)).any():
        drawn += axes.plot(x[unseen], high[unseen], **(look | _LIMIT))
    for one in drawn if shift else ():
        one.set_transform(offset_copy(axes.transData, axes.figure.figure, shift, units="points"))
    if curve.note and len(seen := np.flatnonzero(np.isfinite(y))):
        _write(axes, curve.note, (x[seen[-1]], y[seen[-1]]), (0, 6), look["color"])


def _draw_reference(axes: Axes, line: Reference, panel: Panel, label: str) -> None:
    colour = _GREY if line.owner is None else _look(panel.curves[line.owner].look)["color"]
    x, y = line.x, _visible(line.y, panel)
    look = {"color": colour, "linewidth": 0.8, "zorder": 2.5, **_STYLES[line.style]}
    if "markersize" in look:  # a dash reaches across the markers that stand side by side
        look |= {"markersize": look["markersize"] + _step(panel) * (len(panel.curves) - 1)}
    axes.plot(x, y, label=label or None, **look)
    if line.style in _TRIANGLES and np.isfinite(y).all():
        outline = _triangle(line.style, x, y)
        axes.add_artist(Polygon(outline, facecolor="none", edgecolor=colour, linewidth=0.4))
        corner = outline[-1]
        offset = (0, 1.5) if line.style == "passive" else (-2, 0) if corner[0] == x[0] else (2, 0)
        _write(axes, line.note, corner, offset, colour)


def _write(
    axes: Axes, text: str, at: tuple[float, float], offset: tuple[float, float], colour: str
) -> None:
    """Small text that stands on a point, and ends there unless it is moved to the right."""
    side = "left" if offset[0] > 0 else "right"
    place: dict[str, Any] = {"textcoords": "offset points", "ha": side, "va": "bottom"}
    paper = {"facecolor": axes.get_facecolor(), "linewidth": 0, "pad": 0.4, "alpha": 0.8}
    note = axes.annotate(text, at, offset, color=colour, fontsize="small", bbox=paper, **place)
    note.set_in_layout(False)


def _step(panel: Panel) -> float:
    """The points between markers that stand side by side, so that none hides another."""
    return min(4.5, 24 / len(panel.curves)) if panel.marks == "bars" and panel.curves else 0.0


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
        # Labels side by side need more room than matplotlib allows for.
        room = self.axis.get_tick_space() * 0.7 if isinstance(self.axis, XAxis) else 6
        if high - low < 0.8:
            values = 10**low * np.asarray([1.0, 10 ** (high - low)])
            ticks = np.asarray(MaxNLocator(int(np.clip(room, 2, 4))).tick_values(*values))
        else:
            decades = 10.0 ** np.arange(math.floor(low), math.ceil(high) + 1)
            steps = [1, 2, 5] if 3 * (high - low) < min(room, 5.1) else [1, 3]
            ticks = np.outer(decades, steps).ravel()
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


def _mark_values(axes: Axes, panel: Panel) -> None:
    """Make room for markers that stand side by side, and put a tick under each group if few."""
    axes.set_xmargin(0.14)
    values = np.unique(np.concatenate([[], *(curve.x for curve in panel.curves)]))
    places = np.log(values) if panel.log_x else values
    if len(values) > 1 and np.diff(places).min() > np.ptp(places) / 7:
        axes.set_xticks(values, [f"{value:g}" for value in values])


def _mark_decades(axis: Axis) -> None:
    axis.set_major_locator(_DecadeLocator())
    axis.set_major_formatter(_DecadeFormatter())
    axis.set_minor_locator(NullLocator())
