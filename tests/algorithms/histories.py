"""One trial's queries, labels and answers, for comparison with a naive learner."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from algorithms.simulation import loop, trials
from algorithms.simulation.replay import beliefs
from algorithms.tasks.threshold import PRIME, WIDTH


class History(NamedTuple):
    """In the learner's coordinates. Row i is label i + 1."""

    queries: np.ndarray
    labels: list
    answers: np.ndarray
    errors: np.ndarray
    regrets: np.ndarray
    world: tuple
    posterior: np.ndarray
    """The last one, if it was asked for."""

    @property
    def lo(self):
        return -np.rint(self.world.truth[0] * PRIME) * 2.0**-52 if self.world.framed else 0.0

    @property
    def hi(self):
        return self.lo + WIDTH if self.world.framed else 1.0


def history(setting, n, trial=0, *, framed=False, regret=False, posterior=False, **options):
    setting, only = replace(setting, framed=framed), range(trial, trial + 1)
    cell, rows = setting.cell(n), None
    out = trials.run(setting, cell, range(1, n + 1), only, regret, **options)
    if posterior:
        [(_, rows)], _ = beliefs(setting, cell, [n], only)
        rows[:, 0] += 0.0 if framed else cell.task.truth[0]
    queries, answers = (p[:, 0] if setting.d == 1 else p for p in (out.queries, out.answers))
    errors, regrets = out.scores[[loop.ERROR, loop.REGRET], :, 0]
    return History(queries, out.labels, answers, errors, regrets, cell.task.world, rows)


def trace(setting, n, trial, regret=False):
    """In the frame of a sweep, with the truth at the origin."""
    return history(setting, n, trial, framed=True, regret=regret)


def slope(budgets, values):
    return np.polyfit(np.log(budgets), np.log(values), 1)[0]


def assert_near_reference(values, reference, reference_trials, errors=3.5):
    """The mean agrees with a reference that is itself a mean of `reference_trials` such values."""
    standard_error = np.std(values, ddof=1) * np.sqrt(1 / len(values) + 1 / reference_trials)
    assert abs(np.mean(values) - reference) <= errors * standard_error
