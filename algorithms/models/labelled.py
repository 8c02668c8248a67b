"""The labels that a trial has heard so far."""

import numpy as np

from algorithms.steps import Table


class Labelled:
    """Points of a pool with their labels, in the order heard. Erased labels are not here."""

    def __init__(self, pool: Table, classes: int, most: int) -> None:
        self.pool, self.most, self.count = pool, most, 0
        self.counts = np.zeros(classes, dtype=np.int64)
        """Of each class."""
        self._indices, self._labels = np.empty((2, most), dtype=np.int64)

    def add(self, index: int, label: int) -> None:
        self._indices[self.count], self._labels[self.count] = index, label
        self.counts[label] += 1
        self.count += 1

    @property
    def indices(self) -> np.ndarray:
        return self._indices[: self.count]

    @property
    def labels(self) -> np.ndarray:
        return self._labels[: self.count]

    @property
    def classes(self) -> np.ndarray:
        """Those that have been seen."""
        return self.counts.nonzero()[0]

    def over_pool(self, missing: float) -> np.ndarray:
        """A label for every point of the pool, with `missing` where there is none."""
        labels = np.full(len(self.pool), missing)
        labels[self.indices] = self.labels
        return labels
