"""One trial's queries, labels and answers, for comparison with a naive learner."""

from typing import NamedTuple

import numpy as np

from algorithms.simulation import frames, loop, trials


class History(NamedTuple):
    queries: np.ndarray
    labels: np.ndarray
    answers: np.ndarray
    """The answer after each label."""
    lo: float
    hi: float
    posterior: np.ndarray
    """The last one, if it was asked for."""


def history(setting, n, trial=0, *, framed=False, posterior=False, interpreted=False):
    buffers = trials.run(
        setting,
        setting.cell(n),
        range(1, n + 1),
        range(trial, trial + 1),
        posterior,
        framed=framed,
        interpreted=interpreted,
    )
    trail = buffers.trail[:, :, 0] if setting.d == 1 else buffers.trail
    lo = -buffers.frame[1, 0] if framed else 0.0
    labels = buffers.scores[loop.LABEL, :, 0].astype(int)
    rows = buffers.scratch[: buffers.progress[1]]
    return History(trail[:, 0], labels, trail[:, 1], lo, lo + frames.WIDTH, rows)


def slope(budgets, values):
    return np.polyfit(np.log(budgets), np.log(values), 1)[0]


def assert_near_reference(values, reference, reference_trials, errors=3.5):
    """The mean agrees with a reference that is itself a mean of `reference_trials` such values."""
    standard_error = np.std(values, ddof=1) * np.sqrt(1 / len(values) + 1 / reference_trials)
    assert abs(np.mean(values) - reference) <= errors * standard_error
