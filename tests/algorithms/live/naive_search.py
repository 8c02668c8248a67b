"""The posterior of a live search on integers, by Bayes' rule on every threshold and rate."""

import numpy as np
from scipy import stats


def joint(history, weights, p0, p1):
    """P(threshold = t, rates = k) for t = 0 … N, where N says that no position is past it."""
    thresholds = np.arange(len(weights))[:, None]
    mass = np.outer(weights, np.ones(len(p0)))
    for x, label in history:
        ones = np.where(x >= thresholds, 1 - p1, p0)
        mass = mass * (ones if label else 1 - ones)
    return mass / mass.sum()


def information(mass, x, p0, p1):
    """I(threshold; the label at x), in nats."""
    ones = (mass * np.where(x >= np.arange(len(mass))[:, None], 1 - p1, p0)).sum(axis=1)
    marginal = mass.sum(axis=1)
    possible = marginal > 0
    within = stats.bernoulli.entropy(np.minimum(ones[possible] / marginal[possible], 1))
    return stats.bernoulli.entropy(ones.sum()) - marginal[possible] @ within
