"""What a results folder holds already: whether it still belongs, and how it was made."""

import json
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from pathlib import PurePath

from algorithms.spec import CurveSpec
from analysis.store.folder import DamagedPart, Folder
from analysis.store.parts import Part
from sweep import console
from sweep.plan.expansion import Planned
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
                owner = other.plugins.get(field.removesuffix("_version"))
                label = f"version of {owner.name}" if owner else field
                console.note(f"the folder also holds curves with another {label}; they stay apart.")


def _without(curve: CurveSpec, field: str) -> str:
    return json.dumps({**curve.record(), field: None}, sort_keys=True)


def keep_sources(folder: Folder, curves: Iterable[Planned]) -> None:
    """Store users' plug-ins, so that a trial can be replayed after they are edited."""
    plugins = {one.origin for planned in curves for one in planned.setting.loaded}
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
