"""The learners and channels that the YAML files describe."""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml

from algorithms.plugins import ChannelFamily, Learner

CONF = Path(__file__).resolve().parent.parent / "conf"


def _descriptions(group: str) -> dict[str, dict[str, Any]]:
    files = sorted((CONF / group).glob("*.yaml"))
    return {file.stem: yaml.safe_load(file.read_bytes()) for file in files}


@cache
def learners() -> dict[str, Learner]:
    found = {}
    for name, fields in _descriptions("algorithm").items():
        for kind in fields.keys() & {"threshold", "halfspace"}:
            fields[kind] = import_module(fields[kind])
        found[name] = Learner(name, **fields | {"version": str(fields["version"])})
    return found


@cache
def channels() -> dict[str, ChannelFamily]:
    return {
        name: ChannelFamily(
            name,
            import_module(fields["code"]),
            tuple(fields.get("axes", ())),
            fields.get("parameters", {}),
            fields["about"],
            str(fields["version"]),
            tuple(fields.get("targets", ())),
        )
        for name, fields in _descriptions("channel").items()
    }
