"""The bounds that have constants, and so hold at each n. Every function returns log₂ values.

CN is Castro and Nowak, "Upper and lower error bounds for active learning".
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from analysis.options import BIN_WIDTH
from analysis.stats.series import Series, log2
from analysis.store.curve_info import CurveInfo
from analysis.theory import information
from analysis.theory.conditions import conditions, first_row


class Bound(NamedTuple):
    name: str
    logs: np.ndarray
    """At each n of the series; NaN where the bound says nothing."""


def cutoff(n: np.ndarray, rate: float) -> np.ndarray:
    """The least mean error D with 4·D·ln(1 + 1/(2D)) ≥ 2^(−n·rate), for a uniform threshold."""
    return np.array([_cutoff(bits) for bits in (n * rate).tolist()])


def _cutoff(bits: float) -> float:
    """Newton's method for u = −ln 2D, in which the inequality is u − ln ln(1 + e^u) ≤ goal."""
    goal = (bits + 1) * math.log(2)
    u = goal + math.log(goal)
    for _ in range(6):
        inner = u + math.log1p(math.exp(-u))
        u -= (u - math.log(inner) - goal) / (1 - 1 / (1 + math.exp(-u)) / inner)
    return -u / math.log(2) - 1


def _cutoff_bound(series: Series) -> np.ndarray:
    facts = series.info.facts
    risk = 1.0 if series.metric == "error" else 2 * facts.mu * (1 - facts.erasure)
    return cutoff(series.n, information.cutoff_rate(facts)) + log2(np.array(risk))


def _two_point(series: Series) -> np.ndarray:
    """CN Appendix A: the loss of mistaking one target for the other, times its least chance."""
    n, kappa, mu = series.n, series.info.facts.kappa, series.info.facts.mu
    gap = series.info.cell_fact("gap", n)
    x = gap[:, None] * np.linspace(0, 1, 1025)
    one, zero = 0.5 + mu * x ** (kappa - 1), 0.5 - mu * x[:, ::-1] ** (kappa - 1)
    divergence = n * (rel_entr(one, zero) + rel_entr(1 - one, 1 - zero)).max(axis=1)
    chance = np.maximum(np.exp(-divergence) / 4, (1 - np.sqrt(divergence / 2)) / 2)
    loss = gap / 2 if series.metric == "error" else 2 * mu / kappa * (gap / 2) ** kappa
    return log2(loss * chance)


def _margin(info: CurveInfo, distance: np.ndarray) -> np.ndarray:
    """|η − ½| at this distance from the target."""
    reach = info.curve.channel.parameters.get("epsilon0", np.inf)
    reach = reach if isinstance(reach, int | float) else np.nan  # a law: not known here
    facts = info.facts
    return np.minimum(facts.mu * np.minimum(distance, reach) ** (facts.kappa - 1), 0.5)


def _inequality_5(series: Series) -> np.ndarray:
    """CN (5). At κ > 1 its μ is the margin at the grid point nearest to a fixed target."""
    info, facts, n = series.info, series.info.facts, series.n
    width, alpha = info.cell_fact(BIN_WIDTH, n), info.cell_fact("alpha", n)
    offset = info.cell_fact("threshold", n) % width
    mu = facts.mu if facts.kappa == 1 else _margin(info, np.minimum(offset, width - offset))
    with np.errstate(divide="ignore", invalid="ignore"):
        wrong = np.where(mu == 0.5, 0.0, (1 - 2 * mu) / (2 - 4 * alpha))
    factor = (1 + 2 * mu) / (2 + 4 * alpha) + wrong
    return log2(1 - width) - log2(width) + n * log2(facts.erasure + (1 - facts.erasure) * factor)


def _lemma_1(series: Series) -> np.ndarray:
    """CN (8), with the square that its derivation has: (3Δ/4)^(2κ−2)."""
    info, facts, n = series.info, series.info.facts, series.n
    width, alpha = info.cell_fact(BIN_WIDTH, n), info.cell_fact("alpha", n)
    margin = facts.mu * (3 * width / 4) ** (facts.kappa - 1)
    holds = np.isclose(alpha, 0.09 * margin, rtol=1e-6, atol=0) & (facts.kappa >= 2) & (width < 0.5)
    holds &= np.isclose(_margin(info, 3 * width / 4), margin, atol=0) & (facts.erasure == 0)
    width, margin = np.where(holds, width, np.nan), np.where(holds, margin, np.nan)
    return np.log2((1 - 2 * width) / (2 * width)) + n * np.log1p(-(margin**2) / 50) / np.log(2)


def _bz_risk(series: Series) -> np.ndarray:
    width = series.info.cell_fact(BIN_WIDTH, series.n)
    return np.logaddexp2(log2(width), log2(1 - width) + _inequality_5(series))


_Table = Sequence[tuple[str, str, Callable[[Series], np.ndarray]]]
_MEAN, _OWN = "mean, built-in metric, not regret", "well specified, own bins"
LOWER_BOUNDS: _Table = [
    (f"two_point, worst, {_MEAN}", "two-point bound", _two_point),
    (f"covered, flips, informative, d = 1, uniform, {_MEAN}", "cutoff-rate bound", _cutoff_bound),
]
UPPER_BOUNDS: dict[str | None, _Table] = {
    "castro_nowak": [(f"{_OWN}, beyond bin", "Lemma 1", _lemma_1)],
    "bz": [
        (f"{_OWN}, beyond bin", "inequality (5)", _inequality_5),
        (f"{_OWN}, bounded, {_MEAN}", "BZ's risk bound", _bz_risk),
    ],
}


def lower_bound(series: Series) -> Bound | None:
    """What no learner can get below."""
    return _look_up(LOWER_BOUNDS, series)


def upper_bound(series: Series) -> Bound | None:
    """What this learner is proved to stay below."""
    return _look_up(UPPER_BOUNDS.get(series.info.facts.guarantee, ()), series)


def _look_up(table: _Table, series: Series) -> Bound | None:
    if not (row := first_row(table, conditions(series))):
        return None
    logs = row[2](series)
    useful = np.isfinite(logs) & (logs < 0)
    return Bound(row[1], np.where(useful, logs, np.nan)) if useful.any() else None
