"""Bisection that is not told the noise, and measures it by asking some queries twice.

Two labels at one point disagree with probability 2p(1 − p), whichever side it lies on.
"""

import math
from typing import NamedTuple

from algorithms import ERASED, BadParameter, line, step


class State(NamedTuple):
    posterior: line.Line
    labels: int
    last: tuple[float, int]  # the last query and its label
    disagreements: int


def allocate(problem, every):
    if every not in range(2, 1001):
        raise BadParameter("every", every, "a whole number from 2 to 1000")
    return int(every), line.allocate(2 * problem.n)


@step
def start(every, table, lo, hi):
    return State(line.start(table, lo, hi), 0, (lo, 0), 0)


@step
def ask(state, every, table, key):
    return state.last[0] if (state.labels + 1) % every == 0 else state.posterior.cut


@step
def tell(state, every, table, x, label):
    if label == ERASED:
        return state
    labels = state.labels + 1
    disagreements = state.disagreements + (labels % every == 0 and label != state.last[1])
    rate = (disagreements + 1) / (labels // every + 3)  # with a cautious prior
    flip = 0.5 - 0.5 * math.sqrt(max(1 - 2 * rate, 0.04))
    odds = (1 - flip) / flip if label else flip / (1 - flip)
    posterior = line.bisect(state.posterior, table, x, odds, 0.5)
    return State(posterior, labels, (x, label), disagreements)


@step
def estimate(state, every, table):
    return state.posterior.cut
