"""What no honest learner can do. Only a curve past these limits is called suspect.

A steep slope alone proves nothing, since a learner that starts badly can catch up at any speed.
So each limit is on the level of the typical error, for a uniform target.
"""

import numpy as np

from analysis.options import POWER
from analysis.stats.series import Series, log2
from analysis.theory.conditions import conditions, first_row

_LEAST_TRIALS = 10
# The minimax rates come with no constant. The Cramér–Rao bound at κ = 2 has a typical error of
# about (16μ²n)^(−1/2), which is taken as the edge at every κ. The hard limit lies far below it.
_EDGE, _HARD, _HARD_BITS = 16, 100, 7


def fastest_power(series: Series) -> float | None:
    """The largest exponent of a power law that this channel allows; None where it is unknown.

    On a smooth channel two targets t apart diverge by about t² a label, wherever it is asked. So
    the error can fall as 1/√n, which beats the minimax rate when κ is large.
    """
    rows = [("smooth, uniform, not knows shape",), ("bounded, uniform, not active",)]
    if not first_row(rows, conditions(series)):
        return None
    return _error_power(series) * (1 if series.metric == "error" else series.info.facts.kappa)


def _error_power(series: Series) -> float:
    facts = series.info.facts
    minimax = 1 / (2 * facts.kappa - (2 if facts.active else 1))
    # A kink or a jump in the noise, far from the boundary, can be located to about 1/n.
    return max(minimax, 0.5 if conditions(series)["smooth"] else 1.0)


def _power_level(typical: Series, factor: float) -> np.ndarray:
    facts = typical.info.facts
    labels = factor * (facts.mu if facts.kappa > 1 else 0.5) ** 2 * typical.n
    return -_error_power(typical) * np.log2(np.maximum(labels, 1.0))


def at_the_edge(typical: Series) -> bool:
    """Whether the last typical error is so small that a power law has nothing left to catch up."""
    known = typical.law == POWER and fastest_power(typical) is not None
    return known and bool(log2(typical.high[-1]) < _power_level(typical, _EDGE)[-1])


def _converse(typical: Series) -> np.ndarray:
    """The least typical error of any learner, from the information in n labels.

    Let V be the share of targets that lie nearer to the answer than the truth does, and X the mean
    of −log₂V. Then X ≤ nC + log₂(e·X·ln 2), and V ≤ (π·error)^k with k angles.
    """
    info = typical.info
    bits = typical.n * ((info.facts.capacity or 0.0) if info.facts.flips else 1.0)
    return -np.log2(np.pi) - (bits + 2 + np.log2(bits + 4)) / info.angles


LIMITS = [
    # The conditions, and log₂ of the least typical error. Every row that holds applies.
    ("linear, uniform", _converse),
    ("covered, uniform, not active", lambda typical: -_HARD_BITS - np.log2(typical.n)),
    (
        "κ > 1, uniform, not knows shape, not pool",
        lambda typical: _power_level(typical, _HARD) - _HARD_BITS,
    ),
]


def impossible(typical: Series) -> str | None:
    """Why these typical errors are too small to be true, if they are. It needs no slope."""
    known = conditions(typical)
    limits = [row[1](typical) for row in LIMITS if first_row([row], known)]
    below = np.any([log2(typical.high) < limit for limit in limits], axis=0)
    broken = np.flatnonzero(below & (typical.trials >= _LEAST_TRIALS))
    if len(broken) == 0:
        return None
    n, error = typical.n[broken[0]], typical.high[broken[0]]
    return (
        f"At n = {n:,} the typical error is at most {error:.2g}, which so few labels cannot give."
    )
