"""What one label is worth on a channel whose noise ignores the margin. All in bits."""

import math
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtri

from analysis.stats.series import Statistic
from analysis.store.facts import Facts

_Likelihoods = tuple[tuple[float, float], ...]


def _likelihoods(facts: Facts) -> _Likelihoods:
    """For the labels 0, 1 and erased: their chances if the clean label is 0, and if it is 1."""
    p0, p1, kept = facts.p0 or 0.0, facts.p1 or 0.0, 1 - facts.erasure
    if facts.worst_case:  # the noisiest member of the class
        p0 = p1 = 0.5 - facts.mu
    return (kept * (1 - p0), kept * p1), (kept * p0, kept * (1 - p1)), (1 - kept, 1 - kept)


def capacity(facts: Facts) -> float:
    """0 where it is unknown. That of a class is its noisiest member's, which is symmetric."""
    return halving_information(facts)[0] if facts.worst_case else facts.capacity or 0.0


def cutoff_rate(facts: Facts) -> float:
    """R₀ = −log₂ρ, with ρ = (1 + Σ√(P(y|0)·P(y|1)))/2."""
    return -math.log2((1 + sum(math.sqrt(zero * one) for zero, one in _likelihoods(facts))) / 2)


def halving_information(facts: Facts) -> tuple[float, float]:
    """The mean and the variance (the dispersion) of what a query at the median teaches."""
    return _halving_information(_likelihoods(facts))


@cache
def _halving_information(likelihoods: _Likelihoods) -> tuple[float, float]:
    outcomes = [
        (chance / 2, math.log2(2 * chance / sum(pair)))
        for pair in likelihoods
        for chance in pair
        if chance > 0
    ]
    mean = sum(chance * bits for chance, bits in outcomes)
    return mean, sum(chance * (bits - mean) ** 2 for chance, bits in outcomes)


@cache
def worst_stage(statistic: Statistic, stages: int) -> float:
    """The mean (for the typical value) or a quantile of the largest of some standard normals."""
    if statistic.kind == "quantile":
        return float(ndtri(float(statistic.level) ** (1 / stages)))
    z, step = np.linspace(-10, 10, 2001, retstep=True)
    density = stages * np.exp((stages - 1) * log_ndtr(z) - z * z / 2) / math.sqrt(2 * math.pi)
    return float((z * density).sum() * step)
