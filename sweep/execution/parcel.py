"""Pickle a batch without its tables, which travel once, through Ray's object store."""

import copyreg
import io
import pickle
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from algorithms.dataset import Dataset

_received: dict[str, Dataset] = {}
"""In a worker: its tables, by digest."""


class Parcel(NamedTuple):
    batch: bytes
    tables: dict[str, Dataset]
    """Those that the batch refers to, by digest."""


def pack(batch: object) -> Parcel:
    file, tables = io.BytesIO(), {}

    def by_digest(table: Dataset) -> tuple[Any, ...]:
        tables[table.digest] = table
        return _recall, (table.digest,)

    pickler = pickle.Pickler(file)
    pickler.dispatch_table = {**copyreg.dispatch_table, Dataset: by_digest}
    pickler.dump(batch)
    return Parcel(file.getvalue(), tables)


def wrapped(table: Dataset) -> tuple[str, bytes, list[np.ndarray]]:
    """A table as plain values. Ray keeps arrays in shared memory, one copy for a whole node."""
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(table, protocol=5, buffer_callback=buffers.append)
    return table.digest, rest, [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]


def unpack(batch: bytes, tables: Iterable[tuple[str, bytes, list[np.ndarray]]]) -> Any:
    """The batch, given its `wrapped` tables."""
    for digest, rest, buffers in tables:
        if digest not in _received:
            _received[digest] = pickle.loads(rest, buffers=buffers)
    return pickle.loads(batch)


def forget_tables() -> None:
    _received.clear()


def _recall(digest: str) -> Dataset:
    return _received[digest]
