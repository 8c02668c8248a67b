"""Probabilistic bisection on a pool of one feature.

It keeps the posterior of `algorithms.learners.pba`, and asks the point that is left nearest to
where that learner would ask. A batch of k asks at the quantiles 1/(k + 1), ..., k/(k + 1).
"""

import math
from typing import NamedTuple

import numpy as np

from algorithms import line
from algorithms.channel import best_input
from algorithms.errors import Unsupported
from algorithms.learners.pool.kernels import sorting
from algorithms.learners.pool.kernels.sorting import Sorted
from algorithms.learners.tuning.weights import bisection_flips, label_odds
from algorithms.line import Line
from algorithms.problem import Problem
from algorithms.steps import ERASED, Table, routine, step
from algorithms.stream import Key


class Bisection(NamedTuple):
    level: float
    odds_if_0: float
    odds_if_1: float


class Memory(NamedTuple):
    table: Table
    order: Sorted
    asked: np.ndarray


class State(NamedTuple):
    pool: Table
    posterior: Line


def allocate(problem: Problem, alpha: float | None) -> tuple[Bisection, Memory]:
    if problem.d != 1:
        raise Unsupported(f"pba needs one feature, and this pool has {problem.d}: try margin")
    flips, size = bisection_flips(problem.level, problem.n, alpha), problem.size
    memory = Memory(line.allocate(2 * problem.n), sorting.allocate(size), np.zeros(size, np.bool_))
    return Bisection(best_input(flips), *label_odds(flips)), memory


@step
def start(tuning: Bisection, memory: Memory, pool: Table) -> State:
    lo, hi = sorting.span(pool)
    sorting.sort(pool, lo, hi, memory.order)
    memory.asked[:] = False
    return State(pool, line.start(memory.table, lo, hi))


@step
def ask(state: State, tuning: Bisection, memory: Memory, key: Key, picks: np.ndarray) -> None:
    for place in range(len(picks)):
        level = tuning.level if len(picks) == 1 else (place + 1) / (len(picks) + 1)
        x = line.quantile(state.posterior, memory.table, level)
        picks[place] = index = _nearest(memory.order, memory.asked, x)
        memory.asked[index] = True


@routine
def _nearest(order: Sorted, asked: np.ndarray, x: float) -> int:
    values, indices, _ = order
    above = sorting.rank(values, x)
    below = above - 1
    while below >= 0 and asked[indices[below]]:
        below -= 1
    while above < len(values) and asked[indices[above]]:
        above += 1
    down = x - values[below] if below >= 0 else math.inf
    up = values[above] - x if above < len(values) else math.inf
    return int(indices[below if down <= up else above])


@step
def tell(state: State, tuning: Bisection, memory: Memory, index: int, label: int) -> State:
    memory.asked[index] = True
    if label == ERASED:
        return state
    x, odds = state.pool[index, 0], tuning.odds_if_1 if label else tuning.odds_if_0
    return State(state.pool, line.observe(state.posterior, memory.table, x, odds))


@step
def estimate(state: State, tuning: Bisection, memory: Memory, weights: Table) -> None:
    weights[0], weights[1] = 1.0, -line.quantile(state.posterior, memory.table, 0.5)
