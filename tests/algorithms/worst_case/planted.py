"""Probabilistic bisection with one weakness planted in it, chosen by the parameter `flaw`.

Each costs little on the floor of the class with a uniform target. `EXPOSED_BY` has the noise and
the target that it was planted for.
"""

import math
from typing import NamedTuple

from algorithms import line, step
from algorithms.learners import pba
from algorithms.line import Line

NONE, BLIND_SPOT, SYMMETRY, CLEAN_PROBE, ROUNDING, EARLY_NOISE = range(6)
PROBES, GAP = 24, 0.2
MOAT = "clean to 0.03 then floor to 0.15 then clean"

EXPOSED_BY = {
    BLIND_SPOT: (2, 0.5, "clean", "clean", 0.6225),
    SYMMETRY: (2, 0.5, "floor", "clean", 0.5),
    CLEAN_PROBE: (2, 0.5, MOAT, MOAT, 0.0),
    ROUNDING: (2, 0.5, "clean", "clean", 0.45),
    EARLY_NOISE: (1, 0.3, "floor to 1e-4 then clean", "floor to 1e-4 then clean", 0.37),
}
"""κ, μ, the two sides, and the target."""


class Tuning(NamedTuple):
    bisection: pba.Bisection
    flaw: int
    n: int


class State(NamedTuple):
    line: Line
    lo: float
    hi: float
    used: int
    count: int
    """Of the labels that the flaw watches."""
    fooled: bool


def allocate(problem, flaw):
    bisection, table = pba.allocate(problem, None)
    return Tuning(bisection, int(flaw), problem.n), table


@step
def start(tuning, table, lo, hi):
    return State(pba.start(tuning.bisection, table, lo, hi), lo, hi, 0, 0, False)


@step
def probing(state, tuning):
    """Three flaws spend some labels at a fixed distance on either side of the estimate."""
    if tuning.flaw == SYMMETRY:
        return state.used >= tuning.n - 4 * PROBES
    early = tuning.flaw == CLEAN_PROBE or tuning.flaw == EARLY_NOISE
    return early and 0 <= state.used - tuning.n // 8 < PROBES


@step
def ask(state, tuning, table, key):
    gap = 1e-3 if tuning.flaw == EARLY_NOISE else GAP
    shift = (gap if state.used % 2 else -gap) if probing(state, tuning) else 0.0
    return min(max(state.line.cut + shift, state.lo), state.hi)


@step
def tell(state, tuning, table, x, label):
    posterior, lo, hi, used, count, fooled = state
    if probing(state, tuning):
        count += 2 * label - 1 if tuning.flaw == SYMMETRY else int(label == used % 2)
        fooled = tuning.flaw != SYMMETRY and count == PROBES  # "there is no noise"
    elif fooled and tuning.flaw == EARLY_NOISE:  # from now on it believes every label
        posterior = line.bisect(posterior, table, x, math.inf if label else 0.0, 0.5)
    elif not fooled:
        posterior = pba.tell(posterior, tuning.bisection, table, x, label)
    return State(posterior, lo, hi, used + 1, count, fooled)


@step
def estimate(state, tuning, table):
    answer = state.line.cut
    if tuning.flaw == BLIND_SPOT and 0.62 < answer - state.lo < 0.625:
        return state.lo + 0.1
    if tuning.flaw == SYMMETRY and abs(state.count) > 1.3 * PROBES:  # "so we are off centre"
        return min(max(answer - 0.1 * state.count / PROBES, state.lo), state.hi)
    if tuning.flaw == ROUNDING:  # to one decimal
        return min(state.lo + 0.1 * math.floor(10 * (answer - state.lo) + 0.5), state.hi)
    return answer
