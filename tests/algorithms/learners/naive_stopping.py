"""Bisection that stops by itself, from scratch at every label: segments and counts of errors."""

import numpy as np


class NaiveSearch:
    """`flips` are the pairs (p0, p1) that it considers. It bisects at the quantile `level`."""

    def __init__(self, lo, hi, flips, level=0.5):
        self.lo, self.hi, self.level, self.told = lo, hi, level, []
        self.p0, self.p1 = np.array(flips).T

    def cdf(self):
        edges = np.unique([self.lo, self.hi, *(x for x, _ in self.told)])
        logs = np.log(np.diff(edges))[:, None] + np.zeros(len(self.p0))
        for x, label in self.told:
            ones = np.where(edges[1:, None] <= x, 1 - self.p1, self.p0)
            logs += np.log(ones if label else 1 - ones)
        mass = np.exp(logs - logs.max()).sum(axis=1)
        return edges, np.cumsum([0, *mass]) / mass.sum()

    def quantile(self, level):
        edges, below = self.cdf()
        return np.interp(level, below, edges)

    def outside(self, low, high):
        below = np.interp([low, high], *self.cdf())
        return below[0], 1 - below[1]

    def queries(self, tolerance):
        """The next query, or two if the tails are equal."""
        median = self.quantile(0.5)
        below, above = self.outside(median - tolerance / 2, median + tolerance / 2)
        if below + above >= 0.5:
            return [self.quantile(self.level)]
        sides = [(median - tolerance / 4, below), (median + tolerance / 4, above)]
        return [x for x, tail in sides if tail > max(below, above) - 1e-12]

    def stops(self, tolerance, delta):
        median = self.quantile(0.5)
        return sum(self.outside(median - tolerance / 2, median + tolerance / 2)) <= delta
