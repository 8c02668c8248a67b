"""The disk and time that the remaining work will take, from a few timed trials."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rich.filesize import decimal

from algorithms.simulation.trials import runs
from sweep import console
from sweep.config.schema import Cluster
from sweep.execution.schedule import PART_ROWS, Work
from sweep.execution.worker import Batch, work

_SAMPLE_SECONDS = 0.05
_LONGEST_SAMPLE = 10_000
_SAMPLE_POPULATION = 100
_VALUE_BYTES = 7
_PART_BYTES = 4000


class Forecast(NamedTuple):
    disk_bytes: float
    cpu_seconds: float

    def describe(self, cluster: Cluster) -> str:
        disk = decimal(round(self.disk_bytes))
        text = f"Expect about {disk} on disk and {console.duration(self.cpu_seconds)} of CPU time"
        cpus = {"inline": 1, "local": os.cpu_count()}.get(cluster.kind)
        if workers := min(filter(None, (cpus, cluster.workers)), default=None):
            each = console.duration(self.cpu_seconds / workers)
            text += f" ({each} on {console.counted(workers, 'worker')})"
        return f"{text}, plus start-up and analysis."


def forecast(works: Sequence[Work]) -> Forecast:
    """Times one curve of each learner, channel and d, and scales by the number of labels."""
    kinds = defaultdict(list)
    disk = seconds = 0.0
    for item in works:
        recipe = item.planned.recipe
        kinds[recipe.learner.name, recipe.channel.name, recipe.d, recipe.population].append(item)
        disk += item.rows * _VALUE_BYTES * (2 + item.planned.regret)
        disk += _PART_BYTES * (1 + item.rows // PART_ROWS)
    for alike in kinds.values():
        seconds += _seconds(alike)
    return Forecast(disk, seconds)


def _seconds(alike: Sequence[Work]) -> float:
    sample = max(alike, key=lambda item: item.labels)
    recipe, scale = sample.planned.recipe, 1.0
    if recipe.population is not None:
        size = min(recipe.population, _SAMPLE_POPULATION)
        scale = recipe.population / size
        recipe = replace(recipe, population=size)
    budgets = tuple(n for n in sample.budgets if n <= _LONGEST_SAMPLE) or sample.budgets[:1]
    budgets = budgets[:: -(len(budgets) // 50 + 1)][::-1]
    one_run = len(list(runs(recipe.setting, sample.budgets[-2:]))) == 1

    def labels(budgets: Sequence[int]) -> int:
        return budgets[-1] if one_run else sum(budgets)

    trials = range(PART_ROWS // len(budgets))
    report = work(Batch(recipe, budgets, trials, sample.planned.regret, _SAMPLE_SECONDS))
    for note in report.notes:
        console.note(note)
    if not report.done:
        console.note(f"{recipe} fails, so it is left out of the time.")
    label_cost = scale * report.cost / labels(budgets)
    return label_cost * sum(labels(item.budgets) * len(item.trials) for item in alike)
