"""What the strategies share when they run as Python: with any model and any number of classes.

A strategy picks points, and a model learns from their labels. Until the model can be fitted, as
when only one class has been seen, the picks are random and the answer is the classes' shares.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from algorithms.errors import CannotFit, Unsupported
from algorithms.models import classifiers, naming, training
from algorithms.models.classifiers import Linear, Shares
from algorithms.models.labelled import Labelled
from algorithms.models.logistic import Logistic
from algorithms.models.naming import Named
from algorithms.models.training import Estimator, Trainer
from algorithms.problem import Problem
from algorithms.steps import Table

_FEW = 10
"""Some models need this many labels of each class, or one for each feature, before they fit."""


class Answer(NamedTuple):
    classifier: Any
    weights: Table | None
    """Those of a linear model of two classes, which a task can score exactly."""


class Strategy:
    """A subclass defines `pick`. As it is, this picks at random: a pool is in random order."""

    leaves_pool_alone = True
    uses_model = False
    """Whether `pick` reads the model."""
    reads_chances = False
    """Whether it reads the model's probabilities, or else its decision function."""
    own_logistic = True
    """Whether the model `logistic` is our own fit, or scikit-learn's."""

    def __init__(self, problem: Problem, rng: np.random.Generator, **parameters: Any) -> None:
        self.pool, self.seed = problem.pool, int(rng.integers(2**31))
        self.left = np.ones(len(self.pool), dtype=bool)
        self.labelled = Labelled(self.pool, problem.classes, problem.n)
        picks, final = self.models(problem, parameters)
        self._final = self._trainer(final, problem)
        self.trainer = self._final if picks == final else self._trainer(picks, problem)
        self._fits: dict[Trainer, Any] = {}
        self._has_failed = False

    @classmethod
    def models(cls, problem: Problem, parameters: Mapping[str, Any]) -> tuple[Named, Named]:
        return naming.resolved(
            problem.model, problem.final_model, parameters, problem.needs_intercept
        )

    @classmethod
    def check_parameters(cls, problem: Problem, **parameters: Any) -> None:
        picks, final = cls.models(problem, parameters)
        for model in {picks, final}:
            if cls.fast(model, problem):
                continue
            estimator = training.check(model, problem)
            if model == picks and cls.reads_chances and not classifiers.has_chances(estimator):
                raise Unsupported(
                    f"this strategy needs `predict_proba` or `decision_function`, which the model"
                    f" {model.name} lacks"
                )

    @classmethod
    def fast(cls, model: Named, problem: Problem) -> tuple[float, bool] | None:
        return naming.fast_logistic(model, problem.needs_intercept) if cls.own_logistic else None

    def _trainer(self, model: Named, problem: Problem) -> Any:
        if fast := self.fast(model, problem):
            return Logistic(self.labelled, *fast)
        return Estimator(self.labelled, str(model), training.unfitted(model, problem), self.seed)

    def pick(self, model: Any, count: int) -> np.ndarray:
        """So many different points that are `left`."""
        return self.at_random(count)

    def at_random(self, count: int) -> np.ndarray:
        return self.left.argmax(0, keepdims=True) if count == 1 else self.left.nonzero()[0][:count]

    def ask(self, count: int = 1) -> np.ndarray:
        if not self.uses_model:
            return self.pick(None, count)
        model = self._fitted_for_picks()
        return self.at_random(count) if model is None else self.pick(model, count)

    def _fitted_for_picks(self) -> Any:
        """A fit that fails while a class has few labels is a cold start, if it ends in time."""
        self._has_failed = False
        try:
            model = self._fitted(self.trainer)
        except CannotFit:
            if self.labelled.counts[self.labelled.classes].min() > max(_FEW, self.pool.shape[1]):
                raise
            self._has_failed = True
            return None
        if model is not None:
            self.trainer.keep()
        return model

    def _fitted(self, trainer: Trainer) -> Any:
        if trainer not in self._fits:
            self._fits[trainer] = trainer.fit()
        return self._fits[trainer]

    def tell(self, index: int, label: int | None) -> None:
        self.left[index] = False
        if label is not None:
            self.labelled.add(index, label)
            self._fits.clear()

    def estimate(self) -> Answer:
        if self._has_failed:  # or random picks would be stored as this strategy's
            self._fitted(self.trainer)
        model = self._fitted(self._final)
        if model is None:
            model = Shares(self.labelled.counts.copy())
        return Answer(model, _weights(model, self.pool) if len(self.labelled.counts) == 2 else None)


def _weights(model: Any, pool: Table) -> Table | None:
    if isinstance(model, Shares):
        zeros, ones = model.counts + 0.5
        return np.append(np.zeros(pool.shape[1]), np.log(ones / zeros))
    # A subclass may predict as it likes, so only the library's own classes count.
    linear = isinstance(model, Linear) or type(model).__module__.startswith("sklearn.")
    return np.append(model.coef_, model.intercept_) if linear and hasattr(model, "coef_") else None


def best(scores: Table, count: int) -> np.ndarray:
    """The places of the highest scores, highest first. Of equals, the first."""
    if count == 1:
        return scores.argmax(0, keepdims=True)
    count = min(count, len(scores))
    contenders = (scores >= np.partition(scores, -count)[-count]).nonzero()[0]
    return contenders[np.argsort(-scores[contenders], kind="stable")[:count]]


Likeness = Callable[[Table], Callable[[int], np.ndarray]]
"""For some points, a function that marks those that are too like one of them."""


def copies(points: Table) -> Callable[[int], np.ndarray]:
    """The `Likeness` of equal points."""
    firsts: dict[bytes, int] = {}
    kinds = np.array([firsts.setdefault(row.tobytes(), i) for i, row in enumerate(points + 0.0)])
    return lambda place: kinds == kinds[place]


def unlike(
    ranking: Callable[[int], np.ndarray], count: int, pool: Table, likeness: Likeness
) -> np.ndarray:
    """A batch of the best points, passing over each that is like an earlier pick.

    `ranking(m)` gives the m best points that are left, in order. When only points like the picks
    are left, a new round of picks begins.
    """
    if count == 1:
        return ranking(1)
    wanted = count + count // 8 + 2
    while True:
        order = ranking(wanted)
        picks: list[int] = []
        like, free = likeness(pool[order]), np.ones(len(order), dtype=bool)
        while len(picks) < count and (free.any() or len(order) < wanted):
            if not free.any():
                free[:] = True
                free[picks] = False
            picks.append(place := int(free.argmax()))
            free &= ~like(place)
            free[place] = False
        if len(picks) == count:
            return order[picks]
        wanted *= 4
