"""Compose the defaults, a cluster, experiments and overrides into one plain dictionary.

Hydra reads clean copies of the files from a temporary folder. Given the files themselves, it
would pass over a user's experiment that is named like ours or ends in .yml, and would need a
`@package` line, which a byte-order mark hides.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from sweep import console, yamlfile
from sweep.config.overrides import Override
from sweep.errors import SweepError, refusal, shown, unknown
from sweep.plugins.catalog import CONF, SUFFIXES, Catalog

_SECTIONS = ("grid", "algorithm", "channel", "resampling", "analysis", "cluster")
_CLUSTER_KEYS = ("kind", "workers", "address", "timeout")


def defaults() -> dict[str, Any]:
    """Every key that a config may have, but for those of plug-ins."""
    schema = yamlfile.read(CONF / "config.yaml")
    del schema["defaults"]
    return schema | {"cluster": dict.fromkeys(_CLUSTER_KEYS)}


def compose(catalog: Catalog, overrides: Sequence[Override]) -> dict[str, Any]:
    """The resolved config. Its keys are known ones; its values are not yet checked."""
    stage = _Stage(catalog)
    chosen = {key: value for key, value in overrides if key in ("experiment", "cluster")}
    choices, names = [], []
    if chosen.get("experiment") is not None:
        experiments = chosen["experiment"]
        given = experiments if isinstance(experiments, list) else [experiments]
        names = [_experiment_name(catalog, name) for name in given]
        staged = [stage.add("experiment", name, f"experiment={name}") for name in names]
        choices.append(f"+experiment=[{','.join(staged)}]")
    if "cluster" in chosen:
        subject = f"cluster={shown(chosen['cluster'])}"
        choices.append(f"cluster={stage.add('cluster', chosen['cluster'], subject)}")
    try:
        config = stage.compose(choices)
        for key, value in overrides:
            if key not in chosen:
                _override(config, key, value, stage.schema)
        resolved: Any = OmegaConf.to_container(OmegaConf.create(config), resolve=True)
    except (HydraException, OmegaConfBaseException) as error:
        reason = str(error.__cause__ or error).partition("\n")[0]
        subject = getattr(error, "full_key", None) or "cannot compose the config"
        raise SweepError(f"{subject}: {reason}") from None
    if resolved["out"] is None:
        resolved["out"] = f"results/{'+'.join(names) or 'default'}"
    return resolved


def _experiment_name(catalog: Catalog, given: Any) -> str:
    """An experiment is given by its name, or by its file."""
    path = Path(str(given)).expanduser()
    if path.suffix.lower() not in SUFFIXES:
        return str(given)
    if path.is_file():
        catalog.add("experiment", path)
    elif path.name != given:
        raise SweepError(f"experiment={given}: there is no such file")
    return path.stem


class _Stage:
    """The files that one composition needs, under names that Hydra's grammar accepts."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog, self.schema = catalog, defaults()
        self._files: dict[str, dict[str, Any]] = {}
        self._open: list[Path] = []
        root = yamlfile.read(CONF / "config.yaml")
        root["defaults"][0]["cluster"] = self.add("cluster", root["defaults"][0]["cluster"], "")
        self._files["config"] = _with_whole_ranges(root)

    def add(self, group: str, name: Any, subject: str) -> str:
        path = self.catalog.find(group, name, subject)
        if path in self._open:
            raise SweepError(f"{subject}: {name} includes itself; give your file another name")
        if self.catalog.replaces(group, name):
            console.note(f"{path} takes the place of the built-in {group} {name}.")
        self._open.append(path)
        content = yamlfile.read(path)
        if group == "experiment":
            content = self._experiment(content, path)
        else:
            _check_keys({"cluster": content}, self.schema, f"{path}: ")
        self._open.pop()
        staged = f"f{len(self._files)}"
        self._files[f"{group}/{staged}"] = content
        return staged

    def _experiment(self, content: dict[str, Any], path: Path) -> dict[str, Any]:
        entries = content.pop("defaults", None) or []
        entries = list(entries) if isinstance(entries, list) else [entries]
        if isinstance(content.get("cluster"), str):
            entries.append({"cluster": content.pop("cluster")})
        content = {k: v for k, v in content.items() if v is not None or k not in _SECTIONS}
        _check_keys(content, self.schema, f"{path}: ")
        included, clusters = [], []
        for entry in entries:
            subject = f"{path}: {shown(entry)}"
            pairs = entry.items() if isinstance(entry, dict) else [("experiment", entry)]
            for key, name in pairs:
                group = str(key).removeprefix("override").strip(" /")
                if name == "_self_":
                    included.append(name)
                elif group == "experiment":
                    name = str(name).removeprefix("/experiment/")
                    included.append(self.add(group, _experiment_name(self.catalog, name), subject))
                elif group == "cluster":
                    clusters = [{"override /cluster": self.add(group, name, subject)}]
                else:
                    raise SweepError(f"{subject}: defaults can name experiments and a cluster")
        if "_self_" not in included:
            included.append("_self_")
        return {"defaults": included + clusters, **_with_whole_ranges(content)}

    def compose(self, choices: list[str]) -> dict[str, Any]:
        with TemporaryDirectory() as folder, _own_hydra():
            for name, content in self._files.items():
                path = Path(folder, f"{name}.yaml")
                path.parent.mkdir(exist_ok=True)
                header = "# @package _global_\n" if name.startswith("experiment/") else ""
                text = json.dumps(content, ensure_ascii=False, default=str)
                path.write_text(header + text, "utf-8")
            with hydra.initialize_config_dir(folder, version_base="1.3"):
                config: Any = OmegaConf.to_container(hydra.compose("config", choices))
        budgets = config["grid"]["n"]
        if isinstance(budgets, list) and len(budgets) == 1 and isinstance(budgets[0], dict):
            config["grid"]["n"] = budgets[0]
        return config


def _with_whole_ranges(content: dict[str, Any]) -> dict[str, Any]:
    """Put a range of n in a list, so that it replaces an earlier n and is not merged with it."""
    if isinstance(content.get("grid", {}).get("n"), dict):
        content["grid"]["n"] = [content["grid"]["n"]]
    return content


@contextmanager
def _own_hydra() -> Iterator[None]:
    """The caller may be a Hydra application itself, and Hydra allows one at a time."""
    shared = GlobalHydra.instance()
    callers, shared.hydra = shared.hydra, None
    try:
        yield
    finally:
        GlobalHydra.instance().hydra = callers


def _override(config: dict[str, Any], key: str, value: Any, schema: dict[str, Any]) -> None:
    *parents, leaf = key.split(".")
    if isinstance(value, dict) and key.partition(".")[0] in _SECTIONS and key != "grid.n":
        for name, item in value.items():
            _override(config, f"{key}.{name}", item, schema)
        return
    nested = {leaf: value}
    for parent in reversed(parents):
        nested = {parent: nested}
    _check_keys(nested, schema, "")
    for parent in parents:
        if not isinstance(config.get(parent), dict):
            config[parent] = {}
        config = config[parent]
    config[leaf] = value


def _check_keys(content: dict[str, Any], schema: dict[str, Any], where: str) -> None:
    for key, value in content.items():
        if key not in schema:
            homes = [s for s in _SECTIONS if key in schema[s]]
            if homes:
                raise SweepError(f"{where}{key}={shown(value)}: unknown key; use {homes[0]}.{key}")
            if str(key).partition(".")[0] in _SECTIONS:
                raise SweepError(f"{where}{key}: in a file, indent a key under its section")
            raise unknown(f"{where}{key}={shown(value)}", "key", key, schema)
        if key in _SECTIONS and not isinstance(value, dict):
            hint = f" (did you mean grid.{key}?)" if key in schema["grid"] else ""
            raise refusal(f"{where}{key}", value, f"a section of keys{hint}")
        if key in _SECTIONS and schema[key]:
            for name, item in value.items():
                if name not in schema[key]:
                    raise unknown(f"{where}{key}.{name}={shown(item)}", "key", name, schema[key])
