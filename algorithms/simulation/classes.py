"""A learner that is a class in ordinary Python, dressed as steps so that the one loop runs it.

The state of these steps is the instance, which is new in each trial.
"""

import inspect
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from algorithms.errors import BadAnswer
from algorithms.problem import Problem
from algorithms.steps import ERASED, Table

METHODS = ("ask", "tell", "estimate")


@dataclass
class Maker:
    """The steps' memory: how to make a trial's instance, and the one that is running."""

    kind: type
    problem: Problem
    parameters: dict[str, Any]
    wrap: Callable[..., Any] = field(init=False)
    """The task's `wrap`, with its world. The run sets this and `seed`."""
    seed: Callable[[], int] = field(init=False)
    """Gives the running trial's seed."""
    instance: Any = None
    wrapped: Any = None
    """What `wrap` made of the instance."""
    report: Any = None
    """What the instance reported with its last estimate."""

    def make(self, **shown: Any) -> Any:
        """A new instance. `shown` are attributes of its problem that hold for this trial only."""
        problem = copy(self.problem)
        vars(problem).update(shown)
        self.instance = self.kind(problem, np.random.default_rng(self.seed()), **self.parameters)
        return self.instance


class ClassSteps:
    def __init__(self, kind: type) -> None:
        self.kind, self.reports = kind, hasattr(kind, "report")
        arguments = list(inspect.signature(kind).parameters.values())[2:]
        self.keywords = {
            argument.name: argument.default
            for argument in arguments
            if argument.kind not in (argument.VAR_POSITIONAL, argument.VAR_KEYWORD)
        }
        """The constructor's arguments after `problem` and `rng`, with their defaults."""
        if hasattr(kind, "interval"):
            self.interval = _interval

    def allocate(self, problem: Problem, **parameters: Any) -> tuple[Any, Maker]:
        """A null parameter is left to the constructor's own default."""
        given = {name: value for name, value in parameters.items() if value is not None}
        if hasattr(self.kind, "check_parameters"):  # so that a bad one is refused before any trial
            self.kind.check_parameters(problem, **given)
        return tuple(given.items()), Maker(self.kind, problem, given)

    @staticmethod
    def start(tuning: Any, maker: Maker, *revealed: Any) -> Any:
        maker.wrapped = maker.wrap(maker.make, *revealed)
        return maker.wrapped

    @staticmethod
    def ask(learner: Any, tuning: Any, maker: Maker, key: Any, out: Table | None = None) -> Any:
        x = learner.ask()
        return x if out is None and type(x) is float else _deliver("ask", x, out)

    @staticmethod
    def tell(learner: Any, tuning: Any, maker: Maker, x: Any, label: int) -> Any:
        learner.tell(x, None if label == ERASED else label)
        return learner

    def estimate(self, learner: Any, tuning: Any, maker: Maker, *arrays: Table) -> Any:
        """The last of the `arrays`, if the task has any, takes the answer."""
        answer = _deliver("estimate", learner.estimate(), arrays[-1] if arrays else None)
        if self.reports:
            maker.report = maker.instance.report()
        return answer


def _interval(learner: Any, tuning: Any, maker: Maker, delta: float) -> tuple[float, float]:
    ends = np.empty(2)
    _deliver("interval", learner.interval(delta), ends)
    return ends[0], ends[1]


def _deliver(method: str, value: Any, out: Table | None) -> Any:
    """What a method returned, as one number or written into `out`."""
    numbers = np.asarray(value)
    size = 1 if out is None else len(out)
    if numbers.dtype.kind not in "fiu" or numbers.size != size:
        raise BadAnswer(method, value, "one number" if size == 1 else f"{size} numbers")
    if out is None:
        return numbers.item()
    out[:] = numbers.ravel()
    return None
