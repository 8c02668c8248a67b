"""scikit-learn's `LogisticRegression`, fitted to a tight tolerance as the labels come in.

Each fit starts from the last. And the weights lie in the span of the labelled points, so while
those are much fewer than the features, the fit works on their coordinates in that span. These are
the rows of L, where L·Lᵀ = X·Xᵀ. A new label adds a row, and changes none.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dtpsv

from algorithms.models import laplace, softmax
from algorithms.models.classifiers import Linear
from algorithms.models.labelled import Labelled
from algorithms.steps import Table

_JITTER = 1e-11
"""This share is added to the diagonal of X·Xᵀ, so that L exists when points repeat."""


class Solution(NamedTuple):
    """In both arrays the intercept is the first column."""

    classes: np.ndarray
    weights: Table
    in_span: Table


class Span:
    """The coordinates of some points in an orthonormal basis of their span."""

    def __init__(self, room: int, constant: float) -> None:
        self.room, self._count = room, 0
        self._rows = np.zeros((room, room + 1))
        self._rows[:, 0] = constant
        self._packed = np.zeros(room * (room + 1) // 2)  # L again, as BLAS solves with it

    def coordinates(self, points: Table) -> Table:
        """With the constant feature first. `points` must begin with those of the last call."""
        for i in range(self._count, len(points)):
            row, products = self._rows[i, 1 : i + 2], points[: i + 1] @ points[i]
            if i:
                row[:i] = dtpsv(i, self._packed, products[:i], trans=1)
            spare = _JITTER * products[i] + 1e-300
            row[i] = math.sqrt(max(products[i] - row @ row, 0.0) + spare)
            self._packed[i * (i + 1) // 2 :][: i + 1] = row
        self._count = len(points)
        return self._rows[: len(points), : len(points) + 1].copy()

    def weights(self, points: Table, coordinates: Table) -> Table:
        """The vectors that have these coordinates."""
        return np.array([dtpsv(len(points), self._packed, row) for row in coordinates]) @ points


class Logistic:
    """Fits the model to what `labelled` holds. See `training.Trainer`."""

    def __init__(self, labelled: Labelled, ridge: float, intercept: bool) -> None:
        self._labelled, self.intercept = labelled, intercept
        d = labelled.pool.shape[1]
        # Without an intercept, its feature is 0, and a ridge keeps its weight there.
        self._ridge = np.r_[0.0 if intercept else 1.0, np.full(d, ridge)]
        self._points, self._copied = np.empty((labelled.most, d + 1)), 0
        self._span = Span(min(labelled.most, d // 2), float(intercept))
        self._start: Solution | None = None
        self._latest: Solution | None = None

    def fit(self) -> Linear | None:
        labelled = self._labelled
        # Two classes and no intercept have a finite fit from the first label on.
        unbiased = len(labelled.counts) == 2 and not self.intercept
        classes = np.arange(2) if unbiased and labelled.count else labelled.classes
        if len(classes) < 2:
            return None
        self._latest = self._solve(classes)
        return Linear(self._latest.weights[:, 1:], self._latest.weights[:, 0], classes)

    def keep(self) -> None:
        self._start = self._latest

    def times_covariance(self, model: Linear, vectors: Table) -> Table:
        """As `laplace.times_covariance`, for the last fit."""
        labelled = self._update_points()[:, 1:]
        return laplace.times_covariance(model, labelled, self._ridge[-1], self.intercept, vectors)

    def _solve(self, classes: np.ndarray) -> Solution:
        points, labels = self._update_points(), classes.searchsorted(self._labelled.labels)
        start, rows = self._start, len(classes) if len(classes) > 2 else 1
        if start is None or len(start.classes) != len(classes):
            start = Solution(classes, np.zeros((rows, points.shape[1])), np.zeros((rows, 0)))
        if len(points) > self._span.room:
            weights = softmax.fit(points, labels, self._ridge, start.weights)
            return Solution(classes, weights, start.in_span)
        coordinates, first = (
            self._span.coordinates(points[:, 1:]),
            np.zeros((rows, len(points) + 1)),
        )
        first[:, : start.in_span.shape[1]] = start.in_span
        in_span = softmax.fit(coordinates, labels, self._ridge[: len(points) + 1], first)
        slopes = self._span.weights(points[:, 1:], in_span[:, 1:])
        return Solution(classes, np.concatenate([in_span[:, :1], slopes], axis=1), in_span)

    def _update_points(self) -> Table:
        """The labelled points, with the constant feature first."""
        labelled, new = self._labelled, slice(self._copied, self._labelled.count)
        self._points[new, 0] = self.intercept
        self._points[new, 1:] = labelled.pool[labelled.indices[new]]
        self._copied = labelled.count
        return self._points[: labelled.count]
