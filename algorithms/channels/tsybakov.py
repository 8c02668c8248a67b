"""Noise that grows towards the boundary: P(1) = ½ + sign(m)·min(μ·min(|m|, ε0)^(κ−1), ½)."""

import math

from algorithms.channel import Channel
from algorithms.errors import number


def build(n: int, kappa: float, mu: float, epsilon0: float | None) -> Channel:
    kappa = number("kappa", kappa, "at least 1", lambda kappa: kappa >= 1)
    mu = number("mu", mu, "above 0", lambda mu: mu > 0)
    if kappa == 1:
        number("mu", mu, "at most 0.5 at kappa = 1", lambda mu: mu <= 0.5)
    if epsilon0 is not None:
        number("epsilon0", epsilon0, "above 0, or null", lambda epsilon0: epsilon0 > 0)
    return Channel.power_law(kappa, mu, float(epsilon0 or math.inf))
