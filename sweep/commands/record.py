"""What a results folder says of the command that filled it: no keys, and no paths of its author."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from algorithms.simulation.compiler import machine
from analysis.store.files import Files
from analysis.store.keys import without_keys
from analysis.store.runs import Run, Wanted, versions
from sweep.config.job import Config

_PATH_START = r"(?:^|(?<=[=,\[]))"
"""Where a path can begin in a value, in `key=value` or in a list."""


def shown_arguments(arguments: Sequence[str], files: Files) -> list[str]:
    """A URI can hold keys, which must reach neither a log nor the report."""
    out = f"out={files.shown}"
    return [out if text.startswith("out=") else without_keys(text) for text in arguments]


def run_record(
    config: Config,
    config_dir: Path | None,
    arguments: Sequence[str],
    files: Files,
    plan: Mapping[str, Wanted],
) -> Run:
    given = config.record(files.shown)
    if config_dir is not None:
        given["config_dir"] = "." if config_dir == Path.cwd() else str(config_dir)
    return Run(_portable(given), plan, _portable(arguments), versions() | machine())


def _portable(value: Any) -> Any:
    """A path within the working folder becomes relative, and any other absolute one `.../name`."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_portable, value))
    if not isinstance(value, str):
        return value
    relative = re.sub(rf"{_PATH_START}{re.escape(os.getcwd() + os.sep)}", "", value)
    return re.sub(rf"{_PATH_START}(?:[A-Za-z]:\\|/)(?:[^=,]*[/\\])?", ".../", relative)
