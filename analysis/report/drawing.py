"""Draw a chart at a paper's width: one column for up to two panels, and two for more."""

import io
import math
import textwrap
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from PIL import Image

from analysis.report.artist import draw_panel, legend_entries
from analysis.report.content import Chart, Diagram, Panel

_STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.92",
    "grid.linewidth": 0.5,
    "legend.fontsize": 7,
    "text.parse_math": False,  # a name with dollars in it stays text
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
}
# In inches. A layout engine would draw every figure twice more.
_COLUMN, _LEFT, _RIGHT, _PLOT, _BELOW, _LINE = 3.4, 0.68, 0.14, 1.65, 0.42, 0.135
_DPI = 200
_LETTERS_A_TITLE, _LETTERS_A_LEGEND = 46, 48


class Drawn(NamedTuple):
    chart: Chart
    panels: Sequence[Panel | Diagram]
    wide: bool
    png: bytes
    pdf: bytes


def warm_up() -> None:
    """Load what the first figure would have to wait for. A sweep calls this while it runs."""
    import_module("matplotlib.backends.backend_pdf")
    import_module("fontTools.subset")


def draw(chart: Chart) -> Drawn:
    panels, png, pdf = [build() for build in chart.panels], io.BytesIO(), io.BytesIO()
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        drawn = figure(panels)
        _with_palette(drawn).save(png, "png", dpi=(_DPI, _DPI))
        drawn.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Drawn(chart, panels, drawn.get_figwidth() > _COLUMN, png.getvalue(), pdf.getvalue())


def _with_palette(drawn: Figure) -> Image.Image:
    """An image of 256 colours is a third of the size, and is written sooner."""
    canvas = FigureCanvasAgg(drawn)
    canvas.draw()
    image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    image = image.quantize(method=Image.Quantize.FASTOCTREE)
    # White is averaged with its neighbours, and would show as grey on paper.
    image.putpalette([255 if level > 252 else level for level in image.getpalette() or ()])
    return image


def figure(panels: Sequence[Panel | Diagram]) -> Figure:
    columns = 1 if len(panels) <= 2 else 2
    keyed = [(panel, _key(panel)) for panel in panels]
    rows = [keyed[start : start + columns] for start in range(0, len(keyed), columns)]
    above = [0.1 + _LINE * max(len(_title(panel)) for panel, _ in row) for row in rows]
    below = [_BELOW + 0.08 + _LINE * max(key.lines for _, key in row) for row in rows]
    width, height = _COLUMN * columns, sum(above) + sum(below) + _PLOT * len(rows)
    drawn, top = Figure(figsize=(width, height), dpi=_DPI), height
    for row, over, under in zip(rows, above, below):
        bottom = top - over - _PLOT
        for column, (panel, key) in enumerate(row):
            left, across = column * _COLUMN + _LEFT, _COLUMN - _LEFT - _RIGHT
            place = left / width, bottom / height, across / width, _PLOT / height
            _fill(drawn.add_axes(place), panel, key)
        top = bottom - under
    return drawn


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_on_hyphens=False) or [""]


def _title(panel: Panel | Diagram) -> list[str]:
    return _wrapped(panel.title, _LETTERS_A_TITLE)


class _Key(NamedTuple):
    labels: list[str]
    samples: Sequence[Artist]
    columns: int

    @property
    def lines(self) -> int:
        return math.ceil(sum(label.count("\n") + 1 for label in self.labels) / self.columns)


def _key(panel: Panel | Diagram) -> _Key:
    if isinstance(panel, Diagram):
        return _Key([], [], 1)
    labels, samples = zip(*legend_entries(panel))
    lengths, half = [len(label) for label in labels], math.ceil(len(labels) / 2)
    columns = 2 if max(lengths[:half]) + max(lengths[half:], default=0) <= _LETTERS_A_LEGEND else 1
    wrapped = ["\n".join(_wrapped(label, _LETTERS_A_LEGEND + 2)) for label in labels]
    return _Key(wrapped, samples, columns)


def _fill(axes: Axes, panel: Panel | Diagram, key: _Key) -> None:
    if isinstance(panel, Diagram):
        axes.set_axis_off()
        return panel.draw(axes)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    draw_panel(axes, panel)
    # In fixed places they line up from panel to panel, and no tick label has to be measured.
    axes.xaxis.set_label_coords(0.5, -0.24 / _PLOT)
    axes.yaxis.set_label_coords((0.15 - _LEFT) / (_COLUMN - _LEFT - _RIGHT), 0.5)
    axes.set_title("\n".join(_title(panel)))
    axes.legend(
        key.samples,
        key.labels,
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
