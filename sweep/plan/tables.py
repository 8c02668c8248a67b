"""A task with `reads_table` has the keys `path` and `label`, and gets the table as `data`."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from algorithms.dataset import Dataset
from analysis.store.runs import Run
from sweep.errors import SweepError


def read_tables(task: str, axes: Mapping[str, list[Any]]) -> list[Dataset]:
    """The table of each `path` and `label`. Files with equal data count once."""
    paths = axes.get("path", [None])
    if None in paths:
        raise SweepError(f"the task {task} needs a file: add task.{task}.path=FILE.csv")
    found: dict[str, Dataset] = {}
    for path, label in product(paths, axes.get("label", [None])):
        table = _read(path, label)
        found.setdefault(table.digest, table)
    return list(found.values())


def _read(path: str, label: str | None) -> Dataset:
    from sweep.plan.table_file import read_table  # it loads polars, which most sweeps do later

    return Dataset(*read_table(Path(path).expanduser(), label), Path(path).name)


def find_again(task: str, digest: str, runs: Iterable[Run]) -> Dataset:
    """A stored curve's table, of which a results folder has no copy.

    The folder has each sweep's relative path. Of an absolute one it has only the file's name.
    """
    places = list(dict.fromkeys(_places(task, runs)))
    for path, label in places:
        try:
            if (table := _read(path, label)).digest == digest:
                return table
        except SweepError:
            continue
    paths = " or ".join(dict.fromkeys(path for path, _ in places))
    raise SweepError(
        f"this curve's table is not here, or has changed: put the file that its sweep read at"
        f" {paths or 'where it was'}, relative to the current folder"
    )


def _places(task: str, runs: Iterable[Run]) -> Iterator[tuple[str, str | None]]:
    for run in runs:
        axes = run.config.get("task", {}).get(task, {})
        paths = [path.removeprefix(".../") for path in axes.get("path", [])]
        yield from product(paths, axes.get("label", [None]))
