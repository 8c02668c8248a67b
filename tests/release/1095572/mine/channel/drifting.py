"""Noise that drifts with time, as with an annotator who tires: the flip probability rises to p."""

import math
from typing import NamedTuple

from algorithms import BadParameter, Channel


class Drifting(NamedTuple):
    p: float
    labels: float

    def probability_at(self, margin, x, index, drawn):
        """P(label 1) for the query x, after `index` earlier labels."""
        flip = self.p * (1.0 - math.exp(-index / self.labels))
        return 1.0 - flip if margin > 0.0 else flip


def build(n, p, labels):
    if not 0 <= p < 0.5:
        raise BadParameter("p", p, "at least 0 and below 0.5")
    if not labels > 0:
        raise BadParameter("labels", labels, "above 0")
    # kappa and mu state the worst that the noise gets.
    return Channel(Drifting(float(p), float(labels)), kappa=1.0, mu=0.5 - p)
