"""Means and quantiles of the user's own metrics, which may be zero or negative.

They have no law and no bound, so they get no fit. Python made each value, so they fit in memory.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from analysis.stats.estimators import binomial_quantile
from analysis.stats.series import DOMINATED, FEW_TRIALS, MEAN, Series, Statistic
from analysis.stats.tally import GROUPS
from analysis.store.curve_info import CurveInfo
from analysis.store.folder import Folder
from analysis.store.overlap import Share

_LEAST_SPREADING = 8
"""A mean's interval is trusted if this many trials, in effect, make up its variance."""

Samples = dict[str, dict[int, np.ndarray]]
"""By metric and n: the values, sorted, so that sums do not depend on how the rows are split."""


def samples(folder: Folder, shares: Sequence[Share]) -> Samples:
    pieces: dict[str, dict[int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
    for share in shares:
        for block, grids in folder.read(share, share.part.footer.measures):
            for metric, grid in grids.items():
                for n, row in zip(block.budgets, grid):
                    pieces[metric][n].append(row)
    return {
        metric: {n: np.sort(np.concatenate(cells[n])) for n in sorted(cells)}
        for metric, cells in sorted(pieces.items())
    }


def summarise(
    info: CurveInfo, metric: str, cells: dict[int, np.ndarray], levels: Sequence[float]
) -> list[Series]:
    """The mean, the median and the quantiles at these further levels."""
    n, trials = np.array(list(cells)), np.array([len(values) for values in cells.values()])

    def series(statistic: Statistic, rows: list[tuple[float, float, float, bool]]) -> Series:
        value, low, high, dominated = np.array(rows).T
        return Series(
            info,
            metric,
            statistic,
            *(n, trials, np.minimum(trials, GROUPS), value, low, high),
            shifts=np.zeros((len(n), GROUPS)),
            flaws={FEW_TRIALS: np.isnan(low + high), DOMINATED: dominated > 0},
            strained=np.zeros(len(n), dtype=bool),
        )

    return [
        series(MEAN, [_mean(values) for values in cells.values()]),
        *(
            series(Statistic("quantile", level), [_quantile(v, level) for v in cells.values()])
            for level in dict.fromkeys([0.5, *levels])
        ),
    ]


def _mean(values: np.ndarray) -> tuple[float, float, float, bool]:
    """With Student's interval, and whether a few trials dominate it."""
    unit = abs(values).max() or 1.0  # so that no power overflows or underflows
    mean = (values / unit).mean()
    if len(values) < 2:
        return mean * unit, np.nan, np.nan, False
    if values[0] == values[-1]:
        return values[0], values[0], values[0], False
    squares = np.square(values / unit - mean)
    half = stdtrit(len(values) - 1, 0.975) * np.sqrt(squares.mean() / (len(values) - 1))
    dominated = squares.sum() ** 2 < _LEAST_SPREADING * np.square(squares).sum()
    return mean * unit, (mean - half) * unit, (mean + half) * unit, bool(dominated)


def _quantile(values: np.ndarray, level: float) -> tuple[float, float, float, bool]:
    """With an interval between two order statistics, which holds for any distribution."""
    count, chance = np.array([len(values)]), np.array([level])
    low, high = (int(binomial_quantile(p, count, chance).item()) for p in (0.025, 0.975))
    ends = values[low - 1] if low else np.nan, values[high] if high < len(values) else np.nan
    return float(np.quantile(values, level)), *ends, False
