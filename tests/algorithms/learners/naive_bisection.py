"""Textbook bisections, from the papers' equations. They share no code with the kernels."""

import math
from fractions import Fraction
from itertools import pairwise

import mpmath
import numpy as np


class Density:
    """A piecewise-constant density in whatever precision mpmath is set to."""

    def __init__(self, lo, hi):
        self.edges = [mpmath.mpf(lo), mpmath.mpf(hi)]
        self.heights = [mpmath.mpf(1)]

    def masses(self, power=1):
        return [h**power * (b - a) for h, (a, b) in zip(self.heights, pairwise(self.edges))]

    def quantile(self, level, power=1):
        """The quantile of the density raised to `power`."""
        masses = self.masses(power)
        wanted = level * sum(masses)
        for mass, (a, b) in zip(masses, pairwise(self.edges)):
            if wanted <= mass and mass > 0:
                return a + (b - a) * wanted / mass
            wanted -= mass
        raise AssertionError("no quantile")

    def update(self, x, label, p0, p1):
        if label < 0:
            return
        if x not in self.edges:
            index = sum(edge < x for edge in self.edges)
            self.edges.insert(index, x)
            self.heights.insert(index, self.heights[index - 1])
        p0, p1 = mpmath.mpf(p0), mpmath.mpf(p1)
        below, above = (1 - p1, p0) if label else (p1, 1 - p0)
        for i, top in enumerate(self.edges[1:]):
            self.heights[i] *= below if top <= x else above

    def regret(self, p0, p1):
        """∫ KL(truth ‖ mixture) dx in bits, for a truth at 0."""
        p0, p1 = mpmath.mpf(p0), mpmath.mpf(p1)
        masses = self.masses()
        whole, before, total = sum(masses), 0, 0

        def cross_entropy(weight, first, last):  # the mean of −weight·ln q, q linear
            if weight == 0:
                return 0
            if abs(first - last) < mpmath.mpf(10) ** (-mpmath.mp.dps // 2):
                return -weight * mpmath.log((first + last) / 2)
            area = [q * mpmath.log(q) - q if q > 0 else 0 for q in (first, last)]
            return -weight * (area[1] - area[0]) / (last - first)

        for mass, (a, b) in zip(masses, pairwise(self.edges)):
            for left, right in pairwise([a, 0, b] if a < 0 < b else [a, b]):
                cdf = [(before + mass * (x - a) / (b - a)) / whole for x in (left, right)]
                ones = [p0 + (1 - p0 - p1) * f for f in cdf]
                p = p0 if right <= 0 else 1 - p1
                kl = cross_entropy(p, *ones) + cross_entropy(1 - p, *(1 - q for q in ones))
                kl -= cross_entropy(p, p, p) + cross_entropy(1 - p, 1 - p, 1 - p)
                total += (right - left) * kl
            before += mass
        return total / mpmath.log(2)


def bz_in_integers(bins, n, p, ratio, random):
    """Whether BZ's error exceeds one bin. Likely bins gain the integer factor `ratio`."""
    truth = Fraction(2 * random.randrange(bins * 2**40) + 1, 2**41)  # in bins
    edges, heights = [0, bins], [1]

    def median():
        masses = [h * (b - a) for h, (a, b) in zip(heights, pairwise(edges))]
        twice_wanted = sum(masses)
        for mass, height, edge in zip(masses, heights, edges):
            if twice_wanted < 2 * mass:
                return edge + Fraction(twice_wanted, 2 * height)
            twice_wanted -= 2 * mass

    for _ in range(n):
        middle = median()
        x = math.floor(middle) + (random.random() < middle % 1)
        label = (x > truth) != (random.random() < p)
        if x not in edges:
            index = sum(edge < x for edge in edges)
            edges.insert(index, x)
            heights.insert(index, heights[index - 1])
        for i, top in enumerate(edges[1:]):
            heights[i] *= ratio if (top <= x) == label else 1
    return abs(median() - truth) > 1


class Bins:
    """Castro and Nowak's array of bin masses, between the given edges."""

    def __init__(self, edges, alpha):
        self.edges, self.alpha = np.asarray(edges), alpha
        self.masses = np.diff(edges) / (edges[-1] - edges[0])

    def update(self, x, label):
        if label >= 0:
            below = (self.edges[1:] + self.edges[:-1]) / 2 < x
            self.masses *= np.where(below == bool(label), 0.5 + self.alpha, 0.5 - self.alpha)
            self.masses /= self.masses.sum()

    def median(self):
        return np.interp(0.5, np.r_[0, np.cumsum(self.masses)], self.edges)

    def bz_law(self):
        """The probability of each grid point as the next query."""
        sums = np.r_[0, np.cumsum(self.masses)]
        k = np.searchsorted(sums, 0.5, side="right")
        law = np.zeros(len(sums))
        law[k] = (0.5 - sums[k - 1]) / self.masses[k - 1]
        law[k - 1] = 1 - law[k]
        return law

    def sampling_law(self, shifts):
        count = len(self.masses)
        law = np.zeros(count + 1)
        for shift in shifts:
            points = np.clip(np.arange(1, count + 1) + shift, 0, count)
            np.add.at(law, points, self.masses / len(shifts))
        return law
