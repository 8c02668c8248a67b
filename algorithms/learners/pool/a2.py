"""Disagreement-based learning of a threshold on a pool: A², or CAL on clean labels.

It keeps an interval of thresholds that may still be the best, and asks at random among the points
on which they disagree: those inside it. A threshold is ruled out when it makes more mistakes than
the best one by over √(2k·ln(t/δ)). That is Hoeffding's bound for the k labelled points between
the two, after t labels. On clean labels one mistake rules it out.

CAL is due to Cohn, Atlas and Ladner (1994), and A² to Balcan, Beygelzimer and Langford (2006).
Both are cited second-hand. This version tests after every label, not in rounds, and is not covered
by their theorems.
"""

import math
from typing import NamedTuple

import numpy as np

from algorithms.errors import Unsupported, number
from algorithms.learners.pool import unasked
from algorithms.learners.pool.kernels import sorting
from algorithms.problem import Problem
from algorithms.steps import ERASED, Table, routine, step
from algorithms.stream import Key


class Test(NamedTuple):
    delta: float
    clean: bool


class Memory(NamedTuple):
    edges: Table
    """The interval's lower end, the labelled points inside it in order, and its upper end."""
    mistakes: np.ndarray
    """Of the thresholds in each gap between two edges, up to a constant."""
    asked: np.ndarray


class State(NamedTuple):
    pool: Table
    gaps: int
    labels: int
    inside: int
    """No point before this one is both left and inside the interval."""
    left: int
    """No point before this one is left."""


def allocate(problem: Problem, delta: float) -> tuple[Test, Memory]:
    delta = number("delta", delta, "above 0 and below 1", lambda delta: 0 < delta < 1)
    if problem.d != 1:
        raise Unsupported(f"a2 needs one feature, and this pool has {problem.d}: try margin")
    room, size = problem.n + 2, problem.size
    memory = Memory(np.zeros(room), np.zeros(room, np.int64), np.zeros(size, np.bool_))
    return Test(delta, problem.level.flips == (0, 0)), memory


@step
def start(tuning: Test, memory: Memory, pool: Table) -> State:
    memory.edges[0], memory.edges[1] = sorting.span(pool)
    memory.mistakes[0] = 0
    memory.asked[:] = False
    return State(pool, 1, 0, 0, 0)


@step
def _next_inside(pool: Table, memory: Memory, gaps: int, index: int) -> int:
    lo, hi = memory.edges[0], memory.edges[gaps]
    while index < len(pool) and (memory.asked[index] or not lo < pool[index, 0] < hi):
        index += 1
    return index


@step
def ask(state: State, tuning: Test, memory: Memory, key: Key, picks: np.ndarray) -> None:
    index = state.inside
    for place in range(len(picks)):
        index = _next_inside(state.pool, memory, state.gaps, index)
        if index == len(state.pool):  # nothing that is left can tell it more
            unasked.pick(memory.asked, state.left, picks[place:])
            return
        picks[place], memory.asked[index] = index, True


@step
def tell(state: State, tuning: Test, memory: Memory, index: int, label: int) -> State:
    pool, gaps, labels, inside, left = state
    memory.asked[index] = True
    if label != ERASED and memory.edges[0] < pool[index, 0] < memory.edges[gaps]:
        labels += 1
        _split(memory, gaps, pool[index, 0], label)
        gaps = _narrow(memory, gaps + 1, 0.0 if tuning.clean else math.log(labels / tuning.delta))
    inside = _next_inside(pool, memory, gaps, inside)
    return State(pool, gaps, labels, inside, unasked.first(memory.asked, left))


@step
def _split(memory: Memory, gaps: int, x: float, label: int) -> None:
    """Split the gap that holds `x`. A label 1 there is a mistake for every threshold above it."""
    edges, mistakes, _ = memory
    while edges[gaps] > x:
        edges[gaps + 1] = edges[gaps]
        mistakes[gaps] = mistakes[gaps - 1] + 2 * label - 1
        gaps -= 1
    edges[gaps + 1] = x


@routine
def _best(memory: Memory, gaps: int) -> tuple[int, int]:
    """The first and the last gap with the fewest mistakes. A gap between equal points is none."""
    edges, mistakes, _ = memory
    first = last = -1
    for gap in range(gaps):
        if edges[gap] < edges[gap + 1]:
            if first < 0 or mistakes[gap] < mistakes[first]:
                first = gap
            if mistakes[gap] == mistakes[first]:
                last = gap
    return first, last


@routine
def _narrow(memory: Memory, gaps: int, confidence: float) -> int:
    """Drop the gaps at both ends that are ruled out, and return how many remain."""
    edges, mistakes, _ = memory
    first, last = _best(memory, gaps)
    fewest, lowest, highest = mistakes[first], 0, gaps - 1
    while (mistakes[lowest] - fewest) ** 2 > 2 * (first - lowest) * confidence:
        lowest += 1
    while (mistakes[highest] - fewest) ** 2 > 2 * (highest - last) * confidence:
        highest -= 1
    for gap in range(lowest, highest + 2):
        edges[gap - lowest], mistakes[gap - lowest] = edges[gap], mistakes[gap]
    return highest - lowest + 1


@step
def estimate(state: State, tuning: Test, memory: Memory, weights: Table) -> None:
    first, last = _best(memory, state.gaps)
    weights[0], weights[1] = 1.0, -0.5 * (memory.edges[first] + memory.edges[last + 1])
