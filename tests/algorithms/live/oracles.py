"""Simulated oracles for the live searches. docs/live.md takes its coverage table from here."""

import random

import numpy as np

from algorithms import ThresholdSearch


def flipped(rng, clean, p0, p1):
    return rng.random() < (1 - p1 if clean else p0)


def threshold_oracle(truth, p0, p1, seed=0, integer=False):
    rng = random.Random(seed)
    return lambda x: flipped(rng, x >= truth if integer else x > truth, p0, p1)


def halfspace_oracle(normal, p, seed=0):
    rng = random.Random(seed)
    return lambda x: flipped(rng, np.dot(x, normal) > 0, p, p)


def drive(search, oracle, labels=None):
    """Until the search is done, or for exactly this many labels."""
    while not search.done if labels is None else search.labels < labels:
        x = search.ask()
        search.tell(x, oracle(x))
    return search


def coverage(real, *, labels=None, searches=2000, **settings):
    """The share of intervals that hold a uniform truth, and the mean number of labels."""
    rng = random.Random(0)
    integer = settings.get("integer", False)
    hits = spent = 0
    for seed in range(1, searches + 1):
        truth = rng.randrange(1000) if integer else rng.random()
        search = ThresholdSearch(0, 999 if integer else 1, **settings)
        low, high = drive(search, threshold_oracle(truth, *real, seed, integer), labels).interval
        hits += low <= truth <= high
        spent += search.labels
    return hits / searches, spent / searches


if __name__ == "__main__":
    for assumed in (0.0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3):
        reals = coverage((0.1, 0.1), p=assumed, tolerance=1e-3)
        integers = coverage((0.1, 0.1), p=assumed, integer=True)
        print(f"| {assumed} |" + " {:.1%} | {:.0f} | {:.1%} | {:.0f} |".format(*reals, *integers))
