"""Pickle batches for a worker so that each table reaches it once, with the first that needs it."""

import io
import pickle
from typing import Any

from algorithms.dataset import Dataset

_received: dict[str, Dataset] = {}
"""In a worker: its tables, by digest."""


class _Pickler(pickle.Pickler):
    sent: set[str]

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Dataset):
            return NotImplemented
        if value.digest in self.sent:
            return _recall, (value.digest,)
        self.sent.add(value.digest)
        return _keep, (value.features, value.labels, value.name)


def pack(batch: object, sent: set[str]) -> bytes:
    """For a worker that has been `sent` the tables with these digests. New ones are added."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.sent = sent
    pickler.dump(batch)
    return file.getvalue()


def _keep(*fields: Any) -> Dataset:
    table = Dataset(*fields)
    return _received.setdefault(table.digest, table)


def _recall(digest: str) -> Dataset:
    return _received[digest]
