"""Fit a logistic regression with a ridge, by Newton's method with a line search.

It minimises Σ log(1 + exp(∓w·x)) + Σ ridge_j·w_j²/2. The curvature of a point's loss changes by
at most a factor e^δ when its margin moves by δ. Two shortcuts follow. A Newton step that moves
no margin by more than 1 lowers the loss, so the loss is never computed. And the Hessian is
computed again only when the margins have moved.
"""

import math
from typing import NamedTuple

import numpy as np

from algorithms import vectors
from algorithms.learners.pool.kernels import cholesky, lanes, tiles
from algorithms.learners.pool.kernels.lanes import WIDTH, Lanes
from algorithms.steps import Table, routine, step

# All three are sizes of the largest change in a margin.
_SAFE, _STALE, _CONVERGED = 1.0, 0.02, 1e-6
_MOST_STEPS = 200
_CERTAIN = 40.0  # past this margin, the other label has a chance of under 1e-17


class Sample(NamedTuple):
    """The labelled points, and room for a fit."""

    points: Table
    labels: Table
    ridge: Table
    """The penalty on each weight."""
    variances: Table
    """q(1 − q) of each point, where q is its predicted chance of label 1."""
    factor: Table
    """The Cholesky factor of the Hessian."""
    descent: Table
    """Minus the gradient."""
    move: Table
    sums: Table
    scratch: Table


def allocate(labels: int, ridge: Table) -> Sample:
    """Room for so many labels, of points with one feature for each entry of `ridge`."""
    p = len(ridge)
    return Sample(
        points=tiles.allocate(labels, p),
        labels=tiles.allocate(labels),
        ridge=ridge,
        variances=tiles.allocate(labels),
        factor=np.zeros((p, p)),
        descent=np.zeros(p),
        move=np.zeros(p),
        sums=tiles.allocate(p * WIDTH),
        scratch=tiles.gram_scratch(),
    )


@step
def record(sample: Sample, count: int, point: Table, label: int) -> None:
    """Add a labelled point to the `count` that are there."""
    if count % WIDTH == 0:
        for j in range(len(sample.ridge)):
            lanes.store(sample.points, (count // WIDTH, j), lanes.broadcast(0.0))
    tiles.put(sample.points, count, point)
    sample.labels[count // WIDTH, count % WIDTH] = label


@step
def predict(margins: Lanes) -> tuple[Lanes, Lanes]:
    """The chance q of label 1, and q(1 − q).

    exp(−|margin|) is the 256th power of a Padé approximant, right to 1e-12. Unlike the C
    library's exp it runs in vector instructions, and is the same on every machine.
    """
    x = lanes.minimum(abs(margins), lanes.broadcast(_CERTAIN)) * (1 / 256)
    square = x * x
    even = 1680.0 + square * (180.0 + square)
    odd = x * (840.0 + 20.0 * square)
    odds = (even - odd) / (even + odd)
    for _ in range(8):
        odds = odds * odds
    likelier = 1.0 / (1.0 + odds)
    return 0.5 + lanes.copysign(likelier - 0.5, margins), odds * likelier * likelier


@routine
def _differentiate(sample: Sample, count: int, weights: Table) -> None:
    """Set `descent` and `variances`."""
    points, sums = sample.points, sample.sums
    for j in range(len(sums)):
        lanes.store(sums, j, lanes.broadcast(0.0))
    for tile in range(tiles.count(count)):
        chance, variance = predict(tiles.margins(points, tile, weights))
        lanes.store(sample.variances, tile, variance)
        residual = lanes.load(sample.labels, tile) - chance
        for j in range(len(sums)):
            lanes.store(sums, j, lanes.load(sums, j) + residual * lanes.load(points, (tile, j)))
    for j in range(len(sums)):
        sample.descent[j] = lanes.total(lanes.load(sums, j)) - sample.ridge[j] * weights[j]


@routine
def _factorise(sample: Sample, count: int) -> None:
    """Set `factor`, from `variances`."""
    points = sample.points[: tiles.count(count)]
    sample.factor[:] = 0.0
    for first in range(0, len(points), tiles.CHUNK):
        tiles.add_gram(points, sample.variances, first, sample.scratch, sample.factor)
    for j in range(len(sample.ridge)):
        sample.factor[j, j] += sample.ridge[j]
    cholesky.factorise(sample.factor)


@step
def _reach(sample: Sample, count: int) -> float:
    """The most that `move` changes a margin."""
    least = lanes.broadcast(0.0)
    for tile in range(tiles.count(count)):
        least = lanes.minimum(least, 0.0 - abs(tiles.margins(sample.points, tile, sample.move)))
    lanes.store(sample.scratch, 0, least)
    reach = 0.0
    for lane in range(WIDTH):
        reach = max(reach, -sample.scratch[0, lane])
    return reach


@routine
def fit(sample: Sample, count: int, weights: Table) -> None:
    """Move `weights` from where they are to the minimum, for the first `count` labels."""
    move, drift = sample.move, math.inf
    _differentiate(sample, count, weights)
    for _ in range(_MOST_STEPS):
        if drift > _STALE:
            _factorise(sample, count)
            drift = 0.0
        vectors.assign(move, sample.descent, 1.0)
        cholesky.solve(sample.factor, move)
        vectors.add(weights, move, 1.0)
        reach = _reach(sample, count)
        if reach < _CONVERGED:
            return
        _differentiate(sample, count, weights)
        while reach > _SAFE and vectors.dot(sample.descent, move) < 0.0:  # it went too far
            vectors.assign(move, move, 0.5)
            vectors.add(weights, move, -1.0)
            reach *= 0.5
            _differentiate(sample, count, weights)
        drift += reach


@step
def laplace(sample: Sample, count: int, weights: Table) -> None:
    """Set `factor` for the Hessian at `weights`, the inverse of the Laplace covariance."""
    _differentiate(sample, count, weights)
    _factorise(sample, count)
