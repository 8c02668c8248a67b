"""Load a stored curve's plug-ins again, so that its trials can be run."""

import json
from typing import Any

from algorithms.simulation.setting import Setting
from algorithms.spec import Chosen, CurveSpec
from analysis.store.files import Out
from analysis.store.folder import Folder
from sweep import values
from sweep.config.schema import parse_target
from sweep.errors import SweepError
from sweep.plan.tables import find_again
from sweep.plugins.catalog import GROUPS, Catalog
from sweep.plugins.loading import load
from sweep.plugins.plugin import Plugin


def setting_of(out: Out, curve_id: str) -> Setting:
    """The setting of a stored curve. This imports the plug-ins that the folder holds."""
    folder = Folder.open(out)
    for part in folder.listing().parts:
        if part.footer.curve.id == curve_id:
            return restored(folder, part.footer.curve)
    raise SweepError(f"{folder.files.shown} has no curve {curve_id}: rates.csv lists the ids")


def restored(folder: Folder, curve: CurveSpec) -> Setting:
    learner, channel, task = (
        _loaded(folder, group, curve.plugins[group]) for group in ("algorithm", "channel", "task")
    )
    if task.origin.file_keys:
        task = task.using(data=find_again(task.name, task.parameters["data"], folder.runs()))
    target = curve.target
    if not channel.targets:
        target = parse_target(json.loads(target) if target and target[0] == "[" else target)
    setting = Setting(
        learner, channel, task, curve.d, target, curve.seed, curve.stop, curve.population
    )
    if setting != curve:
        raise SweepError(f"curve {curve.id} has parameters that this release does not know")
    return setting


def _loaded(folder: Folder, group: str, chosen: Chosen) -> Any:
    """With its stored parameters. A curve leaves out those that are null."""
    loaded = load(_plugin(folder, group, chosen))
    defaults = dict.fromkeys(getattr(loaded, "axes", ()), 0.0) | loaded.parameters
    stored = chosen.parameters
    return loaded.using(**{k: values.parameter(k, stored.get(k), defaults[k]) for k in defaults})


def _plugin(folder: Folder, group: str, chosen: Chosen) -> Plugin:
    name, version = chosen.name, chosen.version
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
