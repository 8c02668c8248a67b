"""scikit-learn's `LogisticRegression`, fitted to a tight tolerance as the labels come in.

Each fit starts from the last. The arrays of weights have the intercept as their first column.
"""

from typing import NamedTuple

import numpy as np

from algorithms.models import laplace, newton
from algorithms.models.classifiers import Linear
from algorithms.models.labelled import Labelled
from algorithms.steps import Table

_LONGEST = 1e5
"""Past this |x|²/ridge, the span's coordinates are too rough, and the fit leaves the span."""


class Solution(NamedTuple):
    classes: np.ndarray
    weights: Table
    in_span: Table
    """The same weights, as coordinates in the span of the labelled points."""


class Logistic:
    """Fits the model to what `labelled` holds. See `training.Trainer`."""

    def __init__(self, labelled: Labelled, ridge: float, intercept: bool) -> None:
        self._labelled, self.intercept = labelled, intercept
        d = labelled.pool.shape[1]
        # Without an intercept, its feature is 0, and a ridge keeps its weight there.
        self._ridge = np.r_[0.0 if intercept else 1.0, np.full(d, ridge)]
        self._points, self._copied = np.empty((labelled.most, d + 1)), 0
        self._factor = np.zeros((min(labelled.most, d // 2),) * 2)
        self._start: Solution | None = None
        self._latest: Solution | None = None

    def fit(self) -> Linear | None:
        labelled, start = self._labelled, self._start
        # Two classes and no intercept have a finite fit from the first label on.
        unbiased = len(labelled.counts) == 2 and not self.intercept
        classes = np.arange(2) if unbiased and labelled.count else labelled.classes
        if len(classes) < 2:
            return None
        if start is None or len(start.classes) != len(classes):
            rows = len(classes) if len(classes) > 2 else 1
            start = Solution(classes, np.zeros((rows, len(self._ridge))), np.zeros((rows, 1)))
        known, labels = self._copied, classes.searchsorted(labelled.labels)
        for row, index in enumerate(labelled.indices[known:].tolist(), start=known):
            point = labelled.pool[index]
            self._points[row, 0], self._points[row, 1:] = self.intercept, point
            if row < len(self._factor) and point @ point > _LONGEST * self._ridge[-1]:
                self._factor = np.zeros((0, 0))
        points, self._copied = self._points[: labelled.count], labelled.count
        weights, in_span = newton.fit(points, labels, self._ridge, self._factor, known, *start[1:])
        self._latest = Solution(classes, weights, in_span)
        return Linear(weights[:, 1:], weights[:, 0], classes)

    def keep(self) -> None:
        self._start = self._latest

    def times_covariance(self, model: Linear, vectors: Table) -> Table:
        """As `laplace.times_covariance`, for the last fit."""
        labelled = self._points[: self._copied, 1:]
        return laplace.times_covariance(model, labelled, self._ridge[-1], self.intercept, vectors)
