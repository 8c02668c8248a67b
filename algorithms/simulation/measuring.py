"""Trials with further measures: the user's own metrics, and what a class's `report()` returns."""

import math
import numbers
import reprlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from algorithms.errors import TrialFailed, TrialsDiffer
from algorithms.simulation import faults, loop, trials
from algorithms.simulation.loop import LoopBuffers
from algorithms.simulation.plugins import Metric
from algorithms.simulation.setting import Cell, Setting
from algorithms.simulation.trials import Outcomes
from algorithms.steps import Table

REPORT = "report()"
"""The name under which a learner's reports are stored together."""
_BUILT_IN = ("error", "excess_risk", "regret")


class Trial(NamedTuple):
    """What a metric's `measure` is given: one trial after n labels, in the user's coordinates.

    >>> trial = Trial(2, 0.3, 0.375, np.array([0.5, 0.25]), np.array([1, 0]), None, 0.075)
    >>> round(trial.estimate - trial.truth, 3)
    0.075
    """

    n: int
    truth: Any
    """A number for a threshold, and a unit vector for a halfspace."""
    estimate: Any
    queries: np.ndarray
    """A number or a row for each label."""
    labels: np.ndarray
    """0, 1 or ERASED."""
    margins: Any
    """Each query's margin. Unlike the coordinates, these are exact down to 1e-300."""
    error: float


def sources(setting: Setting, metrics: Sequence[Metric]) -> dict[str, str]:
    """The version of each piece of code that gives measures in this setting, by its name."""
    reports = setting.is_class and setting.steps.reports
    own = {REPORT: setting.learner.version} if reports else {}
    return {metric.name: metric.version for metric in metrics} | own


def simulate(
    setting: Setting,
    budgets: Sequence[int],
    indices: range,
    regret: bool,
    metrics: Sequence[Metric],
) -> Outcomes:
    """As `trials.simulate`, and with `measures`. The loop runs one trial at a time."""
    regret = regret and trials.has_regret(setting, budgets[0])
    scores = np.zeros((loop.REGRET + 1, len(budgets), len(indices)))
    measures: dict[tuple[str, str], Table] = defaultdict(lambda: np.full(scores.shape[1:], np.nan))
    for group, cell in trials.runs(setting, budgets):
        # A metric sees every query, and the loop keeps one at each budget.
        steps = np.arange(1, group[-1] + 1) if metrics else np.array(group)
        scored, rows = np.isin(steps, group), np.searchsorted(budgets, group)
        for column, trial in enumerate(indices):
            out = trials.run(setting, cell, steps, range(trial, trial + 1), regret, scored=scored)
            scores[:, rows, column] = out.scores[: loop.REGRET + 1, scored, 0]
            for row, found in zip(rows, _measures(setting, cell, out, group, metrics)):
                for key, value in found.items():
                    measures[key][row, column] = value
    outcomes = Outcomes.scored(setting.floor(cell), scores, regret)
    return require_every_key(setting, outcomes._replace(measures=dict(measures)), indices)


def require_every_key(setting: Setting, outcomes: Outcomes, indices: range) -> Outcomes:
    """An average over only the trials that reported a key would mislead."""
    for (_, name), values in outcomes.measures.items():
        if np.isnan(values).any():
            cause = f"report gave {name!r} at some n or in some trials only: it must always give it"
            trial = indices[int(np.isnan(values).any(axis=0).argmax())]
            raise TrialsDiffer(trial, cause + faults.place_of(setting.steps.kind.report))
    return outcomes


def _measures(
    setting: Setting, cell: Cell, out: LoopBuffers, budgets: list[int], metrics: Sequence[Metric]
) -> Iterator[dict[tuple[str, str], float]]:
    """For each budget of the trial that has just run, its values by (source, name)."""
    index, reports = int(out.trial[0]), cell.memory.reports if setting.is_class else []
    queries, answers = (trials.unframed(setting, cell, p) for p in (out.queries, out.answers))
    queries = queries if cell.task.query_size else queries[:, 0]
    answers = answers if cell.task.answer_size else answers[:, 0]
    truth = cell.task.truth[0] if len(cell.task.truth) == 1 else cell.task.truth

    def trial(n: int) -> Trial:
        """With arrays of its own, since a metric may change them."""
        seen: Any = truth, answers[n - 1], queries[:n], out.labels[:n], out.margins[:n]
        return Trial._make((n, *map(copy, seen), out.scores[loop.ERROR, n - 1, 0]))

    for n in budgets:
        found = {}
        for metric in metrics:
            what = f"the metric {metric.name}"
            try:
                value = metric.measure(trial(n))
                again = value if index else metric.measure(trial(n))
            except Exception as error:
                raise TrialFailed(index, faults.exception(setting, error)) from error
            found[metric.name, metric.name] = _number(index, what, value, metric.measure)
            if again != value:
                cause = f"{what} gives two values for one trial: seed its random numbers from it"
                raise TrialFailed(index, cause + faults.place_of(metric.measure))
        if reports:
            taken = (*_BUILT_IN, *(metric.name for metric in metrics))
            found |= _reported(index, reports.pop(0), setting.steps.kind.report, taken)
        yield found


def _reported(trial: int, report: Any, method: Any, taken: Sequence[str]) -> dict[Any, float]:
    place = faults.place_of(method)
    if not (isinstance(report, Mapping) and report and all(type(key) is str for key in report)):
        cause = f"report gave {reprlib.repr(report)}, which is not a dict of named numbers"
        raise TrialFailed(trial, cause + place)
    if clash := sorted(report.keys() & set(taken)):
        raise TrialFailed(trial, f"report gave {clash[0]!r}, which is a metric already{place}")
    return {
        (REPORT, name): _number(trial, f"report's {name!r}", value, method)
        for name, value in report.items()
    }


def _number(trial: int, what: str, value: Any, function: Any) -> float:
    if not (isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)):
        cause = f"{what} is {reprlib.repr(value)}, which is not a finite number"
        raise TrialFailed(trial, cause + faults.place_of(function))
    return float(value)
