"""The keys that a config may have, which conf/config.yaml lists, and how an override sets one."""

from collections.abc import Iterator
from copy import deepcopy
from functools import cache
from typing import Any

from sweep import values, yamlfile
from sweep.config.overrides import Override
from sweep.errors import SweepError, refusal, shown, unknown
from sweep.plugins.catalog import CONF

Key = tuple[str, ...]


@cache
def _schema() -> dict[str, Any]:
    schema = yamlfile.read(CONF / "config.yaml")
    del schema["defaults"]
    return schema | {"cluster": yamlfile.read(CONF / "cluster/remote.yaml") | {"kind": "local"}}


def defaults() -> dict[str, Any]:
    """Every key with its default, but for the parameters of plug-ins."""
    return deepcopy(_schema())


def sections() -> list[str]:
    """The keys that hold other keys. Those that are empty by default are for plug-ins."""
    return [name for name, value in _schema().items() if isinstance(value, dict)]


def check(content: dict[str, Any], where: str = "") -> None:
    """Refuse an unknown key. `where` opens the message."""
    schema = _schema()
    for key, value in content.items():
        if key not in schema:
            if homes := [section for section in sections() if key in schema[section]]:
                raise SweepError(f"{where}{key}={shown(value)}: unknown key; use {homes[0]}.{key}")
            if str(key).partition(".")[0] in sections():
                raise SweepError(f"{where}{key}: in a file, indent a key under its section")
            raise unknown(f"{where}{key}={shown(value)}", "key", key, schema)
        if key in sections() and not isinstance(value, dict):
            hint = f" (did you mean grid.{key}?)" if key in schema["grid"] else ""
            raise refusal(f"{where}{key}", value, f"a section of keys{hint}")
        if key in sections() and schema[key]:
            for name, item in value.items():
                if name not in schema[key]:
                    raise unknown(f"{where}{key}.{name}={shown(item)}", "key", name, schema[key])


def leaves(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each value within sections, with its key. A range of n is one value."""
    if isinstance(value, dict) and key != ("grid", "n") and (not key or key[0] in sections()):
        for name, item in value.items():
            yield from leaves(item, (*key, name))
    else:
        yield key, value


def put(config: dict[str, Any], key: Key, value: Any) -> dict[str, Any]:
    """Set a key, making its sections as needed. Returns `config`."""
    section = config
    for name in key[:-1]:
        if not isinstance(section.get(name), dict):
            section[name] = {}
        section = section[name]
    section[key[-1]] = value
    return config


def apply(config: dict[str, Any], override: Override) -> None:
    """Set `key=value`, or with `~key` return the key to its default."""
    key = tuple(override.key.lstrip("~").split("."))
    if override.key.startswith("~"):
        _reset(config, key, override)
        return
    for leaf, value in leaves(override.value, key):
        check(put({}, leaf, value))
        put(config, leaf, value)


def _reset(config: dict[str, Any], key: Key, override: Override) -> None:
    section, usual = config, defaults()
    for name in key[:-1]:
        section, usual = (
            part[name] if isinstance(part.get(name), dict) else {} for part in (section, usual)
        )
    if key[-1] not in section:
        raise unknown(str(override), "key", key[-1], section)
    now = section.pop(key[-1])
    if override.value is not None and _read(override.value) != _read(now):
        raise SweepError(f"{override}: its value is {shown(now)}")
    if key[-1] in usual:
        section[key[-1]] = usual[key[-1]]


def _read(value: Any) -> Any:
    return list(map(_read, value)) if isinstance(value, list) else values.scalar(value)
