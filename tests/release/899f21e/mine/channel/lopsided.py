"""Noise that is worst at the boundary, fades with the margin, and is milder on one side."""

import math
from typing import NamedTuple

from algorithms import BadParameter, Channel


class Lopsided(NamedTuple):
    below: float  # the flip probability just below the boundary
    above: float
    reach: float

    def probability(self, margin):
        """P(label 1)."""
        fading = math.exp(-abs(margin) / self.reach)
        return 1.0 - self.above * fading if margin > 0.0 else self.below * fading


def build(n, p, share, reach):
    if not 0 <= p < 0.5:
        raise BadParameter("p", p, "at least 0 and below 0.5")
    if not 0 <= share <= 1:
        raise BadParameter("share", share, "from 0 to 1")
    if not reach > 0:
        raise BadParameter("reach", reach, "above 0")
    # P(label 1) jumps across ½, so kappa is 1, and mu is how far the noisier side stays from ½.
    return Channel(Lopsided(float(p), float(p * share), float(reach)), kappa=1.0, mu=0.5 - p)
