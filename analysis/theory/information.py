"""What one label is worth on channels whose noise ignores the margin, in bits.

Each result is a column, with a row for each series of a stack.
"""

import math
from functools import cache

import numpy as np
from scipy.special import log_ndtr, ndtri

from analysis.stats.series import Stack, Statistic


def _likelihoods(stack: Stack) -> np.ndarray:
    """If the clean label is 0, and if it is 1: the chances of the labels 0, 1 and erased."""
    p0, p1, kept = (
        np.nan_to_num(stack.p0),
        np.nan_to_num(stack.p1),
        1 - stack.erasure,
    )
    if stack.first.info.facts.worst_case:  # the noisiest member of the class
        p0 = p1 = 0.5 - stack.mu
    return np.array(
        [[kept * (1 - p0), kept * p0, 1 - kept], [kept * p1, kept * (1 - p1), 1 - kept]]
    )


def capacity(stack: Stack) -> np.ndarray:
    """That of a class is its noisiest member's, which is symmetric."""
    searched = stack.first.info.facts.worst_case
    return halving_information(stack)[0] if searched else stack.capacity


def cutoff_rate(stack: Stack) -> np.ndarray:
    """R₀ = −log₂ρ, with ρ = (1 + Σ√(P(y|0)·P(y|1)))/2."""
    return -np.log2((1 + np.sqrt(_likelihoods(stack).prod(axis=0)).sum(axis=0)) / 2)


def halving_information(stack: Stack) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance (the dispersion) of what a query at the median teaches."""
    chances = _likelihoods(stack) / 2
    with np.errstate(divide="ignore", invalid="ignore"):
        bits = np.where(chances > 0, np.log2(2 * chances / chances.sum(axis=0)), 0.0)
    mean = (chances * bits).sum(axis=(0, 1))
    return mean, (chances * (bits - mean) ** 2).sum(axis=(0, 1))


@cache
def worst_stage(statistic: Statistic, stages: int) -> float:
    """The mean (for the typical value) or a quantile of the largest of some standard normals."""
    if statistic.kind == "quantile":
        return float(ndtri(float(statistic.level) ** (1 / stages)))
    z, step = np.linspace(-10, 10, 2001, retstep=True)
    density = stages * np.exp((stages - 1) * log_ndtr(z) - z * z / 2) / math.sqrt(2 * math.pi)
    return float((z * density).sum() * step)
