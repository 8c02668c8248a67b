"""The trial loop. It holds the truth, counts the labels and scores; it knows no learner."""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from algorithms import stream, vectors
from algorithms.metrics.regret import threshold_regret
from algorithms.metrics.regret_halfspace import halfspace_regret
from algorithms.noise import Flips, Noise, risk
from algorithms.simulation import frames
from algorithms.steps import ERASED, Table, step
from algorithms.stream import Key
from algorithms.variants import either

TARGETS, LABELS, LEARNER, SCORING = 0, 1, 2, 3
ERROR, RISK, REGRET, LABEL = 0, 1, 2, 3
FINISHED, BAD_QUERY, BAD_ESTIMATE, BAD_PROBABILITY = 0, 1, 2, 3
_NO_LABEL = -2


class TrialRange(NamedTuple):
    """What to run. Trials are `first`, `first` + 1, ...: as many as the scores have room for."""

    seed: Key
    first: int
    budgets: np.ndarray
    """Increasing label counts at which the learner is scored."""
    target: Table
    """The fixed threshold or normal; empty for a uniform one."""
    erasure: float
    framed: bool
    """False runs in the user's own coordinates, which the contract check compares with."""


class LoopBuffers(NamedTuple):
    """Where the loop writes."""

    scores: Table
    """[ERROR, RISK, REGRET or LABEL; budget; trial]. LABEL is the last label."""
    progress: np.ndarray
    """The current trial and the rows of its last posterior; it survives an exception."""
    trail: Table
    """[budget; last query or estimate; coordinate] of the last trial, in the learner's frame."""
    frame: Table
    """Rows: the d axes, the truth in the user's coordinates, and two vectors of scratch."""
    scratch: Table


@step
def trial_key(seed: Key, purpose: int, trial: int) -> Key:
    return stream.split(stream.split(stream.split(seed, 0), purpose), trial)


# Flips have two values, which the contract checks once; the check would cost them 4% a label.
_is_probability = either(Flips, lambda noise, value: True, lambda noise, value: 0.0 <= value <= 1.0)


@step
def _label(noise: Noise, erasure: float, margin: float, draw: float) -> int:
    probability = noise.probability(margin)
    if not _is_probability(noise, probability):
        return _NO_LABEL
    if erasure > 0.0:
        if draw < erasure:
            return ERASED
        draw = min((draw - erasure) / (1.0 - erasure), 1.0 - 2.0**-53)
    return 1 if draw < probability else 0


@step
def _no_posterior(state: Any, tuning: Any, memory: Any, out: Table) -> int:
    return 0


@step
def _no_regret(noise: Noise, segments: Table, truth: float) -> float:
    return math.nan


@step
def _no_mixture(
    state: Any, tuning: Any, memory: Any, noise: Noise, key: Key, scratch: Table
) -> float:
    return math.nan


def threshold_loop(learner: ModuleType, regret: bool) -> Callable[..., int]:
    """The loop for d = 1, as a function that numba can compile and Python can run."""
    start, ask, tell, estimate = learner.start, learner.ask, learner.tell, learner.estimate
    posterior = learner.posterior if regret else _no_posterior
    score = threshold_regret if regret else _no_regret

    def loop(job: TrialRange, buffers: LoopBuffers, noise: Noise, tuning: Any, memory: Any) -> int:
        stretch = 1.0 / frames.WIDTH
        for row in range(buffers.scores.shape[2]):
            trial = buffers.progress[0] = job.first + row
            target = frames.threshold(trial_key(job.seed, TARGETS, trial), job.target)
            labels, own = trial_key(job.seed, LABELS, trial), trial_key(job.seed, LEARNER, trial)
            buffers.frame[1, 0] = target
            truth = 0.0 if job.framed else target
            lo = truth - target
            hi = lo + frames.WIDTH
            state = start(tuning, memory, lo, hi)
            used, x, label = 0, math.nan, ERASED
            for column in range(len(job.budgets)):
                budget = job.budgets[column]
                while used < budget:
                    x = ask(state, tuning, memory, stream.split(own, used))
                    if not lo <= x <= hi:
                        buffers.trail[0, 0, 0] = (x - lo) * stretch
                        return BAD_QUERY
                    draw = stream.uniform(labels, used)
                    label = _label(noise, job.erasure, x - truth, draw)
                    if label == _NO_LABEL:
                        return BAD_PROBABILITY
                    state = tell(state, tuning, memory, x, label)
                    used += 1
                answer = estimate(state, tuning, memory)
                if not lo <= answer <= hi:
                    buffers.trail[0, 0, 0] = (answer - lo) * stretch
                    return BAD_ESTIMATE
                offset = (answer - truth) * stretch
                rows = buffers.progress[1] = posterior(state, tuning, memory, buffers.scratch)
                buffers.scores[ERROR, column, row] = abs(offset)
                buffers.scores[RISK, column, row] = risk(noise, offset)
                buffers.scores[REGRET, column, row] = score(noise, buffers.scratch[:rows], truth)
                buffers.scores[LABEL, column, row] = label
                buffers.trail[column, 0, 0], buffers.trail[column, 1, 0] = x, answer
        return FINISHED

    return loop


def halfspace_loop(learner: ModuleType, regret: bool) -> Callable[..., int]:
    """The loop for d ≥ 2. It leaves RISK alone: that is a function of the error."""
    start, ask, tell, estimate = learner.start, learner.ask, learner.tell, learner.estimate
    score = halfspace_regret(learner.sample) if regret else _no_mixture

    def loop(job: TrialRange, buffers: LoopBuffers, noise: Noise, tuning: Any, memory: Any) -> int:
        d = buffers.frame.shape[1]
        axes, target = buffers.frame[:d], buffers.frame[d]
        truth, x = buffers.frame[d + 1], buffers.frame[d + 2]
        for row in range(buffers.scores.shape[2]):
            trial = buffers.progress[0] = job.first + row
            frames.normal(stream.split(trial_key(job.seed, TARGETS, trial), d), job.target, target)
            labels, own = trial_key(job.seed, LABELS, trial), trial_key(job.seed, LEARNER, trial)
            _orient(target, job.framed, axes, truth)
            state = start(tuning, memory, axes)
            used, label = 0, ERASED
            for column in range(len(job.budgets)):
                budget = job.budgets[column]
                while used < budget:
                    ask(state, tuning, memory, stream.split(own, used), x)
                    if not abs(vectors.dot(x, x) - 1.0) < 1e-6:
                        buffers.trail[0, 0, 0] = math.sqrt(vectors.dot(x, x))
                        return BAD_QUERY
                    margin = x[0] if job.framed else vectors.dot(x, truth)
                    label = _label(noise, job.erasure, margin, stream.uniform(labels, used))
                    if label == _NO_LABEL:
                        return BAD_PROBABILITY
                    state = tell(state, tuning, memory, x, label)
                    used += 1
                vectors.assign(buffers.trail[column, 0], x, 1.0)
                answer = buffers.trail[column, 1]
                estimate(state, tuning, memory, answer)
                if not 0.0 < vectors.dot(answer, answer) < math.inf:
                    buffers.trail[0, 0, 0] = math.sqrt(vectors.dot(answer, answer))
                    return BAD_ESTIMATE
                key = trial_key(job.seed, SCORING, trial)
                buffers.scores[ERROR, column, row] = vectors.angle(answer, truth) / math.pi
                buffers.scores[REGRET, column, row] = score(
                    state, tuning, memory, noise, key, buffers.scratch
                )
                buffers.scores[LABEL, column, row] = label
        return FINISHED

    return loop


@step
def _orient(target: Table, framed: bool, axes: Table, truth: Table) -> None:
    if framed:
        frames.rotate(target, axes)
        truth[:] = 0.0
        truth[0] = 1.0
    else:
        axes[:] = 0.0
        for i in range(len(target)):
            axes[i, i], truth[i] = 1.0, target[i]
