"""What a results folder holds already: whether it still belongs, and how it was made."""

import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

import numpy as np

from algorithms.errors import TrialFailed
from algorithms.simulation.setting import Setting
from analysis.store.curve import Curve
from analysis.store.files import Out
from analysis.store.folder import DamagedPart, Folder
from analysis.store.overlap import Block, Share
from analysis.store.parts import Part
from sweep import console, values
from sweep.config.schema import parse_target
from sweep.errors import SweepError
from sweep.plan.expansion import Planned
from sweep.plan.recipe import Recipe
from sweep.plan.tables import find_again
from sweep.plugins.catalog import GROUPS, Catalog
from sweep.plugins.loading import load
from sweep.plugins.plugin import Plugin

_RECHECKED = {"trial": 16, "population": 1}
_ROUNDING = 1e-9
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


def check_code(folder: Folder, curves: Sequence[Planned], parts: Iterable[Part]) -> None:
    """Where the code has changed under the same version, see that it still gives the same rows."""
    recipes = {planned.curve.id: planned for planned in curves}
    samples: dict[tuple[str, str, bool], Part] = {}
    for part in sorted(parts, key=lambda part: part.footer.budgets[-1]):
        footer = part.footer
        if footer.curve.id in recipes and footer.code != recipes[footer.curve.id].recipe.code:
            samples[footer.curve.id, footer.code, footer.regret] = part
    for (curve, _, _), part in samples.items():
        recipe = recipes[curve].recipe
        with console.caught_warnings(recipe.author) as notes:
            difference = _difference(folder, recipe, part)
        for note in notes:
            console.note(note)
        if difference:
            raise SweepError(
                f"{folder.files.shown} holds rows of {recipe} that today's code does not give:"
                f" {difference}. Choose another `out`, or raise `version` in {recipe.learner.path}"
                " to keep both"
            )


def _difference(folder: Folder, recipe: Recipe, part: Part) -> str | None:
    footer = part.footer
    block = Block(footer.budgets, footer.trials[: _RECHECKED[recipe.unit]])
    [(_, stored)] = folder.read(Share(part, (block,)), footer.metrics)
    try:
        today = recipe.outcomes(*block, footer.regret)._asdict()
    except (TrialFailed, ValueError) as error:
        return f"it now fails ({error})"
    for metric in footer.metrics:
        if today[metric] is None:
            return f"it no longer has a {metric}"
        same = np.isclose(today[metric], stored[metric], rtol=_ROUNDING, atol=0)
        if not same.all():
            row, column = np.argwhere(~same)[0]
            return (
                f"at n={block.budgets[row]}, {recipe.unit} {block.trials[column]}, the {metric} was"
                f" {stored[metric][row, column]:.12g} and is now {today[metric][row, column]:.12g}"
            )
    return None


def keep_sources(folder: Folder, curves: Iterable[Planned]) -> None:
    """Store users' plug-ins, so that a trial can be replayed after they are edited."""
    plugins = {p for planned in curves for p in planned.recipe.plugins}
    for plugin in plugins:
        if plugin.own:
            text = json.dumps(asdict(plugin), indent=1)
            folder.files.write(f"plugins/{plugin.digest}.json", text.encode())


def setting_of(out: Out, curve_id: str) -> Setting:
    """The setting of a stored curve. This imports the plug-ins that the folder holds."""
    folder = Folder.open(out)
    tables = ("trials", "populations") if curve_id.isalnum() else ()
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
