"""A verdict, and what to run so that a curve with "not enough data" gets one."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from analysis.options import POWER

USUAL_TRIALS = 1000
"""With so many, benchmarks/verdicts.py decides nearly every curve that is long enough."""
_NEW_BUDGETS = 4


class Advice(NamedTuple):
    """It is a plan and no promise: a learner that lies on the line between two verdicts stays
    undecided."""

    trials: int | None = None
    """The trials to run in all, or the populations. None if there are enough."""
    n: tuple[int, ...] = ()
    """The budgets to add to `grid.n`."""


class Verdict(NamedTuple):
    words: str
    reason: str


class Decision(NamedTuple):
    """A verdict with its advice."""

    words: str
    reason: str = ""
    advice: Advice | None = None


def longer(law: str, last: int, goal: int, trials: int) -> Advice:
    """Budgets up to `goal`, spread as the law's fit wants them, on enough trials for a verdict."""
    n = (np.geomspace if law == POWER else np.linspace)(last, float(goal), _NEW_BUDGETS + 1)
    budgets = {int(float(f"{budget:.2g}")) for budget in n[1:]} - {last}
    return Advice(USUAL_TRIALS if trials < USUAL_TRIALS else None, tuple(sorted(budgets)))


def before_rare_runs(n: float, trials: int) -> Advice:
    """A mean that falls exponentially is reliable only at small n, and then with many trials. So
    its budgets go just up to the `n` that a verdict needs."""
    budgets = {math.ceil(n * share) for share in (0.5, 0.75, 1)}
    return Advice(rounded_up(max(4 * trials, 10 * USUAL_TRIALS)), tuple(sorted(budgets)))


def joined(advices: Iterable[Advice | None]) -> Advice:
    """One sweep that follows them all. Of budgets within 5% of each other it keeps the largest."""
    given = [advice for advice in advices if advice]
    budgets: list[int] = []
    for n in sorted({n for advice in given for n in advice.n}, reverse=True):
        if not budgets or n < 0.95 * budgets[-1]:
            budgets.append(n)
    trials = max((advice.trials for advice in given if advice.trials), default=None)
    return Advice(trials, tuple(budgets[::-1]))


def rounded_up(number: float) -> int:
    """To one significant digit, since it is advice."""
    unit = 10 ** max(math.floor(math.log10(number)), 0)
    return math.ceil(number / unit - 1e-9) * unit
