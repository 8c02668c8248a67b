"""One trial of the compiled loop, label by label, in the learner's frame."""

from typing import NamedTuple

import numpy as np

from algorithms.simulation import loop, trials


class Trace(NamedTuple):
    queries: np.ndarray
    labels: list
    estimates: np.ndarray
    errors: np.ndarray
    regrets: np.ndarray
    frame: np.ndarray

    @property
    def lo(self):
        return -self.frame[1, 0]

    @property
    def hi(self):
        return self.lo + (2**52 - 2933) / 2**52


def trace(setting, n, trial, regret=False):
    buffers = trials.run(setting, setting.cell(n), range(1, n + 1), range(trial, trial + 1), regret)
    trail = buffers.trail[:, :, 0] if setting.d == 1 else buffers.trail
    scores = buffers.scores[:, :, 0]
    labels = [int(label) for label in scores[loop.LABEL]]
    return Trace(
        trail[:, 0], labels, trail[:, 1], scores[loop.ERROR], scores[loop.REGRET], buffers.frame
    )
