"""Exact 95% intervals from the binomial distribution: for a share, and for a quantile's ranks."""

import numpy as np
from scipy.special import bdtr, betaincinv


def clopper_pearson(events: np.ndarray, trials: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interval of the chance of an event that was seen so often."""
    low = np.where(events > 0, betaincinv(events, trials - events + 1, 0.025), 0.0)
    high = np.where(events < trials, betaincinv(events + 1, trials - events, 0.975), 1.0)
    return low, high


def quantile_ranks(trials: np.ndarray, level: float) -> np.ndarray:
    """For each count of trials, four ranks from 0: of the interval's low end, of the two values
    between which the quantile lies, and of the high end.

    The interval holds for any distribution. With too few trials an end lies outside the sample.
    """
    counts, each = np.unique(trials, return_inverse=True)
    place = level * (counts - 1)
    low, high = (binomial_quantile(end, counts, level) for end in (0.025, 0.975))
    ranks = np.stack([low - 1, np.floor(place), np.ceil(place), high], axis=1)
    return ranks.astype(np.int64)[each]


def binomial_quantile(probability: float, trials: np.ndarray, chance: float) -> np.ndarray:
    """The least k with P(Binomial(trials, chance) ≤ k) ≥ probability, for a 95% interval's end."""
    # It lies within 2 of the normal approximation's. scipy.stats would take a second to import.
    deviate = 1.96 if probability > 0.5 else -1.96
    guess = np.rint(trials * chance + deviate * np.sqrt(trials * chance * (1 - chance)))
    start = np.maximum(guess - 3, 0)
    tried = np.minimum(start[:, None] + np.arange(7), trials[:, None])
    return start + (bdtr(tried, trials[:, None], chance) < probability).sum(axis=-1)
