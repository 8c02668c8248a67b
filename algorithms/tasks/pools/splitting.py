"""Split a table's rows at random into a pool and a test set."""

from typing import NamedTuple

import numpy as np

from algorithms import stream
from algorithms.errors import Unsupported
from algorithms.steps import routine, step
from algorithms.stream import Key


class Split(NamedTuple):
    order: np.ndarray
    """The table's rows in this trial: those of the pool, and then those of the test set."""
    size: int
    """Of the pool."""
    shuffled: int
    """So many rows are split. The others are a given test set."""
    quotas: np.ndarray
    """The pool's rows of each class, or nothing if that is left to chance."""
    taken: np.ndarray
    dealt: np.ndarray


def allocate(labels: np.ndarray, size: int, given: int, stratify: bool) -> Split:
    """`given` rows at the end are always in the test set."""
    shuffled = len(labels) - given
    quotas = _quotas(np.bincount(labels[:shuffled]), size) if stratify else np.zeros(0, np.int64)
    order, dealt = np.empty(len(labels), np.int64), np.empty(shuffled * stratify, np.int64)
    return Split(order, size, shuffled, quotas, quotas.copy(), dealt)


def _quotas(counts: np.ndarray, size: int) -> np.ndarray:
    """In proportion, by largest remainders, and at least one for each class that has a row."""
    if np.count_nonzero(counts) > size:
        raise Unsupported(f"a pool of {size} cannot hold one point of each class")
    shares = counts * size / counts.sum()
    quotas = np.maximum(shares.astype(np.int64), counts > 0)
    while quotas.sum() < size:
        quotas[(shares - quotas).argmax()] += 1
    while quotas.sum() > size:
        quotas[np.where(quotas > 1, shares - quotas, np.inf).argmin()] -= 1
    return quotas


@routine
def draw(split: Split, labels: np.ndarray, key: Key) -> None:
    order = split.order
    for row in range(len(order)):
        order[row] = row
    _shuffle(order[: split.shuffled], key)
    if len(split.quotas):
        firsts = _deal(split, labels)
        _shuffle(order[firsts : split.size], stream.split(key, len(order)))


@step
def _shuffle(rows: np.ndarray, key: Key) -> None:
    """Fisher and Yates's."""
    for i in range(len(rows)):
        other = int(stream.uniform(key, i) * (i + 1))
        rows[i], rows[other] = rows[other], rows[i]


@step
def _deal(split: Split, labels: np.ndarray) -> int:
    """Give the pool each class's quota, with one row of each in front. Return how many classes."""
    firsts = 0
    for kind in range(len(split.quotas)):
        firsts += split.quotas[kind] > 0
        split.taken[kind] = 0
    first, later, tested = 0, firsts, split.size
    for row in split.order[: split.shuffled]:
        taken = split.taken[labels[row]]
        split.taken[labels[row]] += 1
        if taken == 0:
            split.dealt[first], first = row, first + 1
        elif taken < split.quotas[labels[row]]:
            split.dealt[later], later = row, later + 1
        else:
            split.dealt[tested], tested = row, tested + 1
    for place in range(split.shuffled):
        split.order[place] = split.dealt[place]
    return firsts
