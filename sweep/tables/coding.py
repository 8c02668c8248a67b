"""From a table's cells to features: which columns count, and what numbers they become.

Every choice is made from the table itself, and a given test set is then coded in the same way.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from algorithms.dataset import Dataset
from sweep.errors import SweepError
from sweep.tables.account import Account
from sweep.tables.cells import (
    MISSING,
    NumberReader,
    in_order,
    mostly_different,
    translated,
    value_of,
    word,
)
from sweep.tables.classes import code_classes
from sweep.tables.raw import (
    INDEX_NAME,
    UNNAMED_INDEX,
    Column,
    Options,
    RawTable,
    as_text,
    check_size,
)

LARGEST, SMALLEST = 1e100, 1e-150
"""Beyond these the squares of a feature, and so its variance, could overflow or vanish."""
_ROUNDING = 8
"""Values that differ by no more than this many units of their last bit are one constant."""
_LEAST_COUNTED = 8
"""Fewer rows could count up by chance."""
_VALUES_AT_ONCE = 2**18


class _Feature(NamedTuple):
    column: Column
    values: np.ndarray
    """Numbers or, with `categories`, each row's place among them: −1 for none."""
    categories: Sequence[str] = ()

    @property
    def width(self) -> int:
        return len(self.categories) or 1


def code(name: str, raw: RawTable, test: RawTable | None, options: Options) -> Dataset:
    """Raises `SweepError` for a table that cannot be read without a guess."""
    parts = [raw] if test is None else [raw, test]
    for one in parts:
        if not len(one) or len(one.columns) + bool(one.label) < 2:
            raise SweepError(f"{one.source} needs rows with at least one feature and a class")
    account = Account(raw)
    label, columns = _choose(raw, options, account)
    labelled = [(one, label if one is raw else _partner(raw, one, label)) for one in parts]
    classes = code_classes(labelled, guessed=options.label is None and raw.label is None)
    features = [*_features(raw, columns, account)]
    if not features:
        raise SweepError(f"{raw.source} has no column left as a feature. {account.changes}")
    table = _allocate(raw, sum(map(len, parts)), features)
    _fill(table[: len(raw)], raw, features)
    if test is not None:
        _fill(table[len(raw) :], test, [*_test_features(raw, test, features)])
    _mend(table, len(raw), features, account)
    return Dataset(
        table,
        classes.labels,
        name,
        test_rows=len(table) - len(raw),
        row_numbers=np.concatenate([one.rows for one in parts]),
        reading=account.words(table.shape, label, classes),
    )


def _choose(raw: RawTable, options: Options, account: Account) -> tuple[Column, list[Column]]:
    """The column of classes, and those that may be features."""
    label = raw.label
    if options.label is not None:
        found = raw.find("label", options.label)
        if len(found) > 1:
            raise SweepError(f"{raw.source}: {len(found)} columns are called {options.label!r}")
        if label not in (None, found[0]):
            raise SweepError(
                f"{raw.source} keeps its classes apart from its columns: drop task.table.label"
            )
        label = found[0]
    ignored = {column for name in options.ignore for column in raw.find("ignore", name)}
    if label in ignored:
        raise SweepError(f"{raw.source}: column {label} holds the classes, and is also ignored")
    columns = []
    for column in raw.columns:
        if column in ignored:
            account.leave_out(column, "ignored")
        elif column is not label and _is_index(column):
            account.leave_out(column, "an index")
        elif column is not label:
            columns.append(column)
    if label is None and not columns:
        raise SweepError(f"{raw.source} has no column left for the classes. {account.changes}")
    return label or columns.pop(), columns


def _is_index(column: Column) -> bool:
    """Its format says so, or it has the name of one and a different whole number in each row."""
    if column.index or UNNAMED_INDEX.fullmatch(column.name):
        return True
    if not INDEX_NAME.fullmatch(column.name):
        return False
    numbers = np.array([*map(value_of, column.cells)] if column.is_text else column.cells, float)
    return _are_whole(numbers) and len(np.unique(numbers)) == len(numbers)


def _are_whole(numbers: np.ndarray) -> bool:
    return numbers.dtype.kind != "f" or bool((np.floor(numbers) == numbers).all())


def _counts_up(numbers: np.ndarray) -> bool:
    def rise(part: np.ndarray) -> bool:
        return bool((part[1:] > part[:-1]).all()) and _are_whole(part)

    return len(numbers) >= _LEAST_COUNTED and rise(numbers[:_LEAST_COUNTED]) and rise(numbers)


def _features(raw: RawTable, columns: Sequence[Column], account: Account) -> Iterator[_Feature]:
    reader = NumberReader(raw)
    for column in columns:
        numbers = reader.numbers(column)
        if numbers is None:
            counts = Counter(column.cells)
            categories = in_order(map(word, counts))
            different = sum(category.lower() not in MISSING for category in categories)
            filled = sum(count for cell, count in counts.items() if cell.lower() not in MISSING)
            if not column.categorical and mostly_different(different, filled):
                account.leave_out(column, "text that differs from row to row")
                continue
            account.code(column, len(categories))
            yield _Feature(column, _places(column.cells, categories), categories)
        elif np.isnan(numbers[0]) and np.isnan(numbers).all():
            account.leave_out(column, "empty")
        else:
            if _counts_up(numbers):
                account.suspect(column, "counts up the rows")
            elif INDEX_NAME.fullmatch(column.name) and _are_whole(numbers):
                account.suspect(column, "has the name of an index")
            yield _Feature(column, numbers)


def _places(cells: np.ndarray, categories: Sequence[str]) -> np.ndarray:
    places = {category: place for place, category in enumerate(categories)}
    return translated(cells, {cell: places.get(word(cell), -1) for cell in set(cells)}, np.int32)


def _partner(raw: RawTable, test: RawTable, column: Column) -> Column:
    """The test set's column for this one: by name or, if one of them has none, by place."""
    if column is raw.label or test.label or raw.label:
        if not (raw.label and test.label):
            raise SweepError(f"{test.source} must have the format of {raw.source}")
        if column is raw.label:
            return test.label
    if (raw.named and test.named) or test.sparse:
        ours, theirs = ([c for c in one.columns if c.name == column.name] for one in (raw, test))
        if test.sparse and not theirs:
            return Column(column.name, np.zeros(len(test)))
    else:
        ours, theirs = list(raw.columns), list(test.columns)
    if len(ours) != len(theirs):
        what = f"column {column}" if not theirs else f"{len(ours):,} columns"
        raise SweepError(f"{test.source} must have the {what} of {raw.source}")
    return theirs[ours.index(column)]


def _test_features(
    raw: RawTable, test: RawTable, features: Sequence[_Feature]
) -> Iterator[_Feature]:
    """A category that only the test set has is 0 in all of its column's features."""
    reader = NumberReader(test)
    for feature in features:
        column = _partner(raw, test, feature.column)
        if feature.categories:
            places = _places(as_text(column.cells), feature.categories)
            yield _Feature(column, places, feature.categories)
        else:
            yield _Feature(column, reader.required(column))


def _allocate(raw: RawTable, rows: int, features: Sequence[_Feature]) -> np.ndarray:
    widest = max(features, key=lambda feature: feature.width)
    advice = (
        f". Column {widest.column} alone has {widest.width:,} categories:"
        " name it in task.table.ignore"
    )
    width = sum(feature.width for feature in features)
    check_size(raw.source, rows, width, advice if widest.categories else "")
    return np.empty((rows, width))


def _owners(features: Sequence[_Feature]) -> list[_Feature]:
    """For each column of the table, the feature that it comes from."""
    return [feature for feature in features for _ in range(feature.width)]


def _fill(table: np.ndarray, raw: RawTable, features: Sequence[_Feature]) -> None:
    """A few rows at a time, so that the work stays in the processor's cache."""
    step = max(_VALUES_AT_ONCE // table.shape[1], 256)
    for start in range(0, len(table), step):
        block, place = table[start : start + step], 0
        for _, values, categories in features:
            own = values[start : start + step]
            if categories:
                block[:, place : place + len(categories)] = own[:, None] == range(len(categories))
            else:
                block[:, place] = own
            place += len(categories) or 1
        block += 0.0  # −0 and 0 must give one digest,
        block[np.isnan(block)] = np.nan  # and so must all kinds of NaN
        for row, place in np.argwhere(abs(block) > LARGEST)[:1].tolist():
            problem = f"{block[row, place]:g} is too large; the limit is {LARGEST:g}"
            raise raw.fault(start + row, _owners(features)[place].column, problem)


def _mend(table: np.ndarray, rows: int, features: Sequence[_Feature], account: Account) -> None:
    """Mend the columns that standardising would get wrong, judged by the first `rows`."""
    lows, highs = np.fmin.reduce(table[:rows]), np.fmax.reduce(table[:rows])
    has_gaps = np.isnan(table.sum(axis=0))
    for place, (column, values, _) in enumerate(_owners(features)):
        own, low, high = table[:, place], lows[place], highs[place]
        precision = np.finfo(np.float32 if values.dtype == np.float32 else np.float64)
        if 0 < high - low <= _ROUNDING * float(precision.eps) * abs(high):
            own[(low <= own) & (own <= high)] = float(f"{high:.{precision.precision - 1}g}")
            account.mend(column, "constant but for rounding")
        elif 0 < high - low < SMALLEST:
            power = -np.frexp(high - low)[1]
            own[:] = np.ldexp(own, power)
            account.mend(column, f"tiny, so multiplied by 2^{power}")
        if has_gaps[place]:
            account.fill(column, int(np.isnan(own).sum()))
