"""Two other ways to run probabilistic bisection on the binary symmetric channel."""

import numba
import numpy as np


def numpy_bisection(trials: int, n: int, p: float) -> np.ndarray:
    """The textbook version: arrays of edges and masses, and a cumulative sum for each label."""
    random, errors = np.random.default_rng(0), np.empty(trials)
    edges, masses = np.empty(n + 2), np.empty(n + 1)
    for trial in range(trials):
        target = random.random()
        edges[:2], masses[0] = (-target, 1 - target), 1.0
        for count in range(1, n + 1):
            sums = np.cumsum(masses[:count])
            k = int(np.searchsorted(sums, 0.5))
            share = 1 - (sums[k] - 0.5) / masses[k]
            x = edges[k] + share * (edges[k + 1] - edges[k])
            edges[k + 2 : count + 2], edges[k + 1] = edges[k + 1 : count + 1], x
            masses[k + 1 : count + 1] = masses[k:count]
            masses[k] *= share
            masses[k + 1] *= 1 - share
            below = 1 - p if (x > 0) != (random.random() < p) else p
            masses[: k + 1] *= below
            masses[k + 1 : count + 1] *= 1 - below
            masses[: count + 1] /= masses[: count + 1].sum()
        errors[trial] = abs(np.interp(0.5, np.r_[0, np.cumsum(masses)], edges))
    return errors


@numba.njit(error_model="numpy", inline="always")
def _uniform(counter: np.uint64) -> float:
    bits = counter * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@numba.njit(error_model="numpy")
def fused_bisection(trials: int, n: int, p: float) -> np.ndarray:
    """One function for this one case: two stacks of (edge, mass), each taken to hold exactly ½.

    It checks nothing and never rescales, so it serves only for a uniform target and a small n.
    """
    errors, stacks = np.empty(trials), np.empty((2, n + 2, 2))
    counter, one = np.uint64(0), np.uint64(1)
    gain, loss = 2 * (1 - p), 2 * p
    for trial in range(trials):
        counter += one
        target = _uniform(counter)
        stacks[0, 0, 0], stacks[1, 0, 0], x = -target, 1 - target, 0.5 - target
        stacks[0, 0, 1] = stacks[1, 0, 1] = 0.5
        source, sink, top, other_top = np.uint64(0), one, np.uint64(0), np.uint64(0)
        unit = other_unit = 1.0  # of the probability ½ − p that must change sides
        rate = 1.0
        for _ in range(n):
            counter += one
            if ((x > 0) != (_uniform(counter) < p)) != (source == 0):
                source, sink, top, other_top = sink, source, other_top, top
                unit, other_unit = other_unit, unit
            unit, other_unit = unit * (1 / gain), other_unit * (1 / loss)
            need, rate = (0.5 - p) * unit, other_unit / unit
            while stacks[source, top, 1] <= need:
                other_top += one
                stacks[sink, other_top, 0] = x
                stacks[sink, other_top, 1] = stacks[source, top, 1] * rate
                need -= stacks[source, top, 1]
                x = stacks[source, top, 0]
                top -= one
            other_top += one
            stacks[sink, other_top, 0], stacks[sink, other_top, 1] = x, need * rate
            x += (stacks[source, top, 0] - x) * (need / stacks[source, top, 1])
            stacks[source, top, 1] -= need
        errors[trial] = abs(x)
    return errors
