"""The bounds that have constants, and so hold at each n. Every function returns log₂ values.

CN is Castro and Nowak, "Upper and lower error bounds for active learning".
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from analysis.options import BIN_WIDTH
from analysis.stats.series import Stack, log2
from analysis.theory import information
from analysis.theory.conditions import Case, Condition, first_row


class Bound(NamedTuple):
    name: str
    logs: np.ndarray
    """In each cell of a series, or of a stack; NaN where the bound says nothing."""

    def of(self, row: int) -> "Bound | None":
        """That of one series of a stack, if it says anything."""
        return None if np.isnan(self.logs[row]).all() else Bound(self.name, self.logs[row])


def cutoff(n: np.ndarray, rate: np.ndarray | float) -> np.ndarray:
    """The least mean error D with 4·D·ln(1 + 1/(2D)) ≥ 2^(−n·rate), for a uniform threshold.

    It is Newton's method for u = −ln 2D, in which the inequality is u − ln ln(1 + e^u) ≤ goal.
    """
    goal = (n * rate + 1) * math.log(2)
    u = goal + np.log(goal)
    for _ in range(6):
        inner = u + np.log1p(np.exp(-u))
        u -= (u - np.log(inner) - goal) / (1 - 1 / (1 + np.exp(-u)) / inner)
    return -u / math.log(2) - 1


def _cutoff_bound(stack: Stack) -> np.ndarray:
    risk = 0.0 if stack.first.metric == "error" else log2(2 * stack.mu * (1 - stack.erasure))
    return cutoff(stack.n, information.cutoff_rate(stack)) + risk


def converse(stack: Stack, bits_a_label: np.ndarray | float) -> np.ndarray:
    """The least typical error of any learner on a uniform target, from the information in n labels.

    Let V be the share of targets that lie nearer to the answer than the truth does, and X the mean
    of −log₂V. Then X ≤ nC + log₂(e·X·ln 2), and V ≤ (π·error)^k with k angles.
    """
    bits = stack.n * bits_a_label
    return -np.log2(np.pi) - (bits + 2 + np.log2(bits + 4)) / stack.first.info.angles


def _class_converse(stack: Stack) -> np.ndarray:
    return converse(stack, information.capacity(stack))


def _two_point(stack: Stack, gap: np.ndarray) -> np.ndarray:
    """CN Appendix A: the loss of mistaking one target for the other, times its least chance."""
    kappa, mu = stack.kappa, stack.mu
    x = gap * np.linspace(0, 1, 1025)[:, None, None]
    one, zero = 0.5 + mu * x ** (kappa - 1), 0.5 - mu * x[::-1] ** (kappa - 1)
    divergence = stack.n * (rel_entr(one, zero) + rel_entr(1 - one, 1 - zero)).max(axis=0)
    chance = np.maximum(np.exp(-divergence) / 4, (1 - np.sqrt(divergence / 2)) / 2)
    loss = gap / 2 if stack.first.metric == "error" else 2 * mu / kappa * (gap / 2) ** kappa
    return log2(loss * chance)


def _own_pair(stack: Stack) -> np.ndarray:
    return _two_point(stack, stack.cell_fact("gap"))


def _best_pair(stack: Stack) -> np.ndarray:
    """The class holds such a pair at every gap, so the best of them bounds its worst case."""
    power, mu = 1 / (stack.kappa - 1), stack.mu
    widest = np.minimum(np.minimum(stack.cell_fact("epsilon0", 1.0), 1.0), (0.49 / mu) ** power)
    gaps = [(z / mu / np.sqrt(stack.n)) ** power for z in np.geomspace(0.05, 1, 20)]
    return np.max([_two_point(stack, np.minimum(gap, widest)) for gap in gaps], axis=0)


def _margin(stack: Stack, distance: np.ndarray) -> np.ndarray:
    """|η − ½| at this distance from the target."""
    reach = np.minimum(distance, stack.cell_fact("epsilon0", np.inf))
    return np.minimum(stack.mu * reach ** (stack.kappa - 1), 0.5)


def _inequality_5(stack: Stack) -> np.ndarray:
    """CN (5). At κ > 1 its μ is the margin at the grid point nearest to a fixed target."""
    width, alpha = stack.cell_fact(BIN_WIDTH), stack.cell_fact("alpha")
    offset = stack.cell_fact("threshold") % width
    mu = np.where(stack.kappa == 1, stack.mu, _margin(stack, np.minimum(offset, width - offset)))
    with np.errstate(divide="ignore", invalid="ignore"):
        wrong = np.where(mu == 0.5, 0.0, (1 - 2 * mu) / (2 - 4 * alpha))
    factor = stack.erasure + (1 - stack.erasure) * ((1 + 2 * mu) / (2 + 4 * alpha) + wrong)
    return log2(1 - width) - log2(width) + stack.n * log2(factor)


def _lemma_1(stack: Stack) -> np.ndarray:
    """CN (8), with the square that its derivation has: (3Δ/4)^(2κ−2)."""
    width, alpha = stack.cell_fact(BIN_WIDTH), stack.cell_fact("alpha")
    margin = stack.mu * (3 * width / 4) ** (stack.kappa - 1)
    holds = np.isclose(alpha, 0.09 * margin, rtol=1e-6, atol=0) & (stack.kappa >= 2) & (width < 0.5)
    holds &= np.isclose(_margin(stack, 3 * width / 4), margin, atol=0) & (stack.erasure == 0)
    width, margin = np.where(holds, width, np.nan), np.where(holds, margin, np.nan)
    fall = stack.n * np.log1p(-(margin**2) / 50) / np.log(2)
    return np.log2((1 - 2 * width) / (2 * width)) + fall


def _bz_risk(stack: Stack) -> np.ndarray:
    width = stack.cell_fact(BIN_WIDTH)
    return np.logaddexp2(log2(width), log2(1 - width) + _inequality_5(stack))


class _Row(NamedTuple):
    when: Condition
    name: str
    logs: Callable[[Stack], np.ndarray]


def _threshold_under_flips(case: Case) -> bool:
    problem, noise = case.problem, case.noise
    return problem.covered and problem.one_dimension and noise.flips and noise.informative


def _tuned(case: Case, guarantee: str) -> bool:
    learner = case.learner
    return learner.guarantee == guarantee and learner.well_specified and learner.own_bins


LOWER_BOUNDS = [
    _Row(
        lambda c: c.noise.pair and c.problem.worst_target and c.mean_loss,
        "two-point bound",
        _own_pair,
    ),
    _Row(
        lambda c: _threshold_under_flips(c) and c.problem.uniform and c.mean_loss,
        "cutoff-rate bound",
        _cutoff_bound,
    ),
    _Row(
        lambda c: c.searched and c.problem.whole_class and c.noise.bounded,
        "capacity bound",
        _class_converse,
    ),
    _Row(
        lambda c: c.searched and c.problem.whole_class and c.problem.one_dimension,
        "two-point bound",
        _best_pair,
    ),
]
UPPER_BOUNDS = [
    _Row(lambda c: _tuned(c, "castro_nowak") and c.beyond_bin, "Lemma 1", _lemma_1),
    _Row(lambda c: _tuned(c, "bz") and c.beyond_bin, "inequality (5)", _inequality_5),
    _Row(
        lambda c: _tuned(c, "bz") and c.noise.bounded and c.mean_loss, "BZ's risk bound", _bz_risk
    ),
]


def lower_bound(stack: Stack, case: Case) -> Bound | None:
    """What no learner can get below. For a class, that is on its truly worst member."""
    return _look_up(LOWER_BOUNDS, stack, case)


def upper_bound(stack: Stack, case: Case) -> Bound | None:
    """What this learner is proved to stay below."""
    return _look_up(UPPER_BOUNDS, stack, case)


def _look_up(table: Sequence[_Row], stack: Stack, case: Case) -> Bound | None:
    if not (row := first_row(table, case)):
        return None
    logs = row.logs(stack)
    return Bound(row.name, np.where(np.isfinite(logs) & (logs < 0), logs, np.nan))
