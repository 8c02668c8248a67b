"""Uncertainty sampling with any model: ask the points that it is least sure of.

`margin`, `entropy` and `least_confident` differ only in how they measure that, and on two classes
they agree. Within a batch they pass over copies of their picks. With a logistic model of two
classes they also pass over near-copies, as `algorithms.learners.pool.margin` defines them.
"""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from algorithms.learners.pool import margin, strategy
from algorithms.learners.pool.kernels import doubts
from algorithms.learners.pool.strategy import Strategy
from algorithms.models import classifiers, training
from algorithms.models.classifiers import Linear
from algorithms.problem import Problem
from algorithms.steps import Table

_MOST_SCREENED, _MOST_RANKED = 24, 1024
"""With more classes, or more points to rank, an exact scan is as quick as the rough one."""


class Uncertainty(Strategy):
    uses_model = reads_chances = True
    measure: int
    """What the rough scan calls `doubt`."""

    def __init__(self, problem: Problem, rng: np.random.Generator, **parameters: Any) -> None:
        super().__init__(problem, rng, **parameters)
        self._batch = problem.batch

    @staticmethod
    def doubt(chances: Table) -> Table:
        """For each row of probabilities, how unsure it is."""
        raise NotImplementedError

    def of_decisions(self, decisions: Table) -> Table:
        """The same for a model that has no probabilities."""
        return self.doubt(classifiers.softmax(decisions))

    def pick(self, model: Any, count: int) -> np.ndarray:
        likeness: strategy.Likeness = strategy.copies
        if isinstance(model, Linear) and len(self.labelled.counts) == 2:
            if not (model.intercept_[0] or model.coef_.any()):
                return self.at_random(count)
            likeness = partial(self._near_copies, model)
        return strategy.unlike(self._ranking(model), count, self.pool, likeness)

    def _ranking(self, model: Any) -> Callable[[int], np.ndarray]:
        screened, scores = isinstance(model, Linear) and len(model.classes_) <= _MOST_SCREENED, None

        def ranking(count: int) -> np.ndarray:
            nonlocal scores
            if screened and count <= _MOST_RANKED:
                return self._screened(model, count)
            left = self.left.nonzero()[0]
            if scores is None:
                scores = classifiers.in_chunks(partial(self._scores, model), left, model)
            return left[strategy.best(scores, count)]

        return ranking

    def _scores(self, model: Any, indices: np.ndarray) -> Table:
        points = self.pool[indices]
        if hasattr(model, "predict_proba"):
            chances = model.predict_proba(points)
            scores = (Margin if chances.shape[1] == 2 else self).doubt(chances)
        else:
            decisions = model.decision_function(points)
            scores = -abs(decisions) if decisions.ndim == 1 else self.of_decisions(decisions)
        return training.require_numbers(scores)

    def _screened(self, model: Linear, count: int) -> np.ndarray:
        weights = np.ascontiguousarray(model.coef_), np.ascontiguousarray(model.intercept_)
        return doubts.highest(self.pool, self._rounded, *weights, self.measure, self.left, count)

    @cached_property
    def _rounded(self) -> tuple[np.ndarray, Table]:
        return doubts.rounded(self.pool)

    def _near_copies(self, model: Linear, points: Table) -> Callable[[int], np.ndarray]:
        points = np.column_stack([points, np.ones(len(points))])
        images = self.trainer.times_covariance(model, points)
        spreads = np.sqrt(np.maximum(np.vecdot(points, images), 0.0))
        alike = margin.near_copy(self._batch, self.pool.shape[1] + self.trainer.intercept)
        return lambda place: abs(points @ images[place]) > alike * spreads * spreads[place]


class Margin(Uncertainty):
    measure = doubts.MARGIN

    @staticmethod
    def doubt(chances: Table) -> Table:
        """Minus the lead of the likeliest class over the second."""
        second, first = np.partition(chances, -2, axis=1)[:, -2:].T
        return second - first

    def of_decisions(self, decisions: Table) -> Table:
        return self.doubt(decisions)


class Entropy(Uncertainty):
    measure = doubts.ENTROPY

    @staticmethod
    def doubt(chances: Table) -> Table:
        return -(chances * np.log(np.maximum(chances, np.finfo(chances.dtype).tiny))).sum(axis=1)


class LeastConfident(Uncertainty):
    measure = doubts.LEAST_CONFIDENT

    @staticmethod
    def doubt(chances: Table) -> Table:
        return -chances.max(axis=1)
