"""The query strategies of scikit-activeml, as a learner in ordinary Python.

The library is an optional extra, so it is imported only when this learner is set up. Its classes
run with their own defaults. Until both classes are seen no model is fitted, and a strategy that
needs one picks at random, as the compiled learners do.
"""

import inspect
from functools import cache
from typing import Any

import numpy as np

from algorithms.errors import Unsupported, choice
from algorithms.problem import Problem

CLASSES = [0, 1]
_MODEL_ARGUMENTS = ("clf", "estimator", "discriminator", "ensemble")
"""The names under which a strategy's `query` takes the model."""


@cache
def _library() -> tuple[dict[str, Any], dict[str, Any]]:
    """The strategies for classification, and the classifiers that need no arguments, by name."""
    try:
        from skactiveml import classifier, pool
        from sklearn.utils import all_estimators
    except ImportError:
        raise Unsupported(
            "the learner skactiveml needs scikit-activeml: run `pip install scikit-activeml`"
        ) from None
    members: list[tuple[str, Any]] = inspect.getmembers(pool, inspect.isclass)
    strategies = {
        name: kind
        for name, kind in members
        if _required(kind) <= {"classes"}
        and _required(kind.query) <= {"self", "X", "y", *_MODEL_ARGUMENTS}
    }
    models = [*all_estimators("classifier"), *inspect.getmembers(classifier, inspect.isclass)]
    return strategies, {name: kind for name, kind in models if not _required(kind)}


def _required(function: Any) -> set[str]:
    arguments = inspect.signature(function).parameters.values()
    return {
        argument.name
        for argument in arguments
        if argument.default is argument.empty
        and (argument.kind != argument.VAR_KEYWORD or argument.name == "query_kwargs")  # a wrapper
    }


def _made(kind: type, seed: int, *arguments: Any) -> Any:
    accepted = inspect.signature(kind).parameters
    options = {"classes": CLASSES, "random_state": seed}
    return kind(*arguments, **{name: value for name, value in options.items() if name in accepted})


class Learner:
    def __init__(self, problem: Problem, rng: np.random.Generator, strategy: str, model: str):
        self.pool, self.seed = problem.pool, int(rng.integers(2**31))
        self.labels = np.full(len(self.pool), np.nan)
        self.erased = np.zeros(len(self.pool), dtype=bool)
        strategies, models = _library()
        self.strategy, self.model = _made(strategies[strategy], self.seed), models[model]

    @staticmethod
    def check_parameters(problem: Problem, strategy: Any = None, model: Any = None) -> None:
        strategies, models = _library()
        choice("strategy", strategy, *strategies)
        choice("model", model, *models)

    def _classifier(self, ensemble: bool = False) -> Any:
        """A new one. A committee of a model that is no ensemble is made by bagging."""
        from skactiveml.base import SkactivemlClassifier
        from skactiveml.classifier import SklearnClassifier
        from sklearn.ensemble import BaggingClassifier

        model = _made(self.model, self.seed)
        if not isinstance(model, SkactivemlClassifier):
            own_committee = hasattr(model, "bootstrap")
            model = _made(SklearnClassifier, self.seed, model)
            if own_committee:
                return model
        if ensemble:
            model = _made(SklearnClassifier, self.seed, _made(BaggingClassifier, self.seed, model))
        return model

    @property
    def _has_both_classes(self) -> bool:
        return bool(np.isin(CLASSES, self.labels).all())

    def ask(self, count: int = 1) -> np.ndarray:
        left = np.flatnonzero(np.isnan(self.labels) & ~self.erased)
        wanted = _required(self.strategy.query).intersection(_MODEL_ARGUMENTS)
        if wanted and not self._has_both_classes:
            return left[:count]
        options = {name: self._classifier(name == "ensemble") for name in wanted}
        if self.erased.any():
            options["candidates"] = left
        return self.strategy.query(self.pool, self.labels, batch_size=count, **options)

    def tell(self, index: int, label: int | None) -> None:
        if label is None:
            self.erased[index] = True
        else:
            self.labels[index] = label

    def estimate(self) -> Any:
        """A linear model answers with its weights, which are scored exactly."""
        if not self._has_both_classes:
            return np.append(np.zeros(self.pool.shape[1]), 1.0 if 1 in self.labels else -1.0)
        fitted = self._classifier().fit(self.pool, self.labels)
        model: Any = getattr(fitted, "estimator_", None)
        return np.append(model.coef_, model.intercept_) if hasattr(model, "coef_") else fitted
