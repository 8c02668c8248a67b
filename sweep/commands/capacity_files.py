"""The capacity command's CSV files: a class of hypotheses, a policy, and what is written back."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from algorithms.capacity.model import SUM_TOLERANCE
from algorithms.capacity.policies import Tree, refuse_large_table
from algorithms.steps import Table
from sweep.errors import SweepError


class NamedClass(NamedTuple):
    table: Table
    thetas: list[str]
    points: list[str]
    labels: list[str]

    def point(self, name: str, where: str) -> int:
        return _index(self.points, name, f"{where}: the point")

    def label(self, name: str, where: str) -> int:
        return _index(self.labels, name, f"{where}: the label")


def _index(names: list[str], name: str, what: str) -> int:
    if name not in names:
        raise SweepError(f"{what} {name!r} is not one of {', '.join(names)}")
    return names.index(name)


def _records(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """The cells under `columns`, row by row, each with its place for messages."""
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
        lines = text.splitlines(keepends=True)
        # A spreadsheet may have a title above its header.
        named = (set(columns) <= set(re.split(r'\s*[,;\t"]\s*', s.strip().lower())) for s in lines)
        start = next((number for number, found in enumerate(named) if found), len(lines))
        delimiter = max(",;\t", key="".join(lines[start : start + 1]).count)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        header = [cell.strip().lower() for cell in next(reader, [])]
        rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except OSError as error:
        raise SweepError(f"cannot read {path}: {error.strerror}") from None
    except (UnicodeError, csv.Error):
        raise SweepError(f"{path} is not CSV in UTF-8: save it as 'CSV UTF-8'") from None
    if any(header.count(column) != 1 for column in columns):
        raise SweepError(f"{path} needs a header with each of {', '.join(columns)} once")
    for number, cells in rows:
        if not any(cells) or [cell.lower() for cell in cells] == header:
            continue
        where = f"{path}, line {number}"
        if any(cells[len(header) :]) or len(cells) <= max(map(header.index, columns)):
            raise SweepError(f"{where}: {len(cells)} fields, but the header has {len(header)}")
        yield where, [cells[header.index(column)] for column in columns]


def _probability(text: str, where: str) -> float:
    """No probability has a thousands separator, so a comma can only be a decimal comma."""
    number = text.replace(",", ".").removesuffix("%").strip()
    try:
        value = float(Fraction(number) if "/" in number else number)
    except (ValueError, ArithmeticError):
        value = np.nan
    value /= 100 if text.endswith("%") else 1
    if not 0 <= value <= 1:
        raise SweepError(f"{where}: the probability {text!r} must be a number from 0 to 1")
    return value


def read_class(path: Path) -> NamedClass:
    """Rows of theta, x, y and probability. Names are text; a row that is left out is 0."""
    entries: dict[tuple[str, ...], float] = {}
    for where, (*names, probability) in _records(path, ("theta", "x", "y", "probability")):
        if not all(names):
            raise SweepError(f"{where}: theta, x and y each need a name")
        if tuple(names) in entries:
            raise SweepError(f"{where}: theta, x, y = {', '.join(names)} is given twice")
        entries[tuple(names)] = _probability(probability, where)
    if not entries:
        raise SweepError(f"{path} has no rows")
    axes = [{name: i for i, name in enumerate(dict.fromkeys(axis))} for axis in zip(*entries)]
    thetas, points, labels = map(list, axes)
    if len(labels) < 2:
        raise SweepError(f"{path} has only the label {labels[0]!r}: give a row for each label")
    shape = len(thetas), len(points), len(labels)
    refuse_large_table(shape)
    table = np.zeros(shape)
    for key, value in entries.items():
        table[tuple(axis[name] for axis, name in zip(axes, key))] = value
    sums = table.sum(axis=2)
    for theta, x in np.argwhere(abs(sums - 1) > SUM_TOLERANCE):
        raise SweepError(
            f"{path}: the probabilities of theta {thetas[theta]!r} at x {points[x]!r} "
            f"sum to {sums[theta, x]:.6g}, not 1. Is a row missing, a name spelled in two "
            "ways, or a number rounded? A fraction such as 1/3 is exact"
        )
    return NamedClass(table, thetas, points, labels)


def read_policy(path: Path, named: NamedClass) -> Tree:
    """Rows of the labels so far, joined by >, and the x to ask next."""
    tree: Tree = {}
    joint = " > " if any(">" in name for name in named.labels) else ">"
    for where, (seen, x) in _records(path, ("labels", "x")):
        labels = tuple(named.label(name.strip(), where) for name in seen.split(joint) if seen)
        if labels in tree:
            raise SweepError(f"{where}: the labels {seen!r} are given twice")
        tree[labels] = named.point(x, where)
    return tree


def write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(rows)
