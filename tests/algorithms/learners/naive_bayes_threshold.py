"""A threshold's posterior and the criteria on it, by brute force from their definitions."""

import numpy as np
from scipy.special import entr


def tsybakov(kappa, mu, epsilon0=np.inf):
    def eta(margin):
        height = np.minimum(mu * np.minimum(np.abs(margin), epsilon0) ** (kappa - 1), 0.5)
        return 0.5 + np.sign(margin) * height

    return eta


def flips(p0, p1):
    return lambda margin: np.where(margin > 0, 1 - p1, p0)


def masses(eta, edges, queries, labels):
    """The posterior probability between neighbouring edges, by the likelihood at the middle."""
    middles = (edges[:-1] + edges[1:]) / 2
    with np.errstate(divide="ignore"):
        logs = np.log(np.diff(edges))
        for x, label in zip(queries, labels):
            if label >= 0:
                logs += np.log(eta(x - middles) if label else 1 - eta(x - middles))
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def quantile(edges, weights, level):
    return np.interp(level, np.concatenate([[0], np.cumsum(weights)]), edges)


def fine_posterior(eta, lo, hi, queries, labels, cells=1000):
    """Even grids, each over where the one before has nearly all its mass, laid over each other."""
    edges = np.linspace(lo, hi, cells // 2 + 1)
    for tail in (1e-9, 1e-3):
        weights = masses(eta, edges, queries, labels)
        first, last = np.searchsorted(np.cumsum(weights), [tail, 1 - tail])
        left, right = edges[max(first - 1, 0)], edges[min(last + 2, len(edges) - 1)]
        outside = edges[(edges < left) | (edges > right)]
        edges = np.union1d(outside, np.linspace(left, right, cells // 2 + 1))
    return edges, masses(eta, edges, queries, labels)


def information(both, first, second):
    """H(Y) + H(Y′) − H(Y, Y′), from P(Y = Y′ = 1), P(Y = 1) and P(Y′ = 1)."""
    joint = (both, first - both, second - both, 1 - first - second + both)
    singles = (first, 1 - first, second, 1 - second)
    return sum(entr(np.maximum(p, 0)) for p in singles) - sum(entr(np.maximum(p, 0)) for p in joint)


def curve_gains(eta, edges, weights, lo, hi, candidates):
    """∫ I(Y_x; Y_x′) dx′ for each candidate x."""
    atoms = (edges[:-1] + edges[1:]) / 2
    cuts = np.union1d(np.linspace(lo, hi, 300), edges[::10])
    asked = eta(candidates[:, None] - atoms)
    tested = eta((cuts[:-1] + cuts[1:])[:, None] / 2 - atoms)
    both = (asked * weights) @ tested.T
    return information(both, (asked @ weights)[:, None], tested @ weights) @ np.diff(cuts)


def flip_gains(p0, p1, edges, weights, levels):
    """The same for queries at the posterior's quantiles, on a flip channel.

    Summed as KL divergences in long doubles, since light tails of great length count.
    """
    weights = weights.astype(np.longdouble)
    pieces = max(2000 // len(weights), 8)
    share = (np.arange(pieces) + 0.5) / pieces
    below = np.concatenate([[0], np.cumsum(weights)[:-1]])[:, None] + weights[:, None] * share
    above = np.concatenate([np.cumsum(weights[::-1])[::-1][1:], [0]])[:, None]
    above = above + weights[:, None] * (1 - share)
    below, above = below.ravel(), above.ravel()
    lengths = np.repeat(np.diff(edges) / pieces, pieces)
    levels = np.asarray(levels, dtype=np.longdouble)[:, None]
    shift = (1 - p0 - p1) ** 2 * np.minimum(levels * above, (1 - levels) * below)
    total = 0
    for if_below, if_above, sign in ((1 - p1, p0, 1), (p1, 1 - p0, -1)):
        asked = levels * if_below + (1 - levels) * if_above
        for one_below, one_above, other_sign in ((1 - p1, p0, 1), (p1, 1 - p0, -1)):
            product = asked * (below * one_below + above * one_above)
            with np.errstate(all="ignore"):
                ratio = np.where(product > 0, sign * other_sign * shift / product, 0)
                exact = np.where(ratio > -1, (1 + ratio) * np.log1p(ratio) - ratio, 1)
            total = total + product * np.where(np.abs(ratio) < 1e-7, ratio**2 / 2, exact)
    return (total @ lengths).astype(float)


def flip_gap(p0, p1, lo, hi, queries, labels, query):
    """The share of the best gain that `query` misses."""
    edges = np.union1d([lo, hi], queries)
    weights = masses(flips(p0, p1), edges, queries, labels)
    level = np.interp(query, edges, np.concatenate([[0], np.cumsum(weights)]))
    logits = np.concatenate([np.linspace(-4, 4, 81), np.linspace(-30, 30, 61)])
    gains = flip_gains(p0, p1, edges, weights, [level, *(1 / (1 + np.exp(logits)))])
    return 1 - gains[0] / gains.max()


def curve_gap(eta, lo, hi, queries, labels, query):
    edges, weights = fine_posterior(eta, lo, hi, queries, labels)
    candidates = np.union1d(np.linspace(lo, hi, 400), edges[::10])
    best = curve_gains(eta, edges, weights, lo, hi, candidates).argmax()
    around = np.linspace(
        candidates[max(best - 1, 0)], candidates[min(best + 1, len(candidates) - 1)]
    )
    gains = curve_gains(eta, edges, weights, lo, hi, np.array([query, candidates[best], *around]))
    return 1 - gains[0] / gains.max()
