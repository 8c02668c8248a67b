"""A learner's or a channel's YAML and code, as plain data that can travel and be stored."""

import hashlib
import json
import sys
import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from algorithms.problem import KNOWLEDGE
from algorithms.simulation.compiler import source_digest
from algorithms.simulation.plugins import ASSUMPTIONS, REQUIRED, ChannelFamily, Learner
from sweep import values, yamlfile
from sweep.errors import SweepError, refusal, unknown
from sweep.plugins import sources
from sweep.plugins.sources import Source

AXES = ("p", "kappa", "mu")
CODE_KEYS = {"algorithm": ("threshold", "halfspace"), "channel": ("code",)}
_FURTHER_KEYS = {
    "algorithm": ("knows", "active", "anytime", "floor", "guarantee"),
    "channel": ("axes", "targets"),
}
_FUNCTIONS = {"algorithm": REQUIRED, "channel": ("build",)}


@dataclass(frozen=True)
class Plugin:
    group: str
    """algorithm or channel."""
    name: str
    fields: Mapping[str, Any]
    """The YAML file's content. The keys that name code hold dotted modules."""
    path: str
    own: bool = False
    """Whether it is a user's."""
    sources: Mapping[str, Source] = field(default_factory=dict)

    @classmethod
    def read(cls, group: str, path: Path, folder: Path | None = None) -> Self:
        """Read a built-in's YAML file, or one in the user's `folder` with the code it names."""
        fields = yamlfile.read(path)
        known = (*CODE_KEYS[group], "about", "version", "parameters", *_FURTHER_KEYS[group])
        for key in fields:
            if key not in known:
                raise unknown(f"{path}: {key}", "key", key, known)
        fields = {key: value for key, value in fields.items() if value is not None}
        if fields.keys().isdisjoint(CODE_KEYS[group]):
            raise SweepError(f"{path} must name its code: `{CODE_KEYS[group][0]}: {path.stem}.py`")
        found: dict[str, Source] = {}
        for key in CODE_KEYS[group]:
            if folder and key in fields:
                fields[key] = _collect(str(fields[key]), [path.parent, folder], found)
        return cls(group, path.stem, fields, str(path), folder is not None, found)

    @classmethod
    def from_json(cls, text: bytes) -> Self:
        record = json.loads(text)
        found = {name: Source(*source) for name, source in record.pop("sources").items()}
        return cls(**record, sources=found)

    @cached_property
    def digest(self) -> str:
        """Of everything that a user's edit can change, wherever the files lie."""
        fields = {key: value for key, value in self.fields.items() if key != "about"}
        texts = {name: source.text for name, source in self.sources.items()}
        record = json.dumps([self.group, self.name, self.own, fields, texts], sort_keys=True)
        return hashlib.sha256(record.encode()).hexdigest()[:12]

    def __hash__(self) -> int:
        return hash(self.digest)

    @property
    def about(self) -> str:
        return " ".join(str(self.fields.get("about", "")).split())

    def learner(self) -> Learner:
        return _load(self)

    def channel(self) -> ChannelFamily:
        return _load(self)


def _collect(code: str, folders: Sequence[Path], found: dict[str, Source]) -> str:
    """Gather the user's files behind `code`, and return its dotted name."""
    if code.endswith(".py"):
        file = (folders[0] / code).resolve()
        name = file.stem.replace(".", "_")
        if name in found and found[name].path != str(file):
            name += "_"
        sources.collect(name, file, [file.parent, *folders], found)
        return name
    # A module on the user's own Python path can be edited, and is not on other machines.
    paths = [Path(entry).absolute() for entry in sys.path if "-packages" not in entry]
    if not sources.locate(code, folders):
        folders = [path for path in paths if sources.locate(code, [path])][:1]
    if local := sources.locate(code, folders):
        sources.collect(code, local, folders, found)
    return code


@cache
def _load(plugin: Plugin) -> Any:
    try:
        return _build(plugin)
    except SweepError as error:
        raise SweepError(f"{plugin.path}: {error}") from None


def _build(plugin: Plugin) -> Learner | ChannelFamily:
    fields = plugin.fields
    modules = {key: _module(plugin, key) for key in CODE_KEYS[plugin.group] if key in fields}
    given = fields.get("parameters", {})
    if not isinstance(given, dict):
        raise refusal("parameters", given, "`name: default` lines")
    parameters = {
        name: values.parameter(f"parameters.{name}", value, values.scalar(value))
        for name, value in given.items()
    }
    version = str(fields.get("version", 1))
    if plugin.own:
        version += f"+{plugin.digest}"
    if plugin.group == "channel":
        axes, targets = (
            tuple(map(str, values.listed(key, fields[key]))) if fields.get(key) else ()
            for key in ("axes", "targets")
        )
        if not set(axes) <= set(AXES) - set(parameters):
            raise refusal("axes", axes, f"among {', '.join(AXES)}, and not also in parameters")
        return ChannelFamily(
            plugin.name, modules["code"], axes, parameters, plugin.about, version, targets
        )
    knows = fields.get("knows", Learner.knows)
    if knows not in KNOWLEDGE:
        raise refusal("knows", knows, f"one of {', '.join(KNOWLEDGE)}")
    if taken := sorted(set(ASSUMPTIONS) & set(parameters)):
        raise SweepError(f"parameters.{taken[0]} is reserved: it changes what a learner is told")
    floor = fields.get("floor", Learner.floor)
    return Learner(
        plugin.name,
        modules.get("threshold"),
        modules.get("halfspace"),
        parameters,
        plugin.about,
        version,
        knows,
        active=values.flag("active", fields.get("active", Learner.active)),
        anytime=values.flag("anytime", fields.get("anytime", Learner.anytime)),
        floor=values.real("floor", floor, "from 0 to 1", lambda floor: 0 <= floor <= 1),
        guarantee=fields.get("guarantee"),
    )


def _module(plugin: Plugin, key: str) -> ModuleType:
    name = str(plugin.fields[key])
    try:
        if name in plugin.sources:
            module = sources.load(plugin.sources, name)
            source_digest(module)  # now, while the line cache holds this edit of the file
        else:
            module = import_module(name)
    except (Exception, SystemExit) as error:
        raise SweepError(f"importing {name} failed:\n{users_traceback(error)}") from None
    for function in _FUNCTIONS[plugin.group]:
        if not callable(getattr(module, function, None)):
            raise SweepError(f"{module.__file__} must define `{function}`")
    return module


def users_traceback(error: BaseException) -> str:
    """The traceback of `error`, without the frames of the sweep and of the import system."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        frame
        for frame in report.stack
        if not Path(frame.filename).is_relative_to(Path(__file__).parents[1])
        and "importlib" not in frame.filename
    ]
    return "".join(report.format(chain=False)).rstrip()
