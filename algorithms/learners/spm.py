"""Successive posterior matching (Shayovitz and Feder, Algorithm 2).

Stage k bisects the circle spanned by the direction found so far and one more axis, and so finds
the normal's projection on that plane. The d − 1 stages share the n labels. The paper assumes that
the positive side is known; here each stage's posterior covers the full circle, which costs one
bit and learns the side from the labels (Chen, Hassani and Karbasi 2017).
"""

import math
from typing import NamedTuple

import numpy as np

from algorithms import circle, vectors
from algorithms.circle import Circle
from algorithms.errors import Unsupported, choice
from algorithms.learners.tuning.weights import bisection_flips
from algorithms.problem import Problem
from algorithms.steps import ERASED, Table, routine, step
from algorithms.stream import Key


class Stages(NamedTuple):
    n: int
    tempered: bool
    if_0: tuple[float, float]
    """After label 0, the probabilities that the normal is ahead of the pointer, and behind."""
    if_1: tuple[float, float]


class Memory(NamedTuple):
    """What is indexed by k describes stage k = 1, …, d − 1, as `_close` left it."""

    ring: Table
    plane: Table
    """The running stage's pointer, and its query a quarter turn ahead; two rows of scratch."""
    directions: Table
    """Stage k's answer. Row 0 is the first axis used."""
    boundaries: Table
    """The direction a quarter turn ahead of stage k's answer; until then, the stage's new axis."""
    posteriors: Table
    """Stage k's ring."""
    ends: np.ndarray
    """That ring's head and tail, and the end of its diameter that the stage answered."""


class Stage(NamedTuple):
    posterior: Circle
    number: int
    labels_left: int


def allocate(problem: Problem, stage: str, alpha: float | None) -> tuple[Stages, Memory]:
    n, d = problem.n, problem.d
    tempered = choice("stage", stage, "plain", "tempered") == "tempered"
    longest = -(-n // (d - 1))
    p0, p1 = bisection_flips(problem.level, longest, alpha)
    if n < d - 1:
        raise Unsupported("spm needs n ≥ d − 1, a label for each stage")

    def halves(ahead: float, behind: float) -> tuple[float, float]:
        if tempered:
            ahead, behind = math.sqrt(ahead), math.sqrt(behind)
        return ahead / (ahead + behind), behind / (ahead + behind)

    rows = circle.rows(longest)
    memory = Memory(
        ring=np.empty((rows, 3)),
        plane=np.empty((4, d)),
        directions=np.empty((d, d)),
        boundaries=np.empty((d, d)),
        posteriors=np.empty((d, rows, 3)),
        ends=np.empty((d, 3), dtype=np.int64),
    )
    return Stages(n, tempered, halves(p1, 1 - p0), halves(1 - p1, p0)), memory


@routine
def _open(tuning: Stages, memory: Memory, number: int) -> Stage:
    vectors.assign(memory.plane[0], memory.directions[number - 1], 1.0)
    vectors.assign(memory.plane[1], memory.boundaries[number], 1.0)
    stages = len(memory.directions) - 1
    return Stage(circle.start(memory.ring), number, (tuning.n + stages - number) // stages)


@routine
def _close(state: Stage, tuning: Stages, memory: Memory) -> None:
    """Record the running stage's answer: the heavier end of the true posterior's diameter."""
    k = state.number
    posterior, turn = circle.copy(
        state.posterior, memory.ring, memory.posteriors[k], tuning.tempered
    )
    end = circle.heavier_end(posterior, memory.posteriors[k])
    memory.ends[k, 0], memory.ends[k, 1], memory.ends[k, 2] = posterior.head, posterior.tail, end
    vectors.assign(memory.directions[k], memory.plane[0], end)
    vectors.assign(memory.boundaries[k], memory.plane[1], end)
    vectors.turn(memory.directions[k], memory.boundaries[k], turn)


@step
def start(tuning: Stages, memory: Memory, axes: Table) -> Stage:
    d = len(axes)
    vectors.assign(memory.directions[0], axes[d - 1], 1.0)
    for k in range(1, d):
        vectors.assign(memory.boundaries[k], axes[d - 1 - k], 1.0)
    return _open(tuning, memory, 1)


@step
def ask(state: Stage, tuning: Stages, memory: Memory, key: Key, x: Table) -> None:
    vectors.assign(x, memory.plane[1], 1.0)


@step
def tell(state: Stage, tuning: Stages, memory: Memory, x: Table, label: int) -> Stage:
    posterior = state.posterior
    if label != ERASED:
        ahead, behind = tuning.if_1 if label else tuning.if_0
        posterior, turn = circle.observe(posterior, memory.ring, ahead, behind)
        vectors.turn(memory.plane[0], memory.plane[1], turn)
    state = Stage(posterior, state.number, state.labels_left - 1)
    if state.labels_left > 0 or state.number == len(x) - 1:
        return state
    _close(state, tuning, memory)
    return _open(tuning, memory, state.number + 1)


@routine
def estimate(state: Stage, tuning: Stages, memory: Memory, w: Table) -> None:
    """The last direction is right to 1e-16; the stages' boundaries hold the further digits."""
    _close(state, tuning, memory)
    vectors.assign(w, memory.directions[state.number], 1.0)
    vectors.orthogonalise(w, memory.boundaries[1 : state.number + 1])


@routine
def sample(state: Stage, tuning: Stages, memory: Memory, draws: Table) -> None:
    """Turn rows of uniforms into normals whose stage angles are independent (equation 34).

    A draw is the estimate plus a deviation, built up stage by stage so that no digit is lost:
    with stage k's angle θ + δ, it is w_k = cos(θ + δ)·w_{k−1} + sin(θ + δ)·axis_k.
    """
    answer, deviation = memory.plane[2], memory.plane[3]
    estimate(state, tuning, memory, answer)
    for row in range(len(draws)):
        deviation[:] = 0.0
        for k in range(1, state.number + 1):
            posterior = circle.settled(memory.ends[k, 0], memory.ends[k, 1])
            end = float(memory.ends[k, 2])
            delta = circle.offset(posterior, memory.posteriors[k], end, draws[row, k])
            direction, boundary = memory.directions[k], memory.boundaries[k]
            carried = math.cos(delta) * vectors.dot(direction, memory.directions[k - 1])
            carried += math.sin(delta) * vectors.dot(boundary, memory.directions[k - 1])
            vectors.assign(deviation, deviation, carried)
            vectors.add(deviation, direction, -2.0 * math.sin(0.5 * delta) ** 2)
            vectors.add(deviation, boundary, math.sin(delta))
        for i in range(len(answer)):
            draws[row, i] = answer[i] + deviation[i]
