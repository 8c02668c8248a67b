"""The formats that a table can have. A new one is a function here and a row of `FORMATS`."""

import csv
import io
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from algorithms.dataset import Dataset
from sweep.errors import SweepError, unknown
from sweep.tables import delimited, files
from sweep.tables.coding import code
from sweep.tables.memory import columns_of, from_arrays, holds_lists, list_columns
from sweep.tables.raw import Column, Options, RawTable, check_size, count_features, plain, text

_BUNDLED_PREFIX = "sklearn:"
_BUNDLED = ("breast_cancer", "digits", "iris", "wine")
_CELLS_AT_ONCE = 500_000
_DAMAGE = (
    *(ValueError, EOFError, csv.Error, zlib.error, zipfile.BadZipFile),
    *(pa.ArrowException, pl.exceptions.PolarsError),
)


def _parquet(source: str, file: IO[bytes], options: Options) -> RawTable:
    _check_unpacked(source, file)
    parquet = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
    schema, about = parquet.schema_arrow, parquet.metadata
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    # An ignored column is not read, so it may hold anything, such as the images of embeddings.
    read = [name for name in schema.names if name not in options.ignore]
    chunks = [
        about.row_group(group).column(place)
        for group in range(about.num_row_groups)
        for place in range(about.num_columns)
        if about.schema.column(place).path.partition(".")[0] not in options.ignore
    ]
    in_lists = sum(chunk.num_values for chunk in chunks) // max(about.num_rows, 1) - len(read)
    named = count_features([name for name in read if name not in index], Options())
    check_size(source, about.num_rows, named + in_lists)
    columns: list[Column] = []
    for name, kind in pl.DataFrame(schema.empty_table()).schema.items():
        if name not in read:
            found = [Column(plain(name), np.zeros(about.num_rows, dtype=bool))]
        elif holds_lists(kind):
            batches = parquet.iter_batches(_CELLS_AT_ONCE // max(in_lists, 1) + 1, columns=[name])
            pieces = (pl.Series(batch.column(0)) for batch in batches)
            found = list_columns(source, plain(name), pieces, about.num_rows)
        else:
            found = columns_of(source, pl.Series(name, parquet.read([name]).column(0)))
        columns += [replace(one, index=name in index) for one in found]
    return RawTable(source, columns)


def _arff(source: str, file: IO[bytes], options: Options) -> RawTable:
    # scikit-learn's copy of liac-arff. SciPy's reader lacks strings and sparse rows.
    from sklearn.externals import _arff as liac

    files.check_lines(source, file, 0, spare=100_000)
    try:
        found = liac.load(_arff_lines(file), return_type=liac.DENSE_GEN)
        names = [plain(name) for name, _ in found["attributes"]]
        features = count_features(names, options)
        check_size(source, 0, features)
        files.check_lines(source, file, features, spare=100_000)
        rows = liac.load(_arff_lines(file), return_type=liac.DENSE_GEN)["data"]
        kinds = [kind for _, kind in found["attributes"]]
        makers = [partial(np.array, dtype=float) if kind == "NUMERIC" else text for kind in kinds]
        pieces = [[make([]) for make in makers]]
        while piece := list(islice(rows, _CELLS_AT_ONCE // len(names) + 1)):
            pieces.append([make(cells) for make, cells in zip(makers, zip(*piece))])
    except liac.ArffException as error:
        raise ValueError(str(error).replace(" at line -1", "")) from None
    columns = [
        Column(name, np.concatenate(cells), categorical=isinstance(kind, list))
        for name, kind, cells in zip(names, kinds, zip(*pieces))
    ]
    return RawTable(source, columns)


def _arff_lines(file: IO[bytes]) -> Iterator[str]:
    """Weka reads an `integer` as any number, where liac-arff cuts it; a date is text to us."""
    attribute = r"""(?i)^\s*@attribute\s+('[^']*'|"[^"]*"|\S+)\s+"""
    for line in map(bytes.decode, file):
        if line.lstrip().startswith("@"):
            line = re.sub(attribute + r"(integer|real)\b.*", r"@attribute \1 numeric", line)
            line = re.sub(attribute + r"date\b.*", r"@attribute \1 string", line)
            line = re.sub(r"^\s*(@\w+)\s+", r"\1 ", line)
        yield line


def _libsvm(source: str, file: IO[bytes], options: Options) -> RawTable:
    from sklearn.datasets import load_svmlight_file

    numbers = re.findall(rb"#.*|\s(\d{1,30}):", files.head(file))
    early = max(map(int, filter(None, numbers)), default=0)  # the features of the first lines
    check_size(source, 0, early)
    files.check_lines(source, file, early, spare=1000)
    try:
        sparse, classes = load_svmlight_file(file, zero_based=True)
    except OverflowError:
        raise ValueError("a feature's number is too large") from None
    first = int(sparse.indices.min(initial=1) > 0)  # most files count from 1, but not all
    check_size(source, sparse.shape[0], sparse.shape[1] - first)
    columns = [Column(str(place), cells) for place, cells in enumerate(sparse.toarray().T)]
    return RawTable(source, columns[first:], Column("y", classes), named=False, sparse=True)


def _npz(source: str, file: IO[bytes], options: Options) -> RawTable:
    _check_unpacked(source, file)
    with zipfile.ZipFile(file) as archive, np.lib.npyio.NpzFile(file) as arrays:
        if not {"X", "y"} <= set(arrays):
            raise SweepError(
                f"{source} has the arrays {', '.join(arrays) or 'none'}, and needs X and y:"
                " save np.savez('table.npz', X=features, y=classes)"
            )
        for name in ("X", "y"):
            with archive.open(f"{name}.npy") as member:
                np.lib.format.read_magic(member)
                shape, _, kind = np.lib.format.read_array_header_1_0(member)
            if kind.hasobject:
                raise SweepError(
                    f"{source}: {name} holds Python objects, which are not safe to load."
                    f" Save {name}.astype(float) or {name}.astype(str)"
                )
            check_size(source, shape[0] if shape else 0, int(np.prod(shape[1:], dtype=float)))
        return from_arrays(source, arrays["X"], arrays["y"])


def _check_unpacked(source: str, file: IO[bytes]) -> None:
    if not isinstance(file, io.BufferedReader):
        deque(files.blocks(source, file), maxlen=0)


class Format(NamedTuple):
    title: str
    suffixes: tuple[str, ...]
    read: Callable[[str, IO[bytes], Options], RawTable]


FORMATS = {
    "csv": Format("CSV", (), delimited.read),
    "parquet": Format("Parquet", (".parquet", ".parq", ".pq"), _parquet),
    "arff": Format("ARFF", (".arff",), _arff),
    "libsvm": Format("LIBSVM", (".libsvm", ".svm", ".svmlight"), _libsvm),
    "npz": Format("npz", (".npz",), _npz),
}


def read_table(path: str, options: Options, test_path: str | None = None) -> Dataset:
    """A file, or a table that comes with scikit-learn. Raises `SweepError` with the cause."""
    raw = _cells(path, options)
    test = None if test_path is None else _cells(test_path, options)
    return code(Path(path).name, raw, test, options)


def _cells(path: str, options: Options) -> RawTable:
    if path.startswith(_BUNDLED_PREFIX):
        return _bundled(path)
    suffix = Path(path.lower().removesuffix(".gz")).suffix
    usual = next((name for name, one in FORMATS.items() if suffix in one.suffixes), "csv")
    name = options.format or usual
    try:
        with files.opened(Path(path).expanduser()) as file:
            files.check_kind(path, file, name)
            return FORMATS[name].read(path, file, options)
    except UnicodeError:
        raise SweepError(f"{path} is not text in UTF-8: save it as UTF-8, or 'CSV UTF-8'") from None
    except _DAMAGE as error:
        cause = str(error).partition("\n")[0][:200]
        raise SweepError(f"cannot read {path} as {FORMATS[name].title}: {cause}") from None
    except OSError as error:
        raise SweepError(f"cannot read {path}: {error.strerror or error}") from None


def _bundled(path: str) -> RawTable:
    from sklearn import datasets

    name = path.removeprefix(_BUNDLED_PREFIX)
    if name not in _BUNDLED:
        raise unknown(path, "table", name, _BUNDLED)
    table = getattr(datasets, f"load_{name}")()
    frame = pl.DataFrame(table.data, schema=list(map(str, table.feature_names)), orient="row")
    return from_arrays(path, frame, table.target_names[table.target])
