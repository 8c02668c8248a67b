"""Expand a config into the curves that can run and the cells that cannot."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from algorithms.errors import BadParameter, Unsupported
from algorithms.simulation.resampling import check_resampling
from algorithms.simulation.setting import Setting
from algorithms.simulation.stopping import check_stopping
from algorithms.simulation.trials import has_regret
from algorithms.spec import CurveSpec
from sweep import console, limits
from sweep.config.schema import Choice, Config, TaskChoice
from sweep.errors import PluginError, SweepError, refusal
from sweep.plan import rows
from sweep.plan.tables import read_tables
from sweep.plugins.loading import load, users_traceback
from sweep.plugins.plugin import Plugin


class Planned(NamedTuple):
    """The wanted rows of one curve: trials, or populations, 0 to `trials` − 1 at each budget."""

    curve: CurveSpec
    setting: Setting
    budgets: tuple[int, ...]
    trials: int
    regret: bool
    measures: tuple[str, ...] = ()
    """The ids under which its further metrics are stored."""


class Skip(NamedTuple):
    learner: str
    channel: str
    d: int
    reason: str

    def __str__(self) -> str:
        return f"{self.learner} on {self.channel}, d={self.d}: {self.reason}"


class Plan(NamedTuple):
    curves: list[Planned]
    skipped: Counter[Skip]
    """How many cells each reason accounts for."""
    broken: list[str]
    """Why some curves cannot be set up: a fault in a plug-in's code."""

    @property
    def cells(self) -> int:
        return sum(len(planned.budgets) for planned in self.curves)


def expand(config: Config) -> Plan:
    if (size := _size(config)) > limits.CELLS:
        raise SweepError(f"the grid has {size:,} cells: the limit is {limits.CELLS:,}")
    plan = Plan([], Counter(), list(config.broken))
    for setting in _settings(config):
        try:
            budgets = _runnable(setting, _budgets(config), plan.skipped)
        except PluginError as error:
            plan.broken.append(str(error))
            continue
        if not budgets:
            continue
        curve = setting.plain()
        plan.curves.append(
            Planned(
                curve,
                setting,
                budgets,
                config.trials if setting.population is None else config.populations,
                curve.table == "trials"
                and "regret" in config.metrics
                and has_regret(setting, budgets[0]),
                tuple(curve.measured_by(*source).id for source in rows.measures(setting).items()),
            )
        )
    if not plan.curves and plan.broken:
        raise SweepError(plan.broken[0])
    if not plan.curves:
        reasons = list(dict.fromkeys(skip.reason for skip in plan.skipped))
        dimensions = ",".join(map(str, config.dimensions))
        raise SweepError(f"no cell can run at grid.d={dimensions}: {'; '.join(reasons[:3])}")
    if "regret" in config.metrics:
        lacking = {p.setting.learner.name for p in plan.curves if p.curve.table == "trials"}
        lacking -= {planned.setting.learner.name for planned in plan.curves if planned.regret}
        if lacking:
            console.note(
                f"regret is not defined here for {', '.join(sorted(lacking))}: it is null."
            )
    return plan


def _budgets(config: Config) -> Sequence[int]:
    """For searches that stop by themselves only the largest n counts, as their cap."""
    return config.budgets[-1:] if any(config.stops) else config.budgets


def _runnable(setting: Setting, budgets: Sequence[int], skipped: Counter[Skip]) -> tuple[int, ...]:
    """The budgets at which a curve can run. The others are counted in `skipped`."""
    found = []
    for n in reversed(budgets):  # the largest meets the memory limit first
        try:
            _check(setting, n)
            found.append(n)
        except Unsupported as reason:
            skipped[Skip(setting.learner.name, setting.channel.name, setting.d, str(reason))] += 1
    if not found:
        _check_parameters(setting, budgets[-1])
    return tuple(reversed(found))


def _channel_axes(config: Config, channel: Choice) -> dict[str, list[Any]]:
    """An axis that the channel does not use collapses."""
    used = {name: config.axes[name] for name in load(channel.plugin).axes}
    return {**used, **channel.parameters}


def _size(config: Config) -> int:
    def size(axes: Mapping[str, list[Any]]) -> int:
        return math.prod(map(len, axes.values()))

    learners = sum(size(learner.parameters) for learner in config.learners)
    problems = sum(
        size(task.parameters)
        * len(dimensions)
        * size(_channel_axes(config, channel))
        * len(load(channel.plugin).targets or config.targets)
        for task, dimensions, channels in config.tasks
        for channel in channels
    )
    return learners * problems * len(config.estimators) * len(config.stops) * len(_budgets(config))


def _variants(plugin: Plugin, axes: Mapping[str, list[Any]]) -> list[Any]:
    """The plug-in with each combination of these values."""
    combinations = itertools.product(*axes.values())
    return [load(plugin).using(**dict(zip(axes, chosen))) for chosen in combinations]


def _settings(config: Config) -> Iterator[Setting]:
    sizes = [None if name == "plain" else config.population_size for name in config.estimators]
    tasks = [one for chosen in config.tasks for one in _with_tables(chosen)]
    metrics = tuple(map(load, config.own_metrics))
    for learner, (task, dimensions, channels) in itertools.product(config.learners, tasks):
        for channel in channels:
            for tuned, noise, layout, d, target, size, stop in itertools.product(
                _variants(*learner),
                _variants(channel.plugin, _channel_axes(config, channel)),
                _variants(*task),
                dimensions,
                load(channel.plugin).targets or config.targets,
                sizes,
                config.stops,
            ):
                yield Setting(
                    tuned, noise, layout, d, target, config.seed, stop, size, metrics=metrics
                )


def _with_tables(chosen: TaskChoice) -> Iterator[TaskChoice]:
    """The choice itself or, if the task reads tables, one for each table, which sets d."""
    plugin, axes = chosen.task
    if not plugin.file_keys:
        yield chosen
        return
    others = {name: values for name, values in axes.items() if name not in plugin.file_keys}
    for table in read_tables(plugin.name, axes):
        task = Choice(plugin, {**others, "data": [table]})
        yield chosen._replace(task=task, dimensions=[table.features.shape[1]])


def _check(setting: Setting, n: int) -> None:
    """Raise `Unsupported` to skip this cell, or `SweepError` to refuse the sweep."""
    try:
        memory: float = setting.cell(n).memory_bytes
        check_stopping(setting, n, resampled=setting.population is not None)
        if setting.population is not None:
            check_resampling(setting, n)
            memory += 2 * setting.population * n
    except Unsupported:
        raise
    except MemoryError:
        memory = math.inf
    except Exception as error:
        if isinstance(error, BadParameter) and error.name != "knows":  # which no config sets
            raise refusal(_key(setting, n, error.name), error.value, error.allowed) from None
        raise PluginError(f"cannot set up {setting}, n={n}:\n{users_traceback(error)}") from None
    if memory > limits.MEMORY_BYTES:
        needs = f"{memory / 2**30:,.1f} GiB" if memory < math.inf else "more memory than there is"
        raise SweepError(
            f"{setting} needs {needs} at grid.n={n}:"
            f" the limit is {limits.MEMORY_BYTES // 2**30} GiB for each worker"
        )


def _check_parameters(setting: Setting, n: int) -> None:
    """A wrong value is refused even in a curve that is skipped: try it on the default tasks."""
    target = setting.target if setting.channel.targets else None
    for d in (1, 2):
        with suppress(Unsupported):
            _check(Setting.of(setting.learner, setting.channel, d, target=target), n)


def _key(setting: Setting, n: int, name: str) -> str:
    """The config key of the parameter `name`, which was refused."""
    try:
        channel = setting.build_channel(n)
    except BadParameter:
        axis = name in setting.channel.axes
        return f"grid.{name}" if axis else f"channel.{setting.channel.name}.{name}"
    try:
        setting.build_task(n, channel)
    except BadParameter:
        return name if name == "target" else f"task.{setting.task.name}.{name}"
    if name in setting.learner.parameters:
        return f"algorithm.{setting.learner.name}.{name}"
    return f"{setting.learner.name}: {name}"
