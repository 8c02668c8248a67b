"""Tables that are already in memory: arrays, and frames of pandas or polars."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from algorithms.dataset import Dataset
from sweep.errors import SweepError
from sweep.tables.coding import code
from sweep.tables.raw import Column, Options, RawTable, check_size, plain, text


def from_memory(X: Any, y: Any, name: str, X_test: Any = None, y_test: Any = None) -> Dataset:
    """Features and their classes, coded as a file's would be. A pandas index is no feature.

    >>> from_memory([[1.5, "red"], [None, "blue"], [0.5, "red"]], [0, 1, 1], "mine").features
    array([[1.5, 0. , 1. ],
           [nan, 1. , 0. ],
           [0.5, 0. , 1. ]])
    """
    if (X_test is None) != (y_test is None):
        raise SweepError(f"{name}: a test set needs both X_test and y_test")
    test = None if X_test is None else from_arrays(f"the test set of {name}", X_test, y_test)
    return code(name, from_arrays(name, X, y), test, Options())


def from_arrays(source: str, X: Any, y: Any) -> RawTable:
    features, classes = _columns(source, "X", X), _columns(source, "y", y)
    if len(classes) != 1:
        raise SweepError(f"{source}: y must have one class for each row, not {len(classes)}")
    if features and len(features[0].cells) != len(classes[0].cells):
        raise SweepError(
            f"{source}: X has {len(features[0].cells):,} rows, and y has {len(classes[0].cells):,}"
        )
    return RawTable(source, features, replace(classes[0], name="y"), named=hasattr(X, "columns"))


def _columns(source: str, what: str, table: Any) -> list[Column]:
    if hasattr(table, "to_frame"):
        table = table.to_frame()
    if isinstance(table, pl.DataFrame):
        return [column for series in table for column in columns_of(source, series)]
    if hasattr(table, "columns"):
        return [
            column
            for name, series in table.items()
            for column in columns_of(source, _from_pandas(series).alias(str(name)))
        ]
    if hasattr(table, "toarray"):  # one of SciPy's sparse arrays
        check_size(source, *table.shape)
        table = table.toarray()
    try:
        array = np.asarray(table)
    except ValueError:
        raise SweepError(f"{source}: the rows of {what} differ in length") from None
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise SweepError(
            f"{source}: {what} must be real numbers or words, in a row for each point."
            f" It is {array.dtype} with the shape {array.shape}"
        )
    array = array[:, None] if array.ndim == 1 else array
    check_size(source, *array.shape)
    return [Column(str(place + 1), _cells(cells)) for place, cells in enumerate(array.T)]


def _cells(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind in "biuf":
        return array
    return text(
        None if cell in ("None", "nan", "<NA>") else cell for cell in array.astype(str).tolist()
    )


def _from_pandas(series: Any) -> pl.Series:
    if series.dtype == "category":
        return pl.Series(series.astype("string")).cast(pl.Categorical)
    has_lists = len(series) and isinstance(series.iloc[0], list | np.ndarray)
    mixed = series.dtype.kind == "O" and not has_lists
    return pl.Series(series.astype("string") if mixed else series)


def columns_of(source: str, series: pl.Series) -> list[Column]:
    """One column or, if the cells are lists of numbers, one for each place in them."""
    name, kind = plain(series.name), series.dtype
    if holds_lists(kind):
        return list_columns(source, name, [series], len(series))
    if kind.is_nested() or kind in (pl.Binary, pl.Object):
        raise SweepError(
            f"{source}, column {name!r}: a cell must be a number, a word or a list of numbers, not"
            f" {kind}. Name the column in task.table.ignore"
        )
    if kind.is_numeric() or kind == pl.Duration:
        return [Column(name, _numbers(series))]
    categorical = kind in (pl.Categorical, pl.Enum)
    return [Column(name, text(series.cast(pl.String)), categorical=categorical)]


def holds_lists(kind: pl.DataType) -> bool:
    return isinstance(kind, pl.List | pl.Array) and kind.inner.is_numeric()


def list_columns(source: str, name: str, pieces: Iterable[pl.Series], rows: int) -> list[Column]:
    """From a column of lists. It may come in pieces, so that only one copy is ever whole."""
    table, start = np.empty((rows, 0)), 0
    for piece in filter(len, pieces):
        lengths = (piece.list if piece.dtype == pl.List else piece.arr).len().fill_null(0)
        values = _numbers(piece.explode())
        if not start:
            table = np.empty((rows, lengths[0]), values.dtype)
        for row in ((lengths != table.shape[1]) | (lengths == 0)).arg_true()[:1]:
            raise SweepError(
                f"{source}, row {start + row + 1}, column {name!r}: a list of {lengths[row]}"
                " numbers. All must have the same length, above 0"
            )
        table[start : start + len(piece)] = values.reshape(len(piece), -1)
        start += len(piece)
    return [Column(name, cells) for cells in table.T]


def _numbers(series: pl.Series) -> np.ndarray:
    return (series if series.dtype == pl.Float32 else series.cast(pl.Float64)).to_numpy()
