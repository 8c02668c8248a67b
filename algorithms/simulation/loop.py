"""The trial loop. It draws the labels, counts them and keeps the scores, for any task and learner.

`trial_loop` closes it over their steps. numba compiles the result, or Python runs it as it is.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from algorithms import stream, vectors
from algorithms.noise import Noise, draw_noise, probability_at
from algorithms.steps import ERASED, Table, compiled_as, step
from algorithms.stream import Key

TARGETS, LABELS, LEARNER, SCORING, POPULATIONS, NOISE = range(6)
"""The purposes that have a random stream of their own in each trial."""
ERROR, RISK, REGRET, USED, COVERED, CAPPED = range(6)
FINISHED, BAD_QUERY, BAD_ESTIMATE, BAD_PROBABILITY, BAD_INTERVAL = range(5)
RISK_POINTS = 256
_ROUNDING = 1e-9


class Mode(NamedTuple):
    """What a loop is made for. The compiler drops the branches that these rule out."""

    writes_query: bool
    """Whether `ask` writes into an array, or returns a number."""
    writes_answer: bool
    keyed: bool
    """Whether each query gets a random key. A class has its own generator instead."""
    flat: bool
    """Whether the noise has only two values, which need no check at every label."""
    sees_x: bool
    regret: bool
    stops: bool


class TrialRange(NamedTuple):
    """What to run. Trials are `first`, `first` + 1, ...: as many as the scores have room for."""

    seed: Key
    first: int
    budgets: np.ndarray
    """Increasing label counts, at each of which the last query and label are kept."""
    scored: np.ndarray
    """For each budget, whether the learner's estimate is read there too."""
    erasure: float
    tolerance: float
    delta: float


class LoopBuffers(NamedTuple):
    """Where the loop writes. All but `scores` end up describing the last trial that it ran."""

    scores: Table
    """[ERROR, RISK, …; budget; trial]. The last three are for a loop that stops."""
    trial: np.ndarray
    """The index of the running trial, which survives an exception."""
    queries: Table
    """[budget; coordinate], in the learner's coordinates."""
    answers: Table
    labels: np.ndarray
    margins: Table
    query: Table
    """For `ask` to write into."""
    point: Table
    """A query in the user's coordinates, for noise that sees it."""
    truth: Table
    """`Task.truth`."""
    drawn: Table
    """What the channel drew for the trial."""
    regret_room: Table


@step
def trial_key(seed: Key, purpose: int, trial: int) -> Key:
    return stream.split(stream.split(stream.split(seed, 0), purpose), trial)


def trial_loop(task: Any, learner: Any, mode: Mode) -> Callable[..., int]:
    """The loop of this task's steps and this learner's. It returns FINISHED, or what went wrong."""
    writes_query, writes_answer, keyed, flat, sees_x, regret, stops = mode
    learner = task.connect(learner) if hasattr(task, "connect") else learner
    draw, reveal, margin_of, score = task.draw, task.reveal, task.margin, task.score
    start, ask, tell, estimate = learner.start, learner.ask, learner.tell, learner.estimate
    label_index, position, disagreement, judge = (
        _optional(task, name) for name in ("label_index", "position", "disagreement", "judge")
    )
    interval = _optional(learner, "interval")
    regret_of: Any = task.regret(learner) if regret else None
    indexed = label_index is not None
    keep_query, keep_answer = (
        _keep_array if writes else _keep_number for writes in (writes_query, writes_answer)
    )

    def loop(
        trials: TrialRange, out: LoopBuffers, world: Any, noise: Noise, tuning: Any, memory: Any
    ) -> int:
        scores, erasure, widest = out.scores, trials.erasure, trials.tolerance * (1 + _ROUNDING)
        for row in range(scores.shape[2]):
            trial = out.trial[0] = trials.first + row
            truth = draw(world, trial_key(trials.seed, TARGETS, trial))
            labels = trial_key(trials.seed, LABELS, trial)
            own = key = trial_key(trials.seed, LEARNER, trial)
            uniforms = _uniforms(labels, trials.budgets[-1])
            if sees_x:
                draw_noise(noise, trial_key(trials.seed, NOISE, trial), out.truth, out.drawn)
            state = start(tuning, memory, *_own_arrays(reveal(world, truth)))
            x = out.query if writes_query else 0
            used, label, margin = 0, ERASED, math.nan
            for column in range(len(trials.budgets)):
                budget = int(trials.budgets[column])
                while used < budget:
                    if stops:
                        low, high = interval(state, tuning, memory, trials.delta)
                        if not low <= high or judge(world, truth, low, high)[0] <= widest:
                            break
                    if keyed:
                        key = stream.split(own, used)
                    if writes_query:
                        x = _own_array(out.query)
                        ask(state, tuning, memory, key, x)
                    else:
                        x = ask(state, tuning, memory, key)
                    margin = margin_of(world, truth, x)
                    if margin != margin:
                        keep_query(out.queries[0], x)
                        return BAD_QUERY
                    if sees_x:
                        position(world, truth, x, out.point)
                        chance = probability_at(noise, margin, out.point, used, out.drawn)
                    else:
                        chance = noise.probability(margin)
                    if not flat and not 0.0 <= chance <= 1.0:
                        return BAD_PROBABILITY
                    if indexed:
                        uniform = stream.uniform(labels, label_index(world, truth, x))
                    else:
                        uniform = _uniform(uniforms, used)
                    label = _label(chance, erasure, uniform)
                    state = tell(state, tuning, memory, x, label)
                    used += 1
                keep_query(out.queries[column], x)
                out.labels[column], out.margins[column] = label, margin
                if not trials.scored[column]:
                    continue

                if writes_answer:
                    answer = _own_array(out.answers[column])
                    estimate(state, tuning, memory, answer)
                else:
                    answer = estimate(state, tuning, memory)
                keep_answer(out.answers[column], answer)
                error, risk = score(world, truth, noise, answer)
                if error != error:
                    keep_answer(out.answers[0], answer)
                    return BAD_ESTIMATE
                scoring = trial_key(trials.seed, SCORING, trial) if sees_x or regret else own
                if sees_x:  # the error times the mean of |2η − 1| where the classifiers disagree
                    risk = 0.0
                    for index in range(RISK_POINTS):
                        at = disagreement(
                            world, truth, answer, stream.split(scoring, index), out.point
                        )
                        chance = probability_at(noise, at, out.point, used, out.drawn)
                        risk += error * abs(2.0 * chance - 1.0) / RISK_POINTS
                scores[ERROR, column, row], scores[RISK, column, row] = error, risk
                if regret:
                    scores[REGRET, column, row] = regret_of(
                        world, truth, state, tuning, memory, noise, scoring, out.regret_room
                    )
                if stops:
                    low, high = interval(state, tuning, memory, trials.delta)
                    if not low <= high:
                        return BAD_INTERVAL
                    width, covered = judge(world, truth, low, high)
                    scores[USED, column, row], scores[COVERED, column, row] = used, covered
                    scores[CAPPED, column, row] = width > widest
        return FINISHED

    return loop


def _optional(module: Any, name: str) -> Any:
    return getattr(module, name, None)


@step
def _label(chance: float, erasure: float, uniform: float) -> int:
    if erasure > 0.0:
        if uniform < erasure:
            return ERASED
        uniform = min((uniform - erasure) / (1.0 - erasure), 1.0 - 2.0**-53)
    return 1 if uniform < chance else 0


@step
def _keep_number(row: Table, value: Any) -> None:
    row[0] = value


@step
def _keep_array(row: Table, values: Any) -> None:
    vectors.assign(row, values, 1.0)


# In Python one draw costs more than the rest of a label, so a trial's are made all at once.
@compiled_as(lambda key, count: key)
def _uniforms(key: Key, count: int) -> Any:
    return stream.uniforms(key, count).data


@compiled_as(stream.uniform)
def _uniform(uniforms: Any, index: int) -> float:
    return uniforms[index]


# Python code may keep or change an array that it is handed, so it never gets one of the loop's.
@compiled_as(lambda array: array)
def _own_array(array: Table) -> Table:
    return array.copy()


@compiled_as(lambda values: values)
def _own_arrays(values: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(value.copy() if isinstance(value, np.ndarray) else value for value in values)
