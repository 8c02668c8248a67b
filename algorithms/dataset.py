"""A table of real data, as a task receives it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from algorithms.steps import Table


@dataclass(frozen=True, eq=False)
class Dataset:
    """Numeric features and two classes. It prints as its digest, which a curve's id takes.

    >>> Dataset(np.eye(2), np.array([0, 1]), "two.csv").features.shape
    (2, 2)
    """

    features: Table
    """A row for each point."""
    labels: np.ndarray
    """0 or 1 for each point."""
    name: str = ""
    """What reports call it. It is no part of the digest."""

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(str(self.features.shape).encode())
        content.update(np.ascontiguousarray(self.features, dtype="<f8").data)
        content.update(np.ascontiguousarray(self.labels, dtype=np.int8).data)
        return f"sha256:{content.hexdigest()[:16]}"

    def __repr__(self) -> str:
        return self.digest
