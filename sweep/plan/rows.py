"""How a setting's rows are made."""

from collections.abc import Sequence
from inspect import getmodule
from typing import Any

from algorithms.simulation import measuring, resampling, stopping, trials
from algorithms.simulation.compiler import source_digest
from algorithms.simulation.setting import Setting


def code(setting: Setting) -> str:
    """A digest of all the code that makes its rows, the trial loop included."""
    estimator = stopping if setting.stop else trials if setting.population is None else resampling
    return source_digest(
        getmodule(setting.steps), setting.channel.module, setting.task.module, estimator
    )


def unit(setting: Setting) -> str:
    return "trial" if setting.population is None else "population"


def author(setting: Setting) -> str:
    """Whose code a warning is about."""
    channel = setting.channel
    return setting.learner.name + (f" on {channel.name}" if channel.origin.own else "")


def measures(setting: Setting) -> dict[str, str]:
    """The version of each source of further values: metrics, and the learner's report."""
    if setting.population is not None or setting.stop:
        return {}
    return measuring.sources(setting, setting.metrics)


def outcomes(setting: Setting, budgets: Sequence[int], indices: range, regret: bool) -> Any:
    """`Outcomes`, or `Searches` if its trials stop by themselves."""
    if setting.stop:
        return stopping.search(setting, budgets, indices)
    if measures(setting):
        return measuring.simulate(setting, budgets, indices, regret, setting.metrics)
    if setting.population is None:
        return trials.simulate(setting, budgets, indices, regret)
    return resampling.resample(setting, budgets, indices, setting.population)


def show_budgets(budgets: Sequence[int]) -> str:
    if len(budgets) <= 3:
        return f"n={','.join(map(str, budgets))}"
    return f"{len(budgets):,} n from {budgets[0]} to {budgets[-1]}"
