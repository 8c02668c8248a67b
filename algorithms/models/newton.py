"""Fit a logistic regression of any width and any number of classes.

It minimises −Σ log P(label | x) + Σ ridge_j·w_j²/2 by Newton's method. Conjugate gradients find
each step, so the Hessian is never formed, and a step costs a few products with the points.

The weights lie in the span of the points. While those are much fewer than the features, the fit
works on their coordinates in that span: the rows of L, where L·Lᵀ = X·Xᵀ. A new point adds a row
to L, and changes none.

Arrays have a row for each class. Two classes have one row: the log odds of the second.
"""

import math

import numpy as np

from algorithms.models.kernel import inner, kernel, leaf
from algorithms.models.matrices import add, add_scaled, invert, largest, total, transposed
from algorithms.steps import Table

# Both are sizes of the largest change in a logit. A step under the first always lowers the loss.
# After one under the second, the logits are right to about 1e-7.
_SAFE, _CONVERGED = 0.5, 5e-5
_MOST_STEPS, _MOST_PRODUCTS = 200, 500
_JITTER = 1e-11
"""This share is added to the diagonal of X·Xᵀ, so that L exists when points repeat."""
# These set the speed only.
_LOOSEST, _TIGHTEST = 0.3, 0.003  # the share of the gradient that a Newton step may leave
_INVERTED = 32  # with up to so many features, the whole preconditioner is worth its cost
_STALE = 2.0  # it is made again when the logits have moved so far


@kernel
def fit(
    points: Table,
    labels: np.ndarray,
    ridge: Table,
    factor: Table,
    known: int,
    weights: Table,
    in_span: Table,
) -> tuple[Table, Table]:
    """Go from `weights` and `in_span` to their values at the minimum.

    Each point begins with the intercept's feature, and `labels` count from 0. `factor` has L's
    first `known` rows, and gets the others. If it has no room for them, the span is not used.
    """
    count = len(points)
    if count <= len(factor):
        for i in range(known, count):
            _extend(factor, points, i)
        coordinates, start = np.zeros((count, count + 1)), np.zeros((len(weights), count + 1))
        for i in range(count):
            coordinates[i, 0] = points[i, 0]
            for j in range(i + 1):
                coordinates[i, j + 1] = factor[i, j]
        for k in range(len(start)):
            for j in range(in_span.shape[1]):
                start[k, j] = in_span[k, j]
        in_span = minimise(coordinates, labels, ridge[: count + 1], start)
        return _out_of_span(in_span, factor, points), in_span
    return minimise(points, labels, ridge, weights), in_span


@leaf
def _extend(factor: Table, points: Table, i: int) -> None:
    """Write row i of L."""
    for j in range(i + 1):
        product = explained = 0.0
        for k in range(1, points.shape[1]):
            product += points[i, np.uint64(k)] * points[j, np.uint64(k)]
        for k in range(j):
            explained += factor[i, k] * factor[j, k]
        if j < i:
            factor[i, j] = (product - explained) / factor[j, j]
        else:
            factor[i, i] = math.sqrt(max(product - explained, 0.0) + _JITTER * product + 1e-300)


@inner
def _out_of_span(in_span: Table, factor: Table, points: Table) -> Table:
    """The weights v·L⁻¹·X that have the coordinates v."""
    shares = np.empty((len(in_span), len(points)))
    for k in range(len(in_span)):
        rest = in_span[k, 1:].copy()
        for i in range(len(points) - 1, -1, -1):
            shares[k, i] = share = rest[i] / factor[i, i]
            for j in range(i):
                rest[j] -= share * factor[i, j]
    weights = shares @ points
    for k in range(len(in_span)):
        weights[k, 0] = in_span[k, 0]
    return weights


@inner
def minimise(points: Table, labels: np.ndarray, ridge: Table, start: Table) -> Table:
    """The weights at the minimum."""
    weights, columns = start.copy(), transposed(points)
    logits = weights @ columns
    chances, descent = _descent(points, labels, ridge, weights, logits)
    inverse, drift, reach = _preconditioner(points, ridge, chances), 0.0, 1.0
    for _ in range(_MOST_STEPS):
        if drift > _STALE:
            inverse, drift = _preconditioner(points, ridge, chances), 0.0
        slack = min(max(reach, _TIGHTEST), _LOOSEST)
        move, shift = _solve(points, columns, ridge, chances, inverse, descent, slack)
        add(weights, move, 1.0)
        reach = max(largest(shift), math.sqrt(abs(total(move, descent))))
        if not reach > _CONVERGED:
            break
        add(logits, shift, 1.0)
        chances, descent = _descent(points, labels, ridge, weights, logits)
        share = 1.0
        while share * reach > _SAFE and total(descent, move) < 0.0:  # it went too far
            share *= 0.5
            add(weights, move, -share)
            add(logits, shift, -share)
            chances, descent = _descent(points, labels, ridge, weights, logits)
        drift += share * reach
    return weights


@inner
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
        mass = math.exp(-top) if rows == 1 else 0.0
        for k in range(rows):
            chances[k, i] = math.exp(logits[k, i] - top)
            mass += chances[k, i]
        for k in range(rows):
            chances[k, i] /= mass
            residuals[k, i] = (labels[i] == k + (rows == 1)) - chances[k, i]
    descent = residuals @ points
    add_scaled(descent, weights, ridge, -1.0)
    return chances, descent


@inner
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
    size = total(rest, direction)
    enough = slack * slack * size
    for _ in range(_MOST_PRODUCTS):
        change = direction @ columns
        image = _curved(chances, change) @ points
        add_scaled(image, direction, ridge, 1.0)
        curvature = total(direction, image)
        if not curvature > 0.0:
            break
        add(move, direction, size / curvature)
        add(shift, change, size / curvature)
        add(rest, image, -size / curvature)
        following = _precondition(inverse, rest)
        before, size = size, total(rest, following)
        if size <= enough:
            break
        add(following, direction, size / before)
        direction = following
    return move, shift


@inner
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


@inner
def _preconditioner(points: Table, ridge: Table, chances: Table) -> Table:
    """For each class, the inverse of its own block of the Hessian.

    For wide points it is only the inverse of the blocks' mean diagonal, as [0; 0; feature].
    """
    (count, width), rows = points.shape, len(chances)
    variances = np.empty((rows, count))
    for i in range(variances.size):  # an intercept has no ridge to keep its block above 0
        variances.flat[i] = chances.flat[i] * (1.0 - chances.flat[i]) + 1e-12
    if width > _INVERTED:
        inverse = np.zeros((1, 1, width))
        for i in range(count):
            mean = 0.0
            for k in range(rows):
                mean += variances[k, i] / rows
            for j in range(width):
                inverse[0, 0, j] += mean * points[i, j] * points[i, j]
        for j in range(width):
            inverse[0, 0, j] = 1.0 / (inverse[0, 0, j] + ridge[j])
        return inverse
    inverse, weighted = np.empty((rows, width, width)), np.empty((width, count))
    for k in range(rows):
        for j in range(width):
            for i in range(count):
                weighted[j, i] = variances[k, i] * points[i, j]
        block = weighted @ points
        for j in range(width):
            block[j, j] = block[j, j] * (1.0 + 1e-10) + ridge[j]
        invert(block, inverse[k])
    return inverse


@inner
def _precondition(inverse: Table, gradient: Table) -> Table:
    """The classes' weights add up to 0 at the minimum, so every direction's do too."""
    (rows, width), result = gradient.shape, np.zeros(gradient.shape)
    if width > _INVERTED:
        add_scaled(result, gradient, inverse[0, 0], 1.0)
        return result
    for k in range(rows):
        for j in range(width):
            for i in range(width):
                result[k, j] += inverse[k, j, i] * gradient[k, i]
    for j in range(width if rows > 1 else 0):
        mean = 0.0
        for k in range(rows):
            mean += result[k, j] / rows
        for k in range(rows):
            result[k, j] -= mean
    return result
