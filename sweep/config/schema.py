"""A composed config with every value checked and typed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, NamedTuple, Self, TypeVar

from algorithms.simulation.law import Law
from algorithms.simulation.plugins import default_task
from algorithms.simulation.setting import Target
from algorithms.spec import Stop
from analysis.options import Options
from analysis.store.parts import METRICS
from sweep import console, limits, values
from sweep.config import stops
from sweep.config.compose import defaults
from sweep.errors import PluginError, SweepError, refusal, shown, unknown
from sweep.plugins.catalog import GROUPS, Catalog
from sweep.plugins.loading import load
from sweep.plugins.plugin import Plugin

Value = TypeVar("Value")

_AXES: dict[str, tuple[str, Callable[[float], bool]]] = {
    "p": ("from 0 to 1", lambda p: 0 <= p <= 1),
    "kappa": ("at least 1", lambda kappa: kappa >= 1),
    "mu": ("above 0", lambda mu: mu > 0),
}
_CLUSTERS = ("local", "inline", "remote")
_ESTIMATORS = ("plain", "resampling")


class Choice(NamedTuple):
    """A plug-in of the grid, with the values of each parameter that the user set."""

    plugin: Plugin
    parameters: Mapping[str, list[Any]]


class TaskChoice(NamedTuple):
    """A task of the grid, with the dimensions and the channels that it runs with."""

    task: Choice
    dimensions: Sequence[int]
    channels: Sequence[Choice]


@dataclass(frozen=True)
class Cluster:
    kind: str
    workers: int | None = None
    address: str | None = None
    timeout: float = 60.0
    trial_timeout: float | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        kind, workers, address = (given.get(key) for key in ("kind", "workers", "address"))
        if kind not in _CLUSTERS:
            raise refusal("cluster.kind", kind, f"one of {', '.join(_CLUSTERS)}")
        if address is not None and kind != "remote":
            raise SweepError(f"cluster.address={shown(address)}: needs cluster=remote")
        timeout = given.get("timeout", cls.timeout)
        limit = given.get("trial_timeout")
        seconds = partial(values.real, allowed="above 0", valid=lambda seconds: seconds > 0)
        return cls(
            kind,
            None if workers is None else values.count("cluster.workers", workers, 1, 100_000),
            None if address is None else str(address),
            seconds("cluster.timeout", timeout),
            None if limit is None else seconds("cluster.trial_timeout", limit),
        )


@dataclass(frozen=True)
class Config:
    learners: Sequence[Choice]
    channels: Sequence[Choice]
    tasks: Sequence[TaskChoice]
    defaulted: Sequence[str]
    """Which of grid.task and grid.channel were left out."""
    broken: Sequence[str]
    """Why some of the chosen plug-ins cannot be loaded. They are left out of the lists above."""
    axes: Mapping[str, list[float]]
    """The values of p, kappa and mu."""
    dimensions: Sequence[int]
    budgets: tuple[int, ...]
    targets: Sequence[Target]
    stops: Sequence[Stop | None]
    trials: int
    precision: float | None
    seed: int
    metrics: Sequence[str]
    own_metrics: tuple[Plugin, ...]
    """Those of `metrics` that are plug-ins."""
    estimators: Sequence[str]
    populations: int
    population_size: int
    analysis: Options
    out: str
    cluster: Cluster
    dry_run: bool

    @classmethod
    def parse(cls, given: Mapping[str, Any], catalog: Catalog) -> Self:
        grid, resampling, precision = given["grid"], given["resampling"], given["precision"]
        if precision is not None:
            allowed = "between 0 and 1, or null"
            precision = values.real("precision", precision, allowed, lambda share: 0 < share < 1)
        if isinstance(given["out"], list | dict) or not str(given["out"]).strip():
            raise refusal("out", given["out"], "a folder or a URI")
        dimensions = _distinct(
            values.count("grid.d", d, 1, limits.DIMENSION)
            for d in values.listed("grid.d", grid["d"])
        )
        broken: list[str] = []
        choose = partial(_choices, given=given, catalog=catalog, broken=broken)
        learners = choose("algorithm", grid["algorithm"])
        usual = {d: default_task(d).name for d in dimensions}
        tasks = choose("task", _or(grid["task"], [*usual.values()]))
        own = {task.plugin.name: load(task.plugin).channel for task in tasks}
        channels = choose("channel", _or(grid["channel"], [*own.values()]))
        metrics = _words(
            "metrics", "metric", given["metrics"], [*METRICS, *catalog.files["metric"]]
        )
        return cls(
            learners=learners,
            channels=channels,
            tasks=[
                TaskChoice(
                    task,
                    [d for d in dimensions if grid["task"] or usual[d] == task.plugin.name],
                    [
                        c
                        for c in channels
                        if grid["channel"] or c.plugin.name == own[task.plugin.name]
                    ],
                )
                for task in tasks
            ],
            defaulted=[key for key in ("task", "channel") if grid[key] is None],
            broken=broken,
            axes={name: _axis(name, grid[name], channels) for name in _AXES},
            dimensions=dimensions,
            budgets=tuple(values.budgets("grid.n", grid["n"], limits.BUDGET, limits.CELLS)),
            targets=_targets(given["target"], dimensions),
            stops=stops.parse(given),
            trials=values.count("trials", given["trials"], 1, limits.TRIALS),
            precision=precision,
            seed=values.count("seed", given["seed"], 0, 2**64 - 1),
            metrics=metrics,
            own_metrics=_metrics([name for name in metrics if name not in METRICS], catalog),
            estimators=_words("estimator", "estimator", given["estimator"], _ESTIMATORS),
            populations=values.count(
                "resampling.populations", resampling["populations"], 1, limits.TRIALS
            ),
            population_size=values.count(
                "resampling.size", resampling["size"], 2, limits.POPULATION
            ),
            analysis=_analysis(given["analysis"]),
            out=str(given["out"]),
            cluster=Cluster.parse(given["cluster"]),
            dry_run=values.flag("dry_run", given["dry_run"]),
        )

    def record(self, shown_out: str) -> dict[str, Any]:
        """In the form of an experiment file, for the results folder."""
        tasks = [chosen.task for chosen in self.tasks]
        groups = {"algorithm": self.learners, "channel": self.channels, "task": tasks}
        names: dict[str, Any] = {g: [choice.plugin.name for choice in groups[g]] for g in groups}
        # A default that differs from task to task, or from d to d, is not a list of all of them.
        names |= {group: None for group in self.defaulted if len(names[group]) > 1}
        return {
            "grid": {**names, **self.axes, "d": self.dimensions, "n": list(self.budgets)},
            **{
                group: {
                    plugin.name: {key: _spelled(items) for key, items in given.items()}
                    for plugin, given in choices
                    if given
                }
                for group, choices in groups.items()
            },
            **stops.record(self.stops),
            "trials": self.trials,
            "precision": self.precision,
            "seed": self.seed,
            "target": [
                "uniform" if target is None else target for target in _spelled(self.targets)
            ],
            "metrics": self.metrics,
            "estimator": self.estimators,
            "resampling": {"populations": self.populations, "size": self.population_size},
            "analysis": asdict(self.analysis),
            "out": shown_out,
            "cluster": asdict(self.cluster),
        }


def _spelled(items: Iterable[Any]) -> list[Any]:
    return [str(item) if isinstance(item, Law) else item for item in items]


def _distinct(items: Iterable[Value]) -> list[Value]:
    return list(dict.fromkeys(items))


def _axis(name: str, given: Any, channels: Sequence[Choice]) -> list[float]:
    key = f"grid.{name}"
    axis = _distinct(values.real(key, value, *_AXES[name]) for value in values.listed(key, given))
    used = any(name in load(choice.plugin).axes for choice in channels)
    if not used and axis != [float(defaults()["grid"][name])]:
        console.note(f"{key} has no effect: no channel in grid.channel has a {name}.")
    return axis


def _words(key: str, kind: str, given: Any, known: Sequence[str]) -> list[str]:
    for word in values.listed(key, given):
        if word not in known:
            raise unknown(f"{key}={shown(word)}", kind, word, known)
    return _distinct(values.listed(key, given))


def _metrics(names: Sequence[str], catalog: Catalog) -> tuple[Plugin, ...]:
    """Every curve needs them, so one that cannot be loaded refuses the sweep."""
    plugins = tuple(catalog.plugin("metric", name) for name in names)
    for plugin in plugins:
        load(plugin)
    return plugins


def _or(given: Any, default: Any) -> Any:
    return default if given is None else given


def _choices(
    group: str, chosen: Any, given: Mapping[str, Any], catalog: Catalog, broken: list[str]
) -> list[Choice]:
    """The plug-ins of a grid axis. One that cannot be loaded goes to `broken`, if others can."""
    key = f"grid.{group}"
    names = _distinct(
        catalog.find(group, name, f"{key}={shown(name)}").stem
        for name in values.listed(key, chosen)
    )
    for name in sorted(given[group].keys() - set(names)):
        _parameters(group, name, given[group][name], catalog)
        console.note(f"{group}.{name} has no effect: {name} is not in {key}.")
    choices = []
    for name in names:
        if catalog.replaces(group, name):
            path = catalog.files[group][name]
            console.note(f"{path} takes the place of the built-in {GROUPS[group]} {name}.")
        try:
            parameters = _parameters(group, name, given[group].get(name), catalog)
            choices.append(Choice(catalog.checked(group, name), parameters))
        except PluginError as error:
            broken.append(str(error))
    if not choices:
        raise SweepError("\n".join(broken))
    return choices


def _parameters(group: str, name: str, given: Any, catalog: Catalog) -> dict[str, list[Any]]:
    catalog.find(group, name, f"{group}.{name}")
    if not isinstance(given, dict | None):
        raise refusal(f"{group}.{name}", given, f"set by parameter: {group}.{name}.<parameter>=…")
    plugin = catalog.plugin(group, name)
    defaults = load(plugin).parameters
    if plugin.file_keys:
        defaults = {**dict.fromkeys(plugin.file_keys), **plugin.fields.get("parameters", {})}
    parameters: dict[str, list[Any]] = {}
    for parameter, value in (given or {}).items():
        key = f"{group}.{name}.{parameter}"
        if parameter in plugin.file_keys:  # text, even where it looks like a number
            items = values.listed(key, value)
            parameters[parameter] = _distinct(None if item is None else str(item) for item in items)
            continue
        if parameter not in defaults:
            if parameter in _AXES:
                raise SweepError(f"{key}={shown(value)}: unknown key; use grid.{parameter}")
            raise unknown(f"{key}={shown(value)}", "parameter", parameter, defaults)
        parameters[parameter] = _distinct(
            values.parameter(key, item, defaults[parameter]) for item in values.listed(key, value)
        )
    return parameters


def _targets(given: Any, dimensions: Sequence[int]) -> list[Target]:
    items = values.listed("target", given)
    numbers = all(isinstance(values.scalar(item), int | float) for item in items)
    if numbers and 1 not in dimensions and len(items) > 1:  # thresholds could not run
        items = [items]
    return _distinct(map(parse_target, items))


def parse_target(given: Any) -> Target:
    if isinstance(given, list):
        vector = tuple(values.real("target", x, "in each place", lambda _: True) for x in given)
        if len(vector) < 2 or not any(vector):
            raise refusal("target", given, "a nonzero vector of at least 2 numbers")
        return vector
    target = values.scalar(given)
    if target in (None, "uniform"):
        return None
    if isinstance(target, Law):
        return values.parameter("target", given, None)
    allowed = "from 0 to 1, a law such as 0.5*n^-0.5, a vector, or uniform"
    return values.real("target", given, allowed, lambda threshold: 0 <= threshold <= 1)


def _analysis(given: Mapping[str, Any]) -> Options:
    options = {
        key: list(map(values.scalar, value)) if isinstance(value, list) else values.scalar(value)
        for key, value in given.items()
    }
    return Options.parse(options | {"worst": values.flag("analysis.worst", given["worst"])})
