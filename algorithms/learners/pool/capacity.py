"""Minimal model capacity (Shayovitz and Feder, equation 9) on a forest, or a wide logistic model.

The criterion is I(Y; θ | X, labels): what a test label would still tell of the model θ. The label
y of a point x lowers it by I(Y; y | X, x), so the learner asks where that is largest.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import entr

from algorithms.errors import Unsupported
from algorithms.learners.pool import strategy
from algorithms.learners.pool.strategy import Strategy
from algorithms.models import laplace, training
from algorithms.models.classifiers import Linear
from algorithms.problem import Problem
from algorithms.steps import Table

TEST_POINTS = 256
"""On a forest, the mean over X is taken over the pool's first points, a random sample of it."""
_VALUES_AT_ONCE = 2**21


class MinCapacity(Strategy):
    uses_model = True

    @classmethod
    def check_parameters(cls, problem: Problem, **parameters: Any) -> None:
        super().check_parameters(problem, **parameters)
        if not cls._has_posterior(problem, parameters):
            raise Unsupported(
                "min_capacity needs the model forest, or logistic on two classes with no keywords"
                " but C and fit_intercept"
            )

    @classmethod
    def _has_posterior(cls, problem: Problem, parameters: Mapping[str, Any]) -> bool:
        model, _ = cls.models(problem, parameters)
        if cls.fast(model, problem):
            return problem.classes == 2
        return training.comes_from(training.unfitted(model, problem), "sklearn.ensemble._forest")

    def pick(self, model: Any, count: int) -> np.ndarray:
        if isinstance(model, Linear):
            return self._by_laplace(model, count)
        left = self.left.nonzero()[0]
        gains = forest_gains(model, self.pool[left], self.pool[:TEST_POINTS])
        return strategy.unlike(
            lambda wanted: left[strategy.best(gains, wanted)], count, self.pool, strategy.copies
        )

    def _by_laplace(self, model: Linear, count: int) -> np.ndarray:
        """As `algorithms.learners.pool.min_capacity`, which derives the gain, but by BLAS."""
        points = np.column_stack([self.pool, np.ones(len(self.pool))])
        variances = laplace.variances(model, self.pool)
        information = (points.T * variances) @ points
        images = self.trainer.times_covariance(model, points)  # Sx
        spreads, reach = np.vecdot(points, images), np.vecdot(images @ information, images)
        picks, free = np.empty(count, dtype=int), self.left.copy()
        for place in range(count):
            if not free.any():  # only copies are left
                free[self.left] = True
                free[picks[:place]] = False
            gains = variances * reach / (1 + variances * spreads)
            picks[place] = index = np.where(free, gains, -np.inf).argmax()
            if place + 1 < count:
                free &= (self.pool != self.pool[index]).any(axis=1)
                image = images[index].copy()
                covariances, pulled = points @ image, information @ image
                shares = covariances * variances[index] / (1 + variances[index] * spreads[index])
                reach -= shares * (2 * images @ pulled - shares * (image @ pulled))
                spreads -= shares * covariances
                images -= np.outer(shares, image)
        return picks


def forest_gains(forest: Any, points: Table, tests: Table) -> Table:
    """The mean of I(Y; y | X, x) over the `tests`, less a constant, for each of the `points`.

    Each tree is one draw of θ, and given θ the two labels are independent.
    """
    at_tests = _votes(forest, tests)
    trees, _, classes = at_tests.shape
    gains = []
    rows = max(_VALUES_AT_ONCE // (classes * max(len(tests) * classes, trees)), 1)
    for first in range(0, len(points), rows):
        votes = _votes(forest, points[first : first + rows])
        joint = np.tensordot(votes, at_tests, axes=(0, 0)) / trees
        together = entr(joint).sum(axis=(1, 2, 3)) / len(tests)
        gains.append(entr(votes.mean(axis=0)).sum(axis=1) - together)  # H(y) − H(y, Y)
    return np.concatenate(gains)


def _votes(forest: Any, points: Table) -> Table:
    """[tree; point; class]."""
    single = points.astype(np.float32)  # as the trees take them, which spares each its own check
    return np.array([tree.predict_proba(single, check_input=False) for tree in forest.estimators_])
