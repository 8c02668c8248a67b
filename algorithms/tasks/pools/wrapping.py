"""How a class meets a pool, and what metrics see of an answer on the test set."""

import inspect
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from algorithms.errors import BadAnswer
from algorithms.learners.pool.strategy import Answer
from algorithms.models import classifiers
from algorithms.models.classifiers import Linear
from algorithms.steps import Table

TestSet = Callable[[], tuple[Table, np.ndarray]]
"""Gives the running trial's test points, and their classes."""


class ClassOnPool:
    """Lets a class pick with `ask()` or `ask(count)`, and answer with weights or a classifier.

    `keep_predictions` gets the classifier's predictions at the test points, for the task to score.
    It gets None after an answer with weights.
    """

    def __init__(
        self,
        learner: Any,
        world: Any,
        classes: int,
        test_set: TestSet,
        keep_predictions: Callable[[np.ndarray | None], None],
    ) -> None:
        self._learner, self._classes, self._keep = learner, classes, keep_predictions
        self.test_set = test_set
        self.classifier: Any = None
        self.predictions: np.ndarray | None = None
        (self._left, self._d), self._batch = world.pool.shape, len(world.rules.queue)
        arguments = inspect.signature(learner.ask).parameters.values()
        self._takes_count = bool(arguments)
        self._needs_count = any(argument.default is argument.empty for argument in arguments)

    def ask(self) -> np.ndarray:
        count = min(self._batch, self._left)
        if self._batch > 1 and not self._takes_count:
            raise TypeError(f"a batch of {self._batch} needs the method ask(self, count)")
        counted = self._batch > 1 or self._needs_count
        picks = self._learner.ask(count) if counted else self._learner.ask()
        if np.asarray(picks).dtype.kind not in "iu" or np.size(picks) != count:
            raise BadAnswer("ask", picks, "one index" if count == 1 else f"{count} indices")
        return picks

    def tell(self, index: int, label: int | None) -> None:
        self._left -= 1
        self._learner.tell(index, label)

    def estimate(self) -> Table:
        answer, d = self._learner.estimate(), self._d
        if not isinstance(answer, Answer):
            answer = Answer(answer, None) if hasattr(answer, "predict") else self._linear(answer)
        self.classifier = answer.classifier
        self.predictions = self._predict() if answer.weights is None else None
        self._keep(self.predictions)
        return np.zeros(d + 1) if answer.weights is None else answer.weights

    def _linear(self, given: Any) -> Answer:
        d = self._d
        if self._classes > 2:
            wanted = f"an object with `predict`, as {self._classes} classes need"
            raise BadAnswer("estimate", given, wanted)
        if np.asarray(given).dtype.kind not in "fiu" or np.size(given) not in (d, d + 1):
            wanted = f"{d} weights, those and an intercept, or an object with `predict`"
            raise BadAnswer("estimate", given, wanted)
        weights = np.append(given, 0.0)[: d + 1]
        return Answer(Linear.of_weights(weights), weights)

    def _predict(self) -> np.ndarray:
        model, points = self.classifier, self.test_set()[0]
        found = classifiers.in_chunks(
            lambda part: np.ravel(model.predict(part.copy())), points, model
        )
        if len(found) != len(points) or not np.isin(found, range(self._classes)).all():
            known = "0 or 1" if self._classes == 2 else f"a class from 0 to {self._classes - 1}"
            raise BadAnswer("estimate", model, f"a classifier that predicts {known} for each row")
        return found.astype(np.int64)


class Tested:
    """An answer on the test set. Each part is computed only if a metric reads it."""

    def __init__(
        self, test_set: TestSet, classes: int, weights: Table, wrapped: ClassOnPool | None
    ) -> None:
        self._test_set, self._classes = wrapped.test_set if wrapped else test_set, classes
        self._classifier = wrapped.classifier if wrapped else Linear.of_weights(weights)
        self._scored = wrapped.predictions if wrapped else None

    @property
    def test_labels(self) -> np.ndarray:
        return self._test_set()[1].astype(np.int64)

    @cached_property
    def predictions(self) -> np.ndarray:
        if self._scored is not None:
            return self._scored
        return np.asarray(self._classifier.predict(self._test_set()[0]))

    @cached_property
    def probabilities(self) -> Table:
        if not classifiers.has_chances(self._classifier):
            return np.eye(self._classes)[self.predictions]
        return classifiers.all_chances(self._classifier, self._test_set()[0], self._classes)
