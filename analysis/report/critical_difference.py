"""The critical-difference diagram: mean ranks on an axis, and bars over those that may be equal."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from analysis.report.content import Diagram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE: Any = {"color": "0.35", "linewidth": 0.7}
_MARGIN, _LETTERS, _POINTS = 0.3, 16, 7
"""The share of the width that the names take on each side, their length, and their size."""
_ABOVE, _BAR_GAP = 1.8, 0.55
"""Above the axis, and between two bars, in lines of text."""


def cliques(separated: np.ndarray) -> list[tuple[int, int]]:
    """The first and last of each longest run of learners in which no two are separated.

    >>> cliques(np.array([[0, 0, 1], [0, 0, 0], [1, 0, 0]], dtype=bool))
    [(0, 1), (1, 2)]
    """
    runs: list[tuple[int, int]] = []
    for first in range(len(separated)):
        last = first
        while last + 1 < len(separated) and not separated[first : last + 1, last + 1].any():
            last += 1
        if last > first and (not runs or last > runs[-1][1]):
            runs.append((first, last))
    return runs


def diagram(title: str, names: Sequence[str], ranks: np.ndarray, separated: np.ndarray) -> Diagram:
    """The learners come in the order of their ranks. The better half is named on the left."""
    count, bars = len(names), cliques(separated)
    labels = [textwrap.wrap(f"{name} ({rank:.2f})", _LETTERS) for name, rank in zip(names, ranks)]
    half, depths = (count + 1) // 2, np.zeros(count)
    for side in (range(half), range(count - 1, half - 1, -1)):
        heights = np.array([len(labels[i]) + 0.5 for i in side])
        depths[side] = _BAR_GAP * (len(bars) + 0.5) + np.cumsum(heights) - heights / 2
    bottom = max(depth + len(label) / 2 + 0.5 for depth, label in zip(depths, labels))

    def x(rank: Any) -> Any:
        return _MARGIN + (1 - 2 * _MARGIN) * (rank - 1) / (count - 1)

    def draw(axes: "Axes") -> None:
        axes.set(xlim=(0, 1), ylim=(bottom, -_ABOVE))
        axes.plot([x(1), x(count)], [0, 0], **_LINE)
        for rank in range(1, count + 1, (count - 2) // 7 + 1):
            axes.plot([x(rank)] * 2, [0, -0.25], **_LINE)
            axes.text(x(rank), -0.4, str(rank), ha="center", va="bottom", size=_POINTS)
        for i, (place, depth, label) in enumerate(zip(x(ranks), depths, labels)):
            end, side = (_MARGIN - 0.01, "right") if i < half else (1.01 - _MARGIN, "left")
            axes.plot([place, place, end], [0, depth, depth], **_LINE)
            beside = end + (0.01 if side == "left" else -0.01)
            axes.text(beside, depth, "\n".join(label), ha=side, va="center", size=_POINTS)
        for level, (first, last) in enumerate(bars, 1):
            ends = x(ranks[first]) - 0.008, x(ranks[last]) + 0.008
            axes.plot(ends, [_BAR_GAP * level] * 2, color="black", linewidth=2.2)

    return Diagram(title, draw, (bottom + _ABOVE) * 1.2 * _POINTS / 72)
