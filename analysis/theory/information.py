"""What one label is worth on a channel whose noise ignores the margin. All in bits."""

import math
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtri

from analysis.stats.series import Statistic
from analysis.store.curve_info import Facts


def _likelihoods(facts: Facts) -> np.ndarray:
    """P(label 0, 1 or erased | clean 0 or 1)."""
    p0, p1, kept = facts.p0 or 0.0, facts.p1 or 0.0, 1 - facts.erasure
    return np.array(
        [[kept * (1 - p0), kept * p0, 1 - kept], [kept * p1, kept * (1 - p1), 1 - kept]]
    )


def cutoff_rate(facts: Facts) -> float:
    """R₀ = −log₂ρ, with ρ = (1 + Σ√(P(y|0)·P(y|1)))/2."""
    return -math.log2((1 + np.sqrt(_likelihoods(facts).prod(axis=0)).sum()) / 2)


def halving_information(facts: Facts) -> tuple[float, float]:
    """The mean and the variance (the dispersion) of what a query at the median teaches."""
    joint = _likelihoods(facts) / 2
    possible = joint > 0
    chance = joint[possible]
    density = np.log2(2 * chance / np.broadcast_to(joint.sum(axis=0), joint.shape)[possible])
    mean = float((chance * density).sum())
    return mean, float((chance * (density - mean) ** 2).sum())


@cache
def worst_stage(statistic: Statistic, stages: int) -> float:
    """The mean (for the typical value) or a quantile of the largest of some standard normals."""
    if statistic.kind == "quantile":
        return float(ndtri(float(statistic.level) ** (1 / stages)))
    z, step = np.linspace(-10, 10, 2001, retstep=True)
    density = stages * np.exp((stages - 1) * log_ndtr(z) - z * z / 2) / math.sqrt(2 * math.pi)
    return float((z * density).sum() * step)
