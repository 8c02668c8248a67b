"""What a results folder holds already: whether it still belongs, and how it was made."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import PurePath
from typing import Any

from algorithms.simulation.setting import Setting, Stop
from analysis.store.curve import Curve
from analysis.store.files import Out
from analysis.store.folder import DamagedPart, Folder
from analysis.store.parts import Part
from sweep import console, values
from sweep.config.schema import parse_target
from sweep.errors import SweepError
from sweep.plan.expansion import Planned
from sweep.plan.tables import find_again
from sweep.plugins.catalog import GROUPS, Catalog
from sweep.plugins.loading import load
from sweep.plugins.plugin import Plugin

_READERS = 4


def sound_parts(folder: Folder, curves: Sequence[Planned]) -> list[Part]:
    """The folder's parts, once the damaged ones are set aside for their trials to run again."""
    wanted = {name for planned in curves for name in (planned.curve.id, *planned.measures)}

    def inspect(part: Part) -> Part | DamagedPart:
        try:
            if part.footer.curve.id in wanted:
                folder.verify(part)
        except DamagedPart as error:
            return error
        return part

    parts, damaged = folder.listing()
    try:
        with ThreadPoolExecutor(_READERS) as threads:
            found = list(threads.map(inspect, parts))
    except FileNotFoundError:  # another sweep tidied a part, and its rows have moved
        return sound_parts(folder, curves)
    damaged += [item for item in found if isinstance(item, DamagedPart)]
    folder.set_aside(damaged)
    for damage in damaged:
        console.note(f"{damage}: it is renamed to *.damaged, and its trials count as missing.")
    return [item for item in found if isinstance(item, Part)]


def note_neighbours(curves: Sequence[Planned], parts: Iterable[Part]) -> None:
    """Name what sets stored curves apart from planned ones that a user might take them for."""
    held = {part.footer.curve for part in parts} - {planned.curve for planned in curves}
    if not held:
        return
    for field in ("seed", "target", "algorithm_version", "channel_version", "task_version"):
        stored = {_without(curve, field): curve for curve in held}
        for planned in curves:
            if other := stored.get(_without(planned.curve, field)):
                owner = getattr(other, field.removesuffix("_version"))
                label = f"version of {owner}" if field.endswith("_version") else field
                console.note(f"the folder also holds curves with another {label}; they stay apart.")


def _without(curve: Curve, field: str) -> str:
    return json.dumps({**vars(curve), "id": None, field: None}, sort_keys=True)


def keep_sources(folder: Folder, curves: Iterable[Planned]) -> None:
    """Store users' plug-ins, so that a trial can be replayed after they are edited."""
    plugins = {p for planned in curves for p in planned.recipe.plugins}
    for plugin in plugins:
        if plugin.own:
            text = json.dumps(asdict(_without_folders(plugin)), indent=1)
            folder.files.write(f"plugins/{plugin.digest}.json", text.encode())


def _without_folders(plugin: Plugin) -> Plugin:
    """Its paths from the folder that holds them all, since a results folder may be shared."""
    paths = [os.path.abspath(p) for p in (plugin.path, *(s.path for s in plugin.sources.values()))]
    root = os.path.commonpath([os.path.dirname(path) for path in paths])
    # The digest keeps two versions of one file apart in Python's cache of source lines.
    own, *others = (PurePath(plugin.digest, os.path.relpath(p, root)).as_posix() for p in paths)
    sources = {name: s._replace(path=p) for (name, s), p in zip(plugin.sources.items(), others)}
    return replace(plugin, path=own, sources=sources)


def setting_of(out: Out, curve_id: str) -> Setting:
    """The setting of a stored curve. This imports the plug-ins that the folder holds."""
    folder = Folder.open(out)
    tables = ("trials", "populations", "searches") if curve_id.isalnum() else ()
    parts = [part for table in tables for part in folder.listing(f"{table}/{curve_id}").parts]
    if not parts:
        raise SweepError(f"{folder.files.shown} has no curve {curve_id}: rates.csv lists the ids")
    curve = parts[0].footer.curve
    learner = load(_plugin(folder, "algorithm", curve.algorithm, curve.algorithm_version))
    channel = load(_plugin(folder, "channel", curve.channel, curve.channel_version))
    plugin = _plugin(folder, "task", curve.task_name, curve.task_version or "1")
    task = load(plugin)
    task_parameters = _parameters(curve.task_parameters or {}, task.parameters)
    if plugin.file_keys:
        task_parameters["data"] = find_again(task.name, task_parameters["data"], folder.runs())
    target: Any = curve.target
    if not channel.targets:
        target = parse_target(json.loads(target) if target and target[0] == "[" else target)
    setting = Setting(
        learner,
        channel,
        _parameters(curve.algorithm_parameters, learner.defaults),
        _parameters(
            curve.channel_parameters, dict.fromkeys(channel.axes, 0.0) | {**channel.parameters}
        ),
        curve.d,
        target,
        curve.seed,
        task,
        task_parameters,
        Stop(curve.tolerance, curve.delta) if curve.tolerance and curve.delta else None,
    )
    if Curve.of(setting, curve.population) != curve:
        raise SweepError(f"curve {curve_id} has parameters that this release does not know")
    return setting


def _parameters(stored: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """A curve leaves out the parameters that are null."""
    return {name: values.parameter(name, stored.get(name), defaults[name]) for name in defaults}


def _plugin(folder: Folder, group: str, name: str, version: str) -> Plugin:
    catalog, described = Catalog(), f"version {version} of the {GROUPS[group]} {name}"
    if "+" in version:
        path = f"plugins/{version.rpartition('+')[2]}.json"
        try:
            return Plugin.from_json(folder.files.read(path))
        except (OSError, ValueError):
            raise SweepError(f"{folder.files.show(path)} should hold {described}") from None
    plugin = catalog.plugin(group, name) if name in catalog.files[group] else None
    if plugin is None or plugin.version != version:
        raise SweepError(f"this release does not have {described}, which made the curve")
    return plugin
