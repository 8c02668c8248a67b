"""Add a panel to a figure of the user's, and keep that figure's looks and legends consistent."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend

from analysis.errors import AnalysisError
from analysis.report import artist
from analysis.report.content import Panel

_OURS = "legend of all panels"


def add_panel(axes: Axes | None, panel: Panel, legend: bool | str) -> Axes:
    if legend not in (True, False, "figure"):
        raise AnalysisError(f'legend={legend!r}: must be True, False or "figure"')
    if axes is None:
        from matplotlib import pyplot

        axes = pyplot.figure(layout="constrained").add_subplot()
    figure: Any = axes.figure
    looks = dict(pair for other in figure.axes for pair in artist.drawn_looks(other))
    panel = artist.restyled(panel, looks, taken=[look for _, look in artist.drawn_looks(axes)])
    artist.draw_panel(axes, panel)
    if not axes.get_title():
        axes.set_title(panel.title, wrap=True)
    if legend == "figure":
        _below(figure, panel)
    elif legend:
        entries = _entries([axes], [axes.get_legend()], panel)
        axes.legend(entries.values(), entries, fontsize="small")
    return axes


def _entries(
    every: Sequence[Axes], earlier: Sequence[Legend | None], panel: Panel
) -> dict[str, Artist]:
    """The curves, then whatever else has a label, and the interval last."""
    entries: dict[str, Any] = {}
    for axes in every:
        entries |= zip(*axes.get_legend_handles_labels()[::-1])
    for legend in filter(None, earlier):
        entries |= zip((text.get_text() for text in legend.get_texts()), legend.legend_handles)
    entries |= artist.legend_entries([panel])
    curves = {label for axes in every for label, _ in artist.drawn_looks(axes)}
    order = sorted(entries, key=lambda label: (label not in curves, label == artist.INTERVAL))
    return {label: entries[label] for label in order}


def _below(figure: Figure, panel: Panel) -> None:
    """One legend under the panels, in as many columns as fit. It replaces our earlier one."""
    earlier = [legend for legend in figure.legends if legend.get_gid() == _OURS]
    entries = _entries(figure.axes, earlier, panel)
    for legend in earlier:
        legend.remove()
    if not figure.figure.get_constrained_layout():  # no other layout makes room for a legend
        figure.figure.set_layout_engine("constrained")
    look: dict[str, Any] = {"fontsize": "small", "frameon": False, "columnspacing": 1.2}
    for columns in range(len(entries), 0, -1):
        legend = figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, **look
        )
        if columns == 1 or legend.get_window_extent().width < 0.98 * figure.bbox.width:
            break
        legend.remove()
    legend.set_gid(_OURS)
