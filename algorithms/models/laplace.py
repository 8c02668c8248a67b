"""The Laplace posterior of a logistic regression of two classes: N(w, S), with S = Hessian⁻¹."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit

from algorithms.models.classifiers import Linear
from algorithms.steps import Table


def variances(model: Linear, points: Table) -> Table:
    """q(1 − q) of each point, where q is its predicted chance of label 1."""
    rarer = expit(-abs(model.decision_function(points)))
    return rarer * (1 - rarer)


def times_covariance(
    model: Linear, labelled: Table, ridge: float, intercept: bool, vectors: Table
) -> Table:
    """`vectors`·S. Each row has d entries for the weights, and a last one for the intercept.

    Centring the points on their weighted mean makes the intercept independent of the weights.
    With fewer labels than features, Woodbury's identity leaves only a matrix of the labels' size.
    """
    weights = variances(model, labelled)
    total = weights.sum() + 1e-300
    centre = intercept * (weights @ labelled) / total
    rows = (labelled - centre) * np.sqrt(weights)[:, None]
    centred = vectors[:, :-1] - vectors[:, -1:] * centre
    if len(rows) < rows.shape[1]:
        images = (centred - _divided(centred @ rows.T, rows @ rows.T, ridge) @ rows) / ridge
    else:
        images = _divided(centred, rows.T @ rows, ridge)
    return np.column_stack([images, intercept * vectors[:, -1] / total - images @ centre])


def _divided(vectors: Table, gram: Table, ridge: float) -> Table:
    """`vectors`·(gram + ridge·I)⁻¹."""
    np.fill_diagonal(gram, gram.diagonal() * (1 + 1e-13) + ridge)  # it must outweigh the rounding
    return cho_solve(cho_factor(gram, check_finite=False), vectors.T, check_finite=False).T
