"""Run one trial again through the trial loop, and keep what happened on the way."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from types import ModuleType
from typing import Any

import numpy as np

from algorithms.errors import TrialFailed
from algorithms.simulation import frames, loop, trials
from algorithms.simulation.loop import LoopBuffers
from algorithms.simulation.setting import Cell, Setting
from algorithms.steps import Table, step

_CHEAP_READINGS = 2000
"""An estimate may cost as much as all the labels before it, so a long trial is read less often."""
_SNAPSHOTS = 8
_DRAWS = 400
_MOST_INTERPRETED = 500_000


@dataclass(frozen=True, eq=False)
class Trace:
    """Row i is label i + 1. Points are rows of d numbers, in the user's coordinates."""

    truth: Table
    queries: Table
    labels: np.ndarray
    """0, 1 or ERASED."""
    margins: Table
    """x − θ, or w·x. Unlike the coordinates, these are exact down to 1e-300."""
    estimates: Table
    """NaN where the learner was not read."""
    errors: Table
    posteriors: dict[int, Table]
    """After some numbers of labels, where the learner has a posterior. For d = 1: rows of (lower
    edge − θ, width, probability). For d ≥ 2: the errors of draws from it, signed at d = 2."""


def trace(setting: Setting, n: int, trial: int) -> Trace:
    """The learner keeps the tuning of budget `n` throughout, as it did in the sweep."""
    cell, every = setting.cell(n), np.arange(1, n + 1)

    def run(setting: Setting, budgets: np.ndarray) -> LoopBuffers:
        return trials.run(setting, cell, budgets.tolist(), range(trial, trial + 1), regret=False)

    readings = every if n <= _CHEAP_READINGS else np.union1d(*_spread(n, 100))
    try:
        read = run(setting, readings)
    except TrialFailed:  # a learner need not have an answer before its budget is spent
        readings = every[-1:]
        read = run(setting, readings)
    asked = read
    if len(readings) < n:  # the loop records a query only with an estimate, so make that free
        asked = run(_with_estimate(setting, _origin if setting.d == 1 else _first_axis), every)

    queries, answers = asked.trail[:, 0], np.full((n, setting.d), math.nan)
    errors = np.full(n, math.nan)
    answers[readings - 1], errors[readings - 1] = read.trail[:, 1], read.scores[loop.ERROR, :, 0]
    if setting.d == 1:
        start = read.frame[1]
        margins, truth = queries[:, 0] / frames.WIDTH, start / frames.WIDTH
        queries, answers = (queries + start) / frames.WIDTH, (answers + start) / frames.WIDTH
    else:
        axes, truth, margins = read.frame[: setting.d], read.frame[setting.d], queries[:, 0]
        answers /= np.linalg.norm(answers, axis=1, keepdims=True)
        queries, answers = queries @ axes.T, answers @ axes.T
    labels = asked.scores[loop.LABEL, :, 0].astype(np.int64)
    if setting.d > 1:
        posteriors = _draws(setting, cell, n, trial, errors[-1])
    else:
        # Past the floor there is nothing to see, so the last picture is taken before it.
        last = int(np.flatnonzero(errors > trials.FLOOR).max(initial=0)) + 1
        posteriors = _segments(setting, cell, last, trial)
    return Trace(truth, queries, labels, margins, answers, errors, posteriors)


def _spread(n: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Label counts from 1 to n: on a linear scale, and on a logarithmic one."""
    linear, logarithmic = np.linspace(1, n, count), np.geomspace(1, n, count)
    return np.rint(linear).astype(np.int64), np.rint(logarithmic).astype(np.int64)


@step
def _origin(state: Any, tuning: Any, memory: Any) -> float:
    return 0.0


@step
def _first_axis(state: Any, tuning: Any, memory: Any, w: Table) -> None:
    w[:] = 0.0
    w[0] = 1.0


@lru_cache(maxsize=32)  # the compiler knows a module by its identity
def _read_by(steps: ModuleType, estimate: Callable[..., Any]) -> ModuleType:
    module = ModuleType(f"{steps.__name__}_replayed")
    vars(module).update(start=steps.start, ask=steps.ask, tell=steps.tell, estimate=estimate)
    return module


def _with_estimate(setting: Setting, estimate: Callable[..., Any]) -> Setting:
    """The same learner, asking the same queries, with another step in place of `estimate`."""
    module = _read_by(setting.learner.steps(setting.d), estimate)
    return replace(setting, learner=replace(setting.learner, threshold=module, halfspace=module))


def _segments(setting: Setting, cell: Cell, last: int, trial: int) -> dict[int, Table]:
    if not hasattr(setting.learner.steps(1), "posterior"):
        return {}
    counts = list(range(1, min(last, _SNAPSHOTS) + 1))
    if last > _SNAPSHOTS:
        counts[3:] = np.rint(np.geomspace(4, last, _SNAPSHOTS - 2))[1:].astype(int).tolist()
    found = {}
    for count in dict.fromkeys(counts):
        with suppress(TrialFailed):  # as for an early estimate
            buffers = trials.run(setting, cell, [count], range(trial, trial + 1), regret=True)
            found[count] = buffers.scratch[: buffers.progress[1]] / [frames.WIDTH, frames.WIDTH, 1]
    return found


def _draws(setting: Setting, cell: Cell, n: int, trial: int, error: float) -> dict[int, Table]:
    """In ordinary Python: compiling `sample` would take far longer than this one trial."""
    d, steps = setting.d, setting.learner.steps(setting.d)
    if not hasattr(steps, "sample") or (n + _DRAWS * d) * d > _MOST_INTERPRETED:
        return {}
    uniforms, angles = np.random.default_rng(0).random((_DRAWS, d)), []

    def estimate(state: Any, tuning: Any, memory: Any, w: Table) -> None:
        normals = uniforms.copy()
        steps.sample(state, tuning, memory, normals)
        across = normals[:, 1] if d == 2 else np.hypot.reduce(normals[:, 1:], axis=1)
        angles.append(np.arctan2(across, normals[:, 0]) / math.pi)
        steps.estimate(state, tuning, memory, w)

    counts = np.unique(np.ceil(np.arange(1, _SNAPSHOTS + 1) * n / _SNAPSHOTS)).astype(int).tolist()
    watched = _with_estimate(setting, estimate)
    try:
        buffers = trials.run(
            watched, cell, counts, range(trial, trial + 1), False, interpreted=True
        )
    except TrialFailed:
        return {}
    same_trial = math.isclose(buffers.scores[loop.ERROR, -1, 0], error, rel_tol=1e-6)
    return dict(zip(counts, angles)) if same_trial else {}
