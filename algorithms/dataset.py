"""A table of real data, as a task receives it."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from algorithms.steps import Table


@dataclass(frozen=True, eq=False)
class Dataset:
    """Numeric features and their classes. It prints as its digest, which a curve's id takes.

    >>> data = Dataset(np.eye(3), np.array([0, 1, 1]), "three.csv")
    >>> data.classes, round(data.largest_class_error, 2)
    (2, 0.33)
    """

    features: Table
    """A row for each point, with categories already coded one-hot. NaN is a missing number."""
    labels: np.ndarray
    """Each point's class, from 0."""
    name: str = ""
    """What reports call it. Like `row_numbers` and `reading`, it is no part of the digest."""
    test_rows: int = 0
    """The last so many rows are a given test set. With 0, each trial holds out its own."""
    row_numbers: np.ndarray | None = None
    """Each point's row in its file, as a spreadsheet counts. None means 1, 2, 3 and so on."""
    reading: str = ""
    """What was read, in words: the classes, and the columns left out, coded or filled."""

    def __post_init__(self) -> None:
        # On Ray they are read-only anyway, and numba would compile a loop for each kind of array.
        for name in ("features", "labels"):
            vars(self)[name] = np.ascontiguousarray(getattr(self, name)).view()
            vars(self)[name].flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    @cached_property
    def classes(self) -> int:
        return max(int(self.labels.max()) + 1, 2)

    @cached_property
    def largest_class_error(self) -> float:
        """The mean test error of always answering with the largest class."""
        given = len(self.labels) - self.test_rows
        tested = self.labels[given:] if self.test_rows else self.labels
        return float(np.mean(tested != np.bincount(self.labels[:given]).argmax()))

    @property
    def facts(self) -> dict[str, Any]:
        """What a results folder, which has no copy of the table, keeps of it."""
        return {
            "table": self.name,
            "table_reading": self.reading,
            "largest_class_error": self.largest_class_error,
        }

    def place(self, row: int) -> str:
        """Where a user finds the point `features[row]`."""
        given = len(self.labels) - self.test_rows
        counted = row + 1 if row < given else row + 1 - given
        number = counted if self.row_numbers is None else self.row_numbers[row]
        return f"row {number}" + ("" if row < given else " of the test set")

    @cached_property
    def digest(self) -> str:
        content = hashlib.sha256(str(self.features.shape).encode())
        content.update(np.ascontiguousarray(self.features, dtype="<f8").data)
        content.update(self.labels.astype("i1" if self.classes <= 128 else "<i2").data)
        if self.test_rows:
            content.update(f"{self.test_rows} test rows".encode())
        return f"sha256:{content.hexdigest()[:16]}"

    def __repr__(self) -> str:
        return self.digest
