"""A curve as plain data from which any process can make its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from inspect import getmodule
from typing import Any

from algorithms.simulation import measuring, resampling, stopping, trials
from algorithms.simulation.compiler import source_digest
from algorithms.simulation.plugins import default_task
from algorithms.simulation.setting import Setting, Stop, Target
from sweep.errors import shown
from sweep.plugins.loading import load
from sweep.plugins.plugin import Plugin


@dataclass(frozen=True)
class Recipe:
    learner: Plugin
    channel: Plugin
    task: Plugin
    learner_parameters: Mapping[str, Any]
    channel_parameters: Mapping[str, Any]
    task_parameters: Mapping[str, Any]
    d: int
    target: Target
    seed: int
    population: int | None = None
    """The size of a population, for the resampling estimator."""
    metrics: tuple[Plugin, ...] = ()
    stop: Stop | None = None

    @property
    def setting(self) -> Setting:
        return Setting(
            load(self.learner),
            load(self.channel),
            self.learner_parameters,
            self.channel_parameters,
            self.d,
            self.target,
            self.seed,
            load(self.task),
            self.task_parameters,
            self.stop,
        )

    @property
    def plugins(self) -> tuple[Plugin, ...]:
        return self.learner, self.channel, self.task, *self.metrics

    @property
    def code(self) -> str:
        """A digest of all the code that makes its rows, the trial loop included."""
        setting = self.setting
        estimator = stopping if self.stop else trials if self.population is None else resampling
        return source_digest(
            getmodule(setting.steps), setting.channel.module, setting.task.module, estimator
        )

    @property
    def unit(self) -> str:
        return "trial" if self.population is None else "population"

    @property
    def author(self) -> str:
        """Whose code a warning is about."""
        return self.learner.name + (f" on {self.channel.name}" if self.channel.own else "")

    @property
    def measures(self) -> dict[str, str]:
        """The version of each source of further values: metrics, and the learner's report."""
        setting = self.setting
        if self.population is not None or setting.stop:
            return {}
        return measuring.sources(setting, [*map(load, self.metrics)])

    def outcomes(self, budgets: Sequence[int], indices: range, regret: bool) -> Any:
        """`Outcomes`, or `Searches` if its trials stop by themselves."""
        if self.stop:
            return stopping.search(self.setting, budgets, indices)
        if self.measures:
            metrics = [*map(load, self.metrics)]
            return measuring.simulate(self.setting, budgets, indices, regret, metrics)
        if self.population is None:
            return trials.simulate(self.setting, budgets, indices, regret)
        return resampling.resample(self.setting, budgets, indices, self.population)

    def __str__(self) -> str:
        task = _with_parameters(self.task.name, self.task_parameters)
        words = [
            _with_parameters(self.learner.name, self.learner_parameters),
            f"on {_with_parameters(self.channel.name, self.channel_parameters)}, d={self.d},",
            *([] if task == default_task(self.d).name else [f"task {task},"]),
            *([] if self.target is None else [f"target={shown(self.target)},"]),
            *([] if self.population is None else ["resampling,"]),
            *(["tolerance={:g}, delta={:g},".format(*self.stop)] if self.stop else []),
            f"seed={self.seed}",
        ]
        return " ".join(words)


def _with_parameters(name: str, parameters: Mapping[str, Any]) -> str:
    settings = ", ".join(f"{key}={shown(value)}" for key, value in parameters.items())
    return f"{name}({settings})" if settings else name


def show_budgets(budgets: Sequence[int]) -> str:
    if len(budgets) <= 3:
        return f"n={','.join(map(str, budgets))}"
    return f"{len(budgets):,} n from {budgets[0]} to {budgets[-1]}"
