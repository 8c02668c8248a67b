"""Uncertainty sampling with any model: ask the points that it is least sure of.

`margin`, `entropy` and `least_confident` differ only in how they measure that, and on two classes
they agree. Within a batch they pass over copies of their picks. With a logistic model of two
classes they also pass over near-copies, as `algorithms.learners.pool.margin` defines them.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from algorithms.learners.pool import margin, strategy
from algorithms.learners.pool.strategy import Strategy
from algorithms.models import classifiers, training
from algorithms.models.classifiers import Linear
from algorithms.problem import Problem
from algorithms.steps import Table

_CACHED_VALUES = 2**16
"""A pool of more numbers is slow to read, so it is scanned in single precision first."""


class Uncertainty(Strategy):
    uses_model = reads_chances = True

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
            if not (model.coef_.any() or model.intercept_.any()):
                return self.at_random(count)
            likeness = partial(self._near_copies, model)
        ranking = self._screened if isinstance(model, Linear) else self._ranking
        return strategy.unlike(ranking(model), count, self.pool, likeness)

    def _ranking(self, model: Any) -> Callable[[int], np.ndarray]:
        left = self.left.nonzero()[0]
        if hasattr(model, "predict_proba"):
            chances = classifiers.chances(model, self.pool[left])
            scores = (Margin if chances.shape[1] == 2 else self).doubt(chances)
        else:
            decisions = classifiers.in_chunks(model.decision_function, self.pool[left], model)
            scores = -abs(decisions) if decisions.ndim == 1 else self.of_decisions(decisions)
        training.require_numbers(scores)
        return lambda count: left[strategy.best(scores, count)]

    def _screened(self, model: Linear) -> Callable[[int], np.ndarray]:
        """The exact ranking. Only points that a rough scan cannot rule out get an exact look."""

        def scores(points: np.ndarray) -> Table:
            logits = model.logits(points)
            return (
                -abs(logits[:, 0])
                if len(model.coef_) == 1
                else self.doubt(classifiers.softmax(logits))
            )

        left = self.left.nonzero()[0]
        if self.pool.size <= _CACHED_VALUES:
            exact = scores(self.pool)[left]
            return lambda count: left[strategy.best(exact, count)]
        single, longest = self._single
        rough = classifiers.in_chunks(scores, single, model)[left]
        # A logit is off by at most (d + 2)·2⁻²⁴·|w|·|x|, and a score by 2·max(1, ln K) times that.
        off = (single.shape[1] + 2) * 2.0**-24 * longest * np.linalg.norm(model.coef_, axis=1).max()
        slack = 4 * off * max(1.0, math.log(len(model.classes_)))

        def ranking(count: int) -> np.ndarray:
            cut = rough[strategy.best(rough, count)].min(initial=math.inf) - slack
            shortlist = left[~(rough < cut)] if np.isfinite(rough).all() else left
            return shortlist[strategy.best(scores(self.pool[shortlist]), count)]

        return ranking

    @cached_property
    def _single(self) -> tuple[np.ndarray, float]:
        """The pool in single precision, and its largest |x|, or more if that could underflow."""
        single = self.pool.astype(np.float32)
        return single, 1.001 * math.sqrt(np.vecdot(single, single).max()) + 1e-15

    def _near_copies(self, model: Linear, points: Table) -> Callable[[int], np.ndarray]:
        points = np.column_stack([points, np.ones(len(points))])
        images = self.trainer.times_covariance(model, points)
        spreads = np.sqrt(np.maximum(np.vecdot(points, images), 0.0))
        alike = margin.near_copy(self._batch, self.pool.shape[1] + self.trainer.intercept)
        return lambda place: abs(points @ images[place]) > alike * spreads * spreads[place]


class Margin(Uncertainty):
    @staticmethod
    def doubt(chances: Table) -> Table:
        """Minus the lead of the likeliest class over the second."""
        second, first = np.partition(chances, -2, axis=1)[:, -2:].T
        return second - first

    def of_decisions(self, decisions: Table) -> Table:
        return self.doubt(decisions)


class Entropy(Uncertainty):
    @staticmethod
    def doubt(chances: Table) -> Table:
        return -(chances * np.log(np.maximum(chances, np.finfo(chances.dtype).tiny))).sum(axis=1)


class LeastConfident(Uncertainty):
    @staticmethod
    def doubt(chances: Table) -> Table:
        return -chances.max(axis=1)
