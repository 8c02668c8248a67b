"""Sort a pool of one feature without allocating: in linear time if its points are spread evenly."""

from typing import NamedTuple

import numpy as np

from algorithms.steps import Table, routine, step

_IN_A_BUCKET = 2


class Sorted(NamedTuple):
    values: Table
    indices: np.ndarray
    """The place of each value in the pool."""
    ends: np.ndarray
    """Where each bucket ends."""


def allocate(size: int) -> Sorted:
    buckets = size // _IN_A_BUCKET + 1
    return Sorted(np.zeros(size), np.zeros(size, np.uint32), np.zeros(buckets, np.uint32))


@step
def span(pool: Table) -> tuple[float, float]:
    """The shortest interval that holds both [0, 1] and the pool."""
    lo, hi = 0.0, 1.0
    for index in range(len(pool)):
        lo, hi = min(lo, pool[index, 0]), max(hi, pool[index, 0])
    return lo, hi


@routine
def sort(pool: Table, lo: float, hi: float, out: Sorted) -> None:
    """Deal the points into buckets of equal width, and sort each bucket."""
    values, indices, ends = out
    scale = (len(ends) - 0.5) / (hi - lo)
    ends[:] = 0
    for index in range(len(pool)):
        ends[int((pool[index, 0] - lo) * scale)] += 1
    place = 0
    for bucket in range(len(ends)):
        place, ends[bucket] = place + int(ends[bucket]), place
    for index in range(len(pool)):
        bucket = int((pool[index, 0] - lo) * scale)
        values[ends[bucket]], indices[ends[bucket]] = pool[index, 0], index
        ends[bucket] += 1
    place = 0
    for bucket in range(len(ends)):
        _shell_sort(values, indices, place, int(ends[bucket]))
        place = int(ends[bucket])


@step
def _shell_sort(values: Table, indices: np.ndarray, start: int, end: int) -> None:
    """A skewed table can have most of its rows in one bucket, too many for plain insertion."""
    gap = end - start
    while gap > 1:
        gap = gap // 3 | 1
        for i in range(start + gap, end):
            value, index, place = values[i], indices[i], i
            while place - gap >= start and values[place - gap] > value:
                values[place], indices[place] = values[place - gap], indices[place - gap]
                place -= gap
            values[place], indices[place] = value, index


@step
def rank(values: Table, x: float) -> int:
    """How many of the sorted `values` are below `x`."""
    lo, hi = 0, len(values)
    while lo < hi:
        middle = (lo + hi) // 2
        if values[middle] < x:
            lo = middle + 1
        else:
            hi = middle
    return lo
