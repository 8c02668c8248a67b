"""The shell commands that give a report's rows, and those to run next."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from pathlib import Path
from typing import Any

from analysis.options import Options, as_list
from analysis.report.content import listed
from analysis.store.curve_info import WORST, CurveInfo
from analysis.store.files import Files
from analysis.store.folder import Folder
from analysis.store.results import Results
from analysis.store.runs import Run

_NO_EFFECT_ON_ROWS = ("cluster", "dry_run", "config_dir", "about", "objects")
_DEFAULTS = {
    *("grid.d=1", "seed=0", "target=uniform", "metrics=[error,excess_risk]", "estimator=plain"),
    *("resampling.populations=16", "resampling.size=2000", "stop.delta=0.05"),
}
"""Left out of a command. No release may change a default, and a test checks these."""
_DEFAULT_AXES = {"p": ["0.1"], "kappa": ["2", "2.0"], "mu": ["0.5"]}
"""Left out where no curve has that axis."""
_MOST_NAMED = 6
_PLAIN_WORD = re.compile(r"[A-Za-z_][\w./-]*", re.ASCII)


def commands(results: Results, to: Files, given: Mapping[str, Any]) -> list[str]:
    """The sweeps that planned the report's curves, oldest first, and then the analysis."""
    chosen = {member.stored.id for members in results.seeds.values() for member in members}
    folders = [_short(folder.files) for folder in results.folder.folders]
    if len(set(folders)) < len(folders):
        folders = [f"{name}-{place}" for place, name in enumerate(folders, 1)]
    sweeps = [
        sweep_command(run, out, _axes(results))
        for folder, out in zip(results.folder.folders, folders)
        for run in (results.runs if len(folders) == 1 else folder.runs())
        if not (chosen.isdisjoint(run.plan) or run.config.get("objects"))
    ]
    flags = [*["--out", _short(to)] * (folders != [_short(to)]), *_flags(results, given)]
    closing = [shlex.join(["python", "-m", "analysis", *folders, *flags])] * bool(flags)
    return [*dict.fromkeys(sweeps), *closing]


def analysis_command(folder: Files) -> str:
    return shlex.join(["python", "-m", "analysis", _short(folder)])


def objects(results: Results) -> str:
    """The names of the Python objects that the sweeps were given, which no command can name."""
    names = (name for run in results.runs for name in run.config.get("objects") or ())
    return listed(list(dict.fromkeys(names)), _MOST_NAMED)


def changed_sweep(
    results: Results, info: CurveInfo, changes: Mapping[str, Any], suffix: str = ""
) -> str | None:
    """The command of the last sweep that planned a curve, with some of its keys changed.

    Args:
        results: which holds the curve.
        info: the curve. The result is None if no command can run it.
        changes: by dotted key, such as {"grid.channel": "bsc"}. None removes a key or a group.
        suffix: added to the name of the results folder, for a sweep that belongs in another.
    """
    run = last_run(results, info)
    if run is None or run.config.get("objects"):
        return None
    config = deepcopy(dict(run.config))
    for key, value in changes.items():
        *groups, name = key.split(".")
        reduce(lambda node, group: node.setdefault(group, {}), groups, config)[name] = value
    holder = next(one for one in results.folder.folders if _holds(results, one, run))
    axes = {*_axes(results), *(key.removeprefix("grid.") for key in changes)}
    return sweep_command(replace(run, config=config), _short(holder.files) + suffix, axes)


def _axes(results: Results) -> set[str]:
    return {axis for info in results.infos for axis in info.curve.channel.parameters}


def _holds(results: Results, folder: Folder, run: Run) -> bool:
    return len(results.folder.folders) == 1 or any(one.id == run.id for one in folder.runs())


def last_run(results: Results, info: CurveInfo) -> Run | None:
    """The last that planned a curve, one of its seeds, or a target that it is the worst of."""
    curves = [info.curve]
    if info.curve.target == WORST:
        curves = [one for one in results.seeds if replace(one, target=WORST) == info.curve]
    stored = [member.stored.id for one in curves for member in results.seeds.get(one, ())]
    return next((run for run in results.runs[::-1] if any(c in run.plan for c in stored)), None)


def _short(files: Files) -> str:
    """The page may be passed on, so it gives no absolute path of this machine."""
    if "://" in files.shown or not Path(files.shown).is_absolute():
        return files.shown
    path = Path(files.shown)
    return path.relative_to(Path.cwd()).as_posix() if Path.cwd() in path.parents else path.name


def _flags(results: Results, given: Mapping[str, Any]) -> Iterator[str]:
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')}"
        if name == "where":
            yield from (word for one in results.selection.conditions for word in (flag, one))
        elif isinstance(value, bool):
            yield from [flag] if value else [f"--no-{flag[2:]}"] * hasattr(Options, name)
        elif value is not None:
            yield from (flag, *map(str, as_list(value)))


def sweep_command(run: Run, out: str, axes: Collection[str] = ()) -> str:
    """The keys are spelt out, since an experiment's file may have been edited since the run."""
    config = {key: value for key, value in run.config.items() if key not in _NO_EFFECT_ON_ROWS}
    config["analysis"] = {
        name: value
        for name, value in (config.get("analysis") or {}).items()
        if value not in (getattr(Options, name, None), [])
    }
    config["out"] = out
    folder = run.config.get("config_dir")
    unused = (axis for axis in _DEFAULT_AXES if axis not in axes)
    usual = _DEFAULTS | {f"grid.{axis}={value}" for axis in unused for value in _DEFAULT_AXES[axis]}
    words = [f"--config-dir={folder}"] * bool(folder)
    words += [word for word in _overrides(config) if word not in usual]
    return shlex.join(["python", "-m", "sweep", *words])


def _overrides(config: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in config.items():
        key = prefix + name
        if isinstance(value, Mapping):
            yield from _overrides(value, f"{key}.")
        elif key == "out":  # taken as it is typed
            yield f"out={value}"
        elif key == "grid.n":
            yield f"grid.n={_budgets(value)}"
        elif value is not None:
            single = isinstance(value, list) and len(value) == 1 and not isinstance(value[0], list)
            yield f"{key}={_spelt(value[0] if single else value)}"


def _budgets(n: Sequence[int]) -> str:
    steps = {later - earlier for earlier, later in pairwise(n)}
    if len(n) > 4 and len(steps) == 1:
        return f"{{from:{n[0]},to:{n[-1]},step:{steps.pop()}}}"
    return _spelt(n)


def _spelt(value: Any) -> str:
    """In the grammar of Hydra's overrides."""
    if isinstance(value, list):
        return f"[{','.join(map(_spelt, value))}]"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    if _PLAIN_WORD.fullmatch(value) and value.lower() not in (
        "null",
        "true",
        "false",
        "inf",
        "nan",
    ):
        return value
    return '"{}"'.format(value.replace('"', r"\""))
