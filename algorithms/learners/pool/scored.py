"""A strategy that is one function, `score(model, points)`. The highest scores are asked first."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from algorithms.errors import BadAnswer
from algorithms.learners.pool import strategy
from algorithms.learners.pool.strategy import Strategy
from algorithms.models import classifiers, training
from algorithms.models.classifiers import Linear
from algorithms.problem import Problem
from algorithms.simulation.classes import ClassSteps
from algorithms.steps import Table


class Scored(Strategy):
    uses_model = True
    score: Callable[..., Any]

    def __init__(self, problem: Problem, rng: np.random.Generator, **parameters: Any) -> None:
        super().__init__(problem, rng)
        self._rng, self._parameters = rng, parameters
        if "rng" in inspect.signature(self.score).parameters:
            self._parameters["rng"] = rng

    @classmethod
    def check_parameters(cls, problem: Problem, **parameters: Any) -> None:
        super().check_parameters(problem)  # the function's own set no model

    def pick(self, model: Any, count: int) -> np.ndarray:
        left = self.left.nonzero()[0]
        with training.seeded(int(self._rng.integers(2**31))):
            given = self.score(_as_scikit_learn(model), self.pool[left], **self._parameters)
        scores = np.asarray(given)
        if scores.dtype.kind not in "fiub" or scores.size != len(left) or np.isnan(scores).any():
            raise BadAnswer("score", given, f"one number for each of the {len(left):,} points")
        return left[strategy.best(scores.ravel().astype(float), count)]


def learner(score: Callable[..., Any]) -> ClassSteps:
    """The function's arguments after the first two, but for `rng`, are the learner's parameters."""
    steps = ClassSteps(type("Learner", (Scored,), {"score": staticmethod(score)}))
    steps.keywords = {
        argument.name: argument.default
        for argument in list(inspect.signature(score).parameters.values())[2:]
        if argument.name != "rng"
        and argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
    }
    return steps


def _as_scikit_learn(model: Any) -> Any:
    if isinstance(model, Linear):
        from sklearn.linear_model import LogisticRegression

        fitted = LogisticRegression()
        vars(fitted).update({name: array.copy() for name, array in vars(model).items()})
        fitted.n_features_in_ = model.coef_.shape[1]
        return fitted
    lacks_chances = hasattr(model, "decision_function") and not hasattr(model, "predict_proba")
    return _WithChances(model) if lacks_chances else model


class _WithChances:
    """A model, with a `predict_proba` that reads its decision function."""

    def __init__(self, model: Any) -> None:
        self._model = model

    def predict_proba(self, points: Table) -> Table:
        return classifiers.chances(self._model, points)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_model"), name)
