"""Import a plug-in's code, and check that it has what its kind needs."""

import copyreg
import inspect
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from algorithms.errors import BadPlugin, is_number
from algorithms.problem import KNOWLEDGE
from algorithms.simulation import classes
from algorithms.simulation.classes import ClassSteps
from algorithms.simulation.compiler import source_digest
from algorithms.simulation.plugins import (
    ASSUMPTIONS,
    REQUIRED,
    ChannelFamily,
    Learner,
    Metric,
    TaskFamily,
)
from algorithms.spec import AXES, Loaded, Model
from sweep import values
from sweep.errors import PluginError, SweepError, refusal
from sweep.plugins import sources
from sweep.plugins.plugin import CODE, KEYS, TARGET, Plugin

_CLASS_KEYS = ("knows", "active", "anytime", "floor")
"""The YAML keys that a class may give as attributes."""


@cache
def load(plugin: Plugin, copy: int = 0) -> Any:
    """The plug-in's `Learner`, `ChannelFamily`, `TaskFamily` or `Metric`.

    Each `copy` imports a user's files anew, and so shares no state with the others.
    """
    try:
        modules = {key: _module(plugin, name, copy) for key, name in plugin.code.items()}
        loaded = _BUILDERS[plugin.group](plugin, modules)
        added = _words("added", plugin.fields) if "added" in KEYS[plugin.group] else ()
        return replace(loaded, version=plugin.version, origin=plugin, added=added)
    except (SweepError, BadPlugin) as error:
        raise PluginError(f"{plugin.path}: {error}") from None


def _pickled(loaded: Loaded) -> tuple[Any, ...]:
    """A plug-in travels to a worker as its files and its parameters, and is loaded there."""
    return _unpickled, (loaded.origin, loaded.parameters, loaded.changed)


def _unpickled(plugin: Plugin, parameters: Mapping[str, Any], changed: tuple[str, ...]) -> Any:
    return replace(load(plugin), parameters=parameters, changed=changed)


for _kind in (Learner, ChannelFamily, TaskFamily, Metric, Model):
    copyreg.pickle(_kind, _pickled)


def _module(plugin: Plugin, name: str, copy: int) -> ModuleType:
    try:
        if name not in plugin.sources:
            return import_module(name)
        return sources.load(plugin.sources, name, copy, plugin.places or ())
    except (Exception, SystemExit) as error:
        raise SweepError(f"importing {name} failed:\n{users_traceback(error)}") from None


def _steps(module: ModuleType, names: Iterable[str]) -> ModuleType:
    for name in names:
        if not callable(getattr(module, name, None)):
            raise SweepError(f"{module.__file__} must define `{name}`")
    source_digest(module)  # now, while the line cache holds this edit of the file
    return module


def _parameters(given: Any) -> dict[str, Any]:
    if not isinstance(given, dict):
        raise refusal("parameters", given, "`name: default` lines")
    return {
        name: values.literal(value)
        if isinstance(value, dict)
        else values.parameter(f"parameters.{name}", value, values.scalar(value))
        for name, value in given.items()
    }


def _words(key: str, fields: Mapping[str, Any]) -> tuple[str, ...]:
    return tuple(map(str, values.listed(key, fields[key]))) if fields.get(key) else ()


def _channel(plugin: Plugin, modules: dict[str, ModuleType]) -> ChannelFamily:
    parameters = _parameters(plugin.fields.get("parameters", {}))
    axes, targets = _words("axes", plugin.fields), _words("targets", plugin.fields)
    if not set(axes) <= set(AXES) - set(parameters):
        raise refusal("axes", axes, f"among {', '.join(AXES)}, and not also in parameters")
    module = _steps(modules[CODE], ["build"])
    return ChannelFamily(plugin.name, module, axes, targets, parameters=parameters)


def _task(plugin: Plugin, modules: dict[str, ModuleType]) -> TaskFamily:
    fields = plugin.fields
    parameters = _parameters(fields.get("parameters", {}))
    if plugin.file_keys:
        parameters = {k: v for k, v in parameters.items() if k not in plugin.file_keys}
        parameters["data"] = None
    return TaskFamily(
        plugin.name,
        _steps(modules[CODE], []),
        fields.get("learners"),
        fields.get("channel", TaskFamily.channel),
        values.flag("takes_model", fields.get("takes_model", False)),
        parameters=parameters,
    )


def _metric(plugin: Plugin, modules: dict[str, ModuleType]) -> Metric:
    if not callable(getattr(modules[CODE], "measure", None)):
        raise SweepError("it must define `measure(trial)`")
    return Metric(plugin.name, modules[CODE].measure)


def _model(plugin: Plugin, modules: dict[str, ModuleType]) -> Model:
    keywords = {k: v for k, v in plugin.fields.items() if k not in (TARGET, "about", "version")}
    find = cache(partial(_model_class, plugin))
    given = values.literal(keywords)
    return Model(plugin.name, plugin.fields[TARGET], find, parameters=given, changed=tuple(given))


def _model_class(plugin: Plugin) -> Any:
    home, _, name = plugin.fields[TARGET].rpartition(".")
    kind = getattr(_module(plugin, home, 0), name, None)
    if not callable(kind):
        raise PluginError(f"{plugin.path}: {home} has no class {name}")
    return kind


def _learner(plugin: Plugin, modules: dict[str, ModuleType]) -> Learner:
    fields: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    code: dict[str, Any] = {}
    for key, module in modules.items():
        if hasattr(module, "allocate") or not (key == CODE or _is_plain(module)):
            code[key] = _steps(module, REQUIRED)
            continue
        if hasattr(module, "score") and not hasattr(module, "Learner"):
            steps = code["pool" if key == CODE else key] = _scored(module.score)
            fields |= {"anytime": True, "takes_model": True}
        else:
            steps = _class_steps(module)
            code |= dict.fromkeys(_tasks_of(steps.kind) if key == CODE else [key], steps)
            fields |= {k: getattr(steps.kind, k) for k in _CLASS_KEYS if hasattr(steps.kind, k)}
        # A default that a config cannot spell shows as null, which leaves it to the class.
        parameters |= {
            name: value if is_number(value) or isinstance(value, str | bool) else None
            for name, value in steps.keywords.items()
        }
    if CODE in code:
        raise SweepError("compiled steps need a YAML file beside them, as docs/extending.md shows")
    fields |= plugin.fields
    parameters |= _parameters(fields.get("parameters", {}))
    knows = fields.get("knows", Learner.knows)
    if knows not in KNOWLEDGE:
        raise refusal("knows", knows, f"one of {', '.join(KNOWLEDGE)}")
    if taken := sorted(set(ASSUMPTIONS) & set(parameters)):
        raise SweepError(f"parameters.{taken[0]} is reserved: it changes what a learner is told")
    floor = fields.get("floor", Learner.floor)
    return Learner(
        plugin.name,
        code,
        knows,
        parameters=parameters | dict.fromkeys(() if knows == "nothing" else ASSUMPTIONS),
        active=values.flag("active", fields.get("active", Learner.active)),
        anytime=values.flag("anytime", fields.get("anytime", Learner.anytime)),
        floor=values.real("floor", floor, "from 0 to 1", lambda floor: 0 <= floor <= 1),
        guarantee=fields.get("guarantee"),
        takes_model=values.flag("takes_model", fields.get("takes_model", False)),
    )


def _is_plain(module: ModuleType) -> bool:
    """Whether it holds a learner in plain Python: a class, or a score for the points of a pool."""
    return hasattr(module, "Learner") or hasattr(module, "score")


def _scored(score: Any) -> Any:
    try:
        inspect.signature(score).bind_partial("model", "points")
    except TypeError:
        raise SweepError("it needs `score(model, points)`") from None
    return import_module("algorithms.learners.pool.scored").learner(score)


def _class_steps(module: ModuleType) -> ClassSteps:
    kind = getattr(module, "Learner", None)
    if not inspect.isclass(kind):
        raise SweepError("it must define `class Learner`")
    for name in classes.METHODS:
        if not callable(getattr(kind, name, None)):
            raise SweepError(f"{_named(kind)} must define the method `{name}`")
    try:
        inspect.signature(kind).bind_partial("problem", "rng")
    except TypeError:
        raise SweepError(f"{_named(kind)} needs `__init__(self, problem, rng)`") from None
    return ClassSteps(kind)


def _tasks_of(kind: type) -> tuple[str, ...]:
    tasks = getattr(kind, "tasks", None)
    if not tasks:
        raise SweepError(f'{_named(kind)} must name its tasks, as in `tasks = ["threshold"]`')
    return (tasks,) if isinstance(tasks, str) else tuple(tasks)


def _named(kind: type) -> str:
    with suppress(OSError, TypeError):  # a class that was made by a call has no line
        if not inspect.getfile(kind).startswith("<"):  # nor has one that was passed as an object
            return f"class {kind.__name__} (line {inspect.getsourcelines(kind)[1]})"
    return f"class {kind.__name__}"


_BUILDERS: dict[str, Callable[[Plugin, dict[str, ModuleType]], Any]] = {
    "algorithm": _learner,
    "channel": _channel,
    "task": _task,
    "metric": _metric,
    "model": _model,
}


def users_traceback(error: BaseException) -> str:
    """The traceback of `error`, without the frames of the product and of the import system."""
    root = Path(__file__).parents[2]
    ours = (root / "sweep", root / "algorithms/simulation")
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not any(map(Path(frame.filename).is_relative_to, ours))
        and "importlib" not in frame.filename
        and "_ufunc_config" not in frame.filename  # of the `np.errstate` round the trial loop
    ]
    return "".join(report.format(chain=False)).rstrip()
