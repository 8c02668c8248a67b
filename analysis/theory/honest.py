"""What no honest learner can do. Only a curve past these limits is called suspect.

A steep slope alone proves nothing, since a learner that starts badly can catch up at any speed.
So each limit is on the level of the typical error, for a uniform target.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analysis.stats.series import Stack, log2
from analysis.theory import bounds
from analysis.theory.conditions import Case, Condition

_LEAST_TRIALS = 10
# The minimax rates come with no constant. The Cramér–Rao bound at κ = 2 has a typical error of
# about (16μ²n)^(−1/2), which is taken as the edge at every κ. The hard limit lies far below it.
_EDGE, _HARD, _HARD_BITS = 16, 100, 7


def fastest_power(stack: Stack, case: Case) -> np.ndarray:
    """The largest exponent of a power law that each channel allows; NaN where it is unknown.

    On a smooth channel two targets t apart diverge by about t² a label, wherever it is asked. So
    the error can fall as 1/√n, which beats the minimax rate when κ is large.
    """
    smooth = case.noise.smooth and not case.learner.knows_shape
    passive = case.noise.bounded and not case.learner.active
    if not (case.problem.uniform and (smooth or passive)):
        return np.full(len(stack.series), np.nan)
    return (_error_power(stack, case) * (1 if case.metric == "error" else stack.kappa))[:, 0]


def _error_power(stack: Stack, case: Case) -> np.ndarray:
    minimax = 1 / (2 * stack.kappa - (2 if case.learner.active else 1))
    # A kink or a jump in the noise, far from the boundary, can be located to about 1/n.
    return np.maximum(minimax, 0.5 if case.noise.smooth else 1.0)


def _power_level(typical: Stack, case: Case, factor: float) -> np.ndarray:
    labels = factor * (typical.mu if case.noise.growing else 0.5) ** 2 * typical.n
    return -_error_power(typical, case) * np.log2(np.maximum(labels, 1.0))


def at_the_edge(typical: Stack, case: Case) -> np.ndarray:
    """Whether the last typical error is so small that a power law has nothing left to catch up."""
    known = case.power & np.isfinite(fastest_power(typical, case))
    if not known.any():
        return known
    return log2(typical.high[:, -1]) < _power_level(typical, case, _EDGE)[:, -1]


def _converse(typical: Stack, case: Case) -> np.ndarray:
    bits = typical.capacity if case.noise.flips else 1.0
    return bounds.converse(typical, bits)


class _Limit(NamedTuple):
    when: Condition
    logs: Callable[[Stack, Case], np.ndarray]
    """log₂ of the least typical error."""


LIMITS = [
    _Limit(lambda c: c.problem.linear and (c.problem.uniform or c.problem.whole_class), _converse),
    _Limit(
        lambda c: c.problem.covered and c.problem.uniform and not c.learner.active,
        lambda typical, case: -_HARD_BITS - np.log2(typical.n),
    ),
    # Noise that is far cleaner than its κ and μ say can be learned far faster, and honestly.
    _Limit(
        lambda c: (
            (c.noise.growing and c.noise.tight and c.problem.uniform)
            and not (c.learner.knows_shape or c.problem.pool)
        ),
        lambda typical, case: _power_level(typical, case, _HARD) - _HARD_BITS,
    ),
]
"""Every row that holds applies."""


def impossible(typical: Stack, case: Case) -> dict[int, str]:
    """By row: why these typical errors are too small to be true. It needs no slope."""
    broken = np.zeros(typical.n.shape, dtype=bool)
    for limit in LIMITS:
        if limit.when(case):
            broken |= log2(typical.high) < limit.logs(typical, case)
    broken &= typical.trials >= _LEAST_TRIALS
    return {
        row: f"At n = {typical.n[row, cell]:,} the typical error is at most"
        f" {typical.high[row, cell]:.2g}, which so few labels cannot give."
        for row in np.flatnonzero(broken.any(axis=1)).tolist()
        for cell in [broken[row].argmax()]
    }
