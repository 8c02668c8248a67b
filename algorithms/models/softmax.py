"""Fit a logistic regression of any width and any number of classes.

It minimises −Σ log P(label | x) + Σ ridge_j·w_j²/2 by Newton's method. Conjugate gradients find
each step, so the Hessian is never formed, and a step costs a few products with the points.

Arrays have a row for each class. Two classes have one row: the log odds of the second.
"""

import math
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
import scipy.linalg  # noqa: F401 (numba's products call its BLAS, which `threads.one` must find)
from numba.extending import register_jitable

from algorithms.simulation import compiler
from algorithms.steps import Table

# Both are sizes of the largest change in a logit. A step under the first always lowers the loss.
_SAFE, _CONVERGED = 0.5, 1e-5
_MOST_STEPS, _MOST_PRODUCTS = 200, 500
# These set the speed only.
_LOOSEST, _TIGHTEST = 0.3, 0.01  # the share of the gradient that a Newton step may leave
_INVERTED = 24  # with up to so many features a class, the whole preconditioner is worth its cost
_STALE = 2.0  # it is made again when the logits have moved so far

_helper = register_jitable(fastmath={"reassoc", "contract"}, error_model="numpy")


def fit(points: Table, labels: np.ndarray, ridge: Table, start: Table) -> Table:
    """The weights at the minimum. `labels` count from 0, and the search begins at `start`."""
    arguments = (points, labels, ridge, start)
    kernel = compiler.compiled(_entry, (sys.modules[__name__],), (), arguments, allocates=True)
    return np.asarray(kernel(*arguments))


def _entry(module: ModuleType) -> Callable[..., Any]:
    return lambda points, labels, ridge, start: newton(points, labels, ridge, start)


@_helper
def newton(points: Table, labels: np.ndarray, ridge: Table, start: Table) -> Table:
    """`fit`, as it runs compiled or as Python."""
    weights, columns = start.copy(), np.ascontiguousarray(points.T)
    logits = weights @ columns
    chances, descent = _descent(points, labels, ridge, weights, logits)
    inverse, drift, reach = _preconditioner(points, ridge, chances), 0.0, 1.0
    for _ in range(_MOST_STEPS):
        if drift > _STALE:
            inverse, drift = _preconditioner(points, ridge, chances), 0.0
        slack = min(max(reach, _TIGHTEST), _LOOSEST)
        move, shift = _solve(points, columns, ridge, chances, inverse, descent, slack)
        _add(weights, move, 1.0)
        reach = max(_largest(shift), math.sqrt(abs(_inner(move, descent))))
        if not reach > _CONVERGED:
            break
        _add(logits, shift, 1.0)
        chances, descent = _descent(points, labels, ridge, weights, logits)
        share = 1.0
        while share * reach > _SAFE and _inner(descent, move) < 0.0:  # it went too far
            share *= 0.5
            _add(weights, move, -share)
            _add(logits, shift, -share)
            chances, descent = _descent(points, labels, ridge, weights, logits)
        drift += share * reach
    return weights


@_helper
def _descent(
    points: Table, labels: np.ndarray, ridge: Table, weights: Table, logits: Table
) -> tuple[Table, Table]:
    """The predicted chances, and minus the gradient."""
    rows, count = logits.shape
    chances, residuals = np.empty((rows, count)), np.empty((rows, count))
    for i in range(count):
        top = 0.0 if rows == 1 else logits[0, i]
        for k in range(rows):
            top = max(top, logits[k, i])
        total = math.exp(-top) if rows == 1 else 0.0
        for k in range(rows):
            chances[k, i] = math.exp(logits[k, i] - top)
            total += chances[k, i]
        for k in range(rows):
            chances[k, i] /= total
            residuals[k, i] = (labels[i] == k + (rows == 1)) - chances[k, i]
    descent = residuals @ points
    _add_scaled(descent, weights, ridge, -1.0)
    return chances, descent


@_helper
def _solve(
    points: Table,
    columns: Table,
    ridge: Table,
    chances: Table,
    inverse: Table,
    descent: Table,
    slack: float,
) -> tuple[Table, Table]:
    """The Newton step, by preconditioned conjugate gradients, and what it adds to the logits."""
    move, shift, rest = np.zeros(descent.shape), np.zeros(chances.shape), descent.copy()
    direction = _precondition(inverse, rest)
    size = _inner(rest, direction)
    enough = slack * slack * size
    for _ in range(_MOST_PRODUCTS):
        change = direction @ columns
        image = _curved(chances, change) @ points
        _add_scaled(image, direction, ridge, 1.0)
        curvature = _inner(direction, image)
        if not curvature > 0.0:
            break
        _add(move, direction, size / curvature)
        _add(shift, change, size / curvature)
        _add(rest, image, -size / curvature)
        following = _precondition(inverse, rest)
        before, size = size, _inner(rest, following)
        if size <= enough:
            break
        _add(following, direction, size / before)
        direction = following
    return move, shift


@_helper
def _curved(chances: Table, change: Table) -> Table:
    """How the chances move with a small `change` of the logits."""
    rows, count = chances.shape
    mean, result = np.zeros(count), np.empty((rows, count))
    for k in range(rows):
        for i in range(count):
            mean[i] += chances[k, i] * change[k, i]
    for k in range(rows):
        for i in range(count):
            result[k, i] = chances[k, i] * (change[k, i] - mean[i])
    return result


@_helper
def _preconditioner(points: Table, ridge: Table, chances: Table) -> Table:
    """The inverse of the Hessian as it would be if all classes had their mean curvature.

    For wide points it is only the inverse of that Hessian's diagonal, as one row.
    """
    (count, width), rows = points.shape, len(chances)
    variances = np.full(count, 1e-12)  # an intercept has no ridge to keep the Hessian above 0
    for k in range(rows):
        for i in range(count):
            variances[i] += chances[k, i] * (1.0 - chances[k, i]) / max(rows - 1, 1)
    if width > _INVERTED * rows:
        diagonal = ridge.copy().reshape(1, width)
        for i in range(count):
            for j in range(width):
                diagonal[0, j] += variances[i] * points[i, j] * points[i, j]
        return 1.0 / diagonal
    weighted = np.empty((count, width))
    for i in range(count):
        for j in range(width):
            weighted[i, j] = variances[i] * points[i, j]
    hessian = weighted.T @ points
    for j in range(width):
        hessian[j, j] = hessian[j, j] * (1.0 + 1e-10) + ridge[j]
    _invert(hessian)
    return hessian


@_helper
def _invert(matrix: Table) -> None:
    """Gauss and Jordan's elimination, in place. A positive definite matrix needs no pivoting."""
    for j in range(len(matrix)):
        pivot, scale = matrix[j].copy(), 1.0 / matrix[j, j]
        pivot[j] = 1.0
        for i in range(len(matrix)):
            factor, matrix[i, j] = matrix[i, j] * scale, 0.0
            for k in range(len(matrix)):
                matrix[i, k] -= factor * pivot[k]
        for k in range(len(matrix)):
            matrix[j, k] = scale * pivot[k]


@_helper
def _precondition(inverse: Table, gradient: Table) -> Table:
    if len(inverse) > 1:
        return gradient @ inverse
    result = np.zeros(gradient.shape)
    _add_scaled(result, gradient, inverse[0], 1.0)
    return result


@_helper
def _add(target: Table, source: Table, factor: float) -> None:
    for k in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[k, j] += factor * source[k, j]


@_helper
def _add_scaled(target: Table, source: Table, scales: Table, factor: float) -> None:
    """Add `source` with each column multiplied by its entry of `scales`."""
    for k in range(target.shape[0]):
        for j in range(target.shape[1]):
            target[k, j] += factor * scales[j] * source[k, j]


@_helper
def _inner(first: Table, second: Table) -> float:
    total = 0.0
    for k in range(first.shape[0]):
        for j in range(first.shape[1]):
            total += first[k, j] * second[k, j]
    return total


@_helper
def _largest(values: Table) -> float:
    largest = 0.0
    for value in values.flat:
        largest = max(largest, abs(value))
    return largest
