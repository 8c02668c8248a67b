"""A task with `reads_table` has keys such as `path` and `label`, and gets the table as `data`."""

import glob
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from os.path import expanduser
from pathlib import Path
from typing import Any, NamedTuple

from algorithms.dataset import Dataset
from analysis.store.runs import Run
from sweep import console
from sweep.errors import SweepError, refusal

Axes = Mapping[str, Sequence[Any]]
"""The values of a task's keys. Those that say how to read a table are text or None."""


class _Source(NamedTuple):
    path: str
    test_path: str | None
    label: str | None


def read_tables(task: str, axes: Axes) -> list[Dataset]:
    """The table of each `path` and `label`, and say what was read. Equal data counts once."""
    paths = axes.get("path", [None])
    if not paths or None in paths:
        raise SweepError(f"the task {task} needs a file: add task.{task}.path=FILE.csv")
    tables = [path for path in paths if isinstance(path, Dataset)]
    sources = _sources(task, axes, [path for path in paths if isinstance(path, str)])
    tables += [replace(_read(task, axes, one), name=_name(one, sources)) for one in sources]
    found: dict[str, Dataset] = {}
    for table in tables:
        if (first := found.setdefault(table.digest, table)) is table:
            console.say(f"{table.name}: {table.reading}")
        else:
            console.note(f"{table.name} holds the same data as {first.name}, so it runs once.")
    return list(found.values())


def find_again(task: str, digest: str, runs: Iterable[Run]) -> Dataset:
    """A stored curve's table, of which a results folder has no copy.

    The folder has each sweep's relative path. Of an absolute one it has only the file's name.
    """
    tried: list[str] = []
    for run in runs:
        axes = dict(run.config.get("task", {}).get(task, {}))
        for key in {"path", "test_path"} & axes.keys():
            axes[key] = [path and path.removeprefix(".../") for path in axes[key]]
        tried += axes.get("path", [])
        for source, table in _readable(task, axes):
            if table.digest == digest:
                return replace(table, name=Path(source.path).name)
    raise SweepError(
        f"this curve's table is not here, or has changed: put the file that its sweep read at"
        f" {' or '.join(dict.fromkeys(tried)) or 'where it was'}, relative to the current folder"
    )


def _readable(task: str, axes: Axes) -> Iterator[tuple[_Source, Dataset]]:
    paths = axes.get("path", [])
    for group in [paths] if any(axes.get("test_path", [])) else [[path] for path in paths]:
        with suppress(SweepError):
            for source in _sources(task, axes, group):
                with suppress(SweepError):
                    yield source, _read(task, axes, source)


def _sources(task: str, axes: Axes, patterns: Sequence[str]) -> list[_Source]:
    """`label` is an axis. The test sets pair with the paths in order."""
    paths = _matches(f"task.{task}.path", patterns)
    tests = _matches(f"task.{task}.test_path", [*filter(None, axes.get("test_path", []))])
    if len(tests) not in (0, 1, len(paths)) or (tests and not paths):
        allowed = f"one file for all, or one for each of the {len(paths)} in task.{task}.path"
        raise refusal(f"task.{task}.test_path", tests, allowed)
    pairs = zip(paths, tests if len(tests) > 1 else [next(iter(tests), None)] * len(paths))
    labels = axes.get("label", [None])
    return [*dict.fromkeys(_Source(*pair, label) for pair in pairs for label in labels)]


def _matches(key: str, patterns: Sequence[str]) -> list[str]:
    """Only * is special, since brackets are common in the names of files."""
    paths = []
    for pattern in patterns:
        found = [pattern]
        if "*" in pattern:
            escaped = glob.escape(expanduser(pattern)).replace("[*]", "*")
            found = sorted(p for p in glob.glob(escaped, recursive=True) if Path(p).is_file())
        if not found:
            raise SweepError(f"{key}={pattern}: no file matches")
        paths += found
    return paths


def _read(task: str, axes: Axes, source: _Source) -> Dataset:
    # These load polars, which most sweeps do later.
    from sweep.tables.formats import FORMATS, read_table
    from sweep.tables.raw import Options

    format = _choice(task, axes, "format", [*FORMATS])
    header = _choice(task, axes, "header", ["true", "false"])
    ignore = tuple(name for name in axes.get("ignore", []) if name is not None)
    options = Options(source.label, format, header == "true" if header else None, ignore)
    return read_table(source.path, options, source.test_path)


def _choice(task: str, axes: Axes, key: str, known: Sequence[str]) -> str | None:
    given = [str(value).lower() for value in axes.get(key, []) if value is not None]
    if given and (len(given) > 1 or given[0] not in known):
        shown = given if len(given) > 1 else given[0]
        raise refusal(f"task.{task}.{key}", shown, f"one of {', '.join(known)}")
    return given[0] if given else None


def _name(source: _Source, sources: Sequence[_Source]) -> str:
    """The file's name, with as many of its folders, and its label, as tell it from the others."""
    parts, *others = (Path(one.path).absolute().parts for one in (source, *sources))
    depth = 1
    while any(other != parts and other[-depth:] == parts[-depth:] for other in others):
        depth += 1
    name, rivals = Path(*parts[-depth:]).as_posix(), [s for s in sources if s.path == source.path]
    if len({one.label for one in rivals}) > 1:
        name += f" by {source.label or 'its last column'}"
    if len({one.test_path for one in rivals}) > 1:
        name += f" tested on {Path(str(source.test_path)).name}"
    return name
