"""How a learner meets a pool: the initial labels, the batches, and one label for each point.

The trial loop asks for one label at a time. `connect` stands between it and a pool learner, whose
`ask` fills an array with a whole batch of indices before it hears any of their labels.
"""

import inspect
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from algorithms.arguments import whole
from algorithms.errors import BadAnswer
from algorithms.steps import Table, step
from algorithms.stream import Key
from algorithms.task import Task


class Rules(NamedTuple):
    initial: int
    """A pool is in random order, so its first points serve as the random initial picks."""
    asked: np.ndarray
    queue: np.ndarray
    """The picks of the running batch."""


def rules(size: int, initial: Any, batch: Any) -> Rules:
    initial, batch = min(whole("initial", initial, 0), size), min(whole("batch", batch, 1), size)
    return Rules(initial, np.zeros(size, dtype=np.bool_), np.zeros(batch, dtype=np.int64))


def task(world: Any, needs_intercept: bool, facts: dict[str, float], **fields: Any) -> Task:
    """The task of a world with the fields `pool` and `rules`."""
    size, d = world.pool.shape
    return Task(
        world,
        answer_size=d + 1,
        allowed_query=f"the index, from 0 to {size - 1}, of a point that has not been asked",
        allowed_answer="finite weights",
        shown={"size": size, "batch": len(world.rules.queue), "needs_intercept": needs_intercept},
        most_labels=size,
        facts={"pool_size": size, **facts},
        **fields,
    )


@step
def reveal(world: Any, truth: Any) -> tuple[Table, Rules]:
    return world.pool, world.rules


@step
def is_left(world: Any, index: int) -> bool:
    return 0 <= index < len(world.pool) and not world.rules.asked[index]


@step
def label_index(world: Any, truth: Any, index: int) -> int:
    return index


def connect(learner: Any) -> SimpleNamespace:
    """The steps that the loop calls. Their state is (the learner's, the rules, labels so far)."""
    own_start, own_ask, own_tell = learner.start, learner.ask, learner.tell
    own_estimate = learner.estimate

    @step
    def start(tuning: Any, memory: Any, pool: Table, rules: Rules) -> Any:
        rules.asked[:] = False
        return own_start(tuning, memory, pool), rules, int(np.int64(0))

    @step
    def ask(state: Any, tuning: Any, memory: Any, key: Key) -> int:
        own, (initial, asked, queue), used = state
        if used < initial:
            return used
        place = (used - initial) % len(queue)
        if place == 0:
            queue[:] = -1
            own_ask(own, tuning, memory, key, queue[: len(asked) - used])
        return int(queue[place])

    @step
    def tell(state: Any, tuning: Any, memory: Any, index: int, label: int) -> Any:
        own, rules, used = state
        rules.asked[index] = True
        return own_tell(own, tuning, memory, index, label), rules, used + 1

    @step
    def estimate(state: Any, tuning: Any, memory: Any, weights: Table) -> None:
        own_estimate(state[0], tuning, memory, weights)

    log_odds = getattr(getattr(learner, "kind", learner), "gives_log_odds", False)
    return SimpleNamespace(start=start, ask=ask, tell=tell, estimate=estimate, log_odds=log_odds)


class ClassOnPool:
    """Lets a class pick with `ask()` or `ask(count)`, and answer with weights or a classifier.

    `keep_predictions` gets the classifier's predictions at `test_points()`, for the task to score.
    It gets None after an answer with weights.
    """

    def __init__(
        self,
        learner: Any,
        world: Any,
        test_points: Callable[[], Table],
        keep_predictions: Callable[[np.ndarray | None], None],
    ) -> None:
        self._learner, self._test_points, self._keep = learner, test_points, keep_predictions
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

    def estimate(self) -> Any:
        answer, d = self._learner.estimate(), self._d
        if hasattr(answer, "predict"):
            points = self._test_points()
            predictions = np.ravel(answer.predict(points))
            if len(predictions) != len(points) or not np.isin(predictions, (0, 1)).all():
                raise BadAnswer(
                    "estimate", answer, "a classifier that predicts 0 or 1 for each row"
                )
            self._keep(predictions == 1)
            return np.zeros(d + 1)
        self._keep(None)
        if np.asarray(answer).dtype.kind not in "fiu" or np.size(answer) not in (d, d + 1):
            wanted = f"{d} weights, those and an intercept, or an object with `predict`"
            raise BadAnswer("estimate", answer, wanted)
        return np.append(answer, 0.0)[: d + 1]
