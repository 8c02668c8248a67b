"""Each trial's target, and the coordinates in which the learner meets it.

Floats are densest at zero. So the learner gets its interval shifted until the threshold lies at
0, or the user's axes rotated until the normal is the first coordinate: errors of 1e-300 are then
plain floats.
"""

import math

import numpy as np

from algorithms import stream, vectors
from algorithms.steps import Table, routine, step
from algorithms.stream import Key

# A threshold is a/PRIME, and its interval is [−a, PRIME − a]·2⁻⁵². A float threshold has 53 bits,
# so exact halving would land on it after 53 labels; on a/PRIME it never does.
PRIME = 2**52 - 2933
WIDTH = PRIME * 2.0**-52

# For the same reason a fixed normal is moved by about this much: one on an axis would lie exactly
# on a query's boundary, where a rounding error of 1e-16 can put it on the wrong side for good.
NUDGE = 2.0**-30


@step
def threshold(key: Key, fixed: Table) -> float:
    """The threshold's distance from the lower end of an interval of length `WIDTH`."""
    if len(fixed):
        return np.rint(fixed[0] * PRIME) * 2.0**-52
    draws = 0
    while True:
        numerator = np.int64(stream.split(key, draws) >> np.uint64(12))
        if 0 < numerator < PRIME:
            return float(numerator) * 2.0**-52
        draws += 1


@routine
def normal(key: Key, fixed: Table, out: Table) -> None:
    """Write the unit normal, in the user's coordinates."""
    for i in range(len(out)):
        if len(fixed):
            draw = stream.uniform(key, i) - 0.5
            out[i] = fixed[i] + NUDGE * (draw + math.copysign(0.5, draw))
        else:
            out[i] = stream.normal(key, i)
    vectors.normalise(out)


@routine
def rotate(truth: Table, axes: Table) -> None:
    """Write the user's axes, as rows, in coordinates where `truth` is the first axis.

    The map is a Householder reflection, so `axes` is symmetric and its own inverse.
    """
    sign = math.copysign(1.0, truth[0])
    for i in range(len(truth)):
        axes[0, i] = axes[i, 0] = truth[i]
        for j in range(1, i + 1):
            entry = sign * (truth[i] * truth[j] / (1.0 + abs(truth[0])) - (1.0 if i == j else 0.0))
            axes[i, j] = axes[j, i] = entry
