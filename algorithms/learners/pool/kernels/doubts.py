"""Find the points that a logistic model is least sure of, in a pool of any width.

A scan is bound by memory, so it reads each point x as 16-bit multiples of a spacing s of its own.
That moves a logit by at most s·|w|₁/2, and sums in single precision move it by at most
(d + 2)·2⁻²⁴·|w|·|x|. Only a point that may be among the best within that gets an exact look.
"""

import math

import numpy as np

from algorithms.models.kernel import kernel, leaf
from algorithms.models.matrices import largest
from algorithms.steps import Table

MARGIN, ENTROPY, LEAST_CONFIDENT = range(3)
_LEVELS = 32767
_SPARE = 3
"""Rows of zeros after the classes', so that those can be taken four at a time."""


@kernel
def rounded(pool: Table) -> tuple[np.ndarray, Table]:
    """The multiples, and each point's s and |x|."""
    multiples, sizes = np.empty(pool.shape, dtype=np.int16), np.empty((len(pool), 2))
    for i in range(len(pool)):
        square = eighth = 0.0
        for j in range(pool.shape[1]):
            square += pool[i, j] * pool[i, j]
        unit = math.sqrt(square) + 1e-150
        for j in range(pool.shape[1]):  # this norm is just above max|x|, and quicker to find
            eighth += (pool[i, j] * (1.0 / unit)) ** 8
        sizes[i, 0], sizes[i, 1] = (unit * eighth**0.125 + 1e-170) / _LEVELS, unit
        scale = 1.0 / sizes[i, 0]
        for j in range(pool.shape[1]):
            multiples[i, j] = np.int16(np.rint(scale * pool[i, j]))
    return multiples, sizes


@kernel
def highest(
    pool: Table,
    rough: tuple[np.ndarray, Table],
    slopes: Table,
    intercepts: Table,
    measure: int,
    left: np.ndarray,
    count: int,
) -> np.ndarray:
    """Up to `count` points that are `left`, by falling doubt. Of equals, the first."""
    (multiples, sizes), (rows, d), unit = rough, slopes.shape, largest(slopes) + 1e-300
    single, by_spacing, by_length = np.zeros((rows + _SPARE, d), dtype=np.float32), 0.0, 0.0
    for k in range(rows):
        plain = square = 0.0
        for j in range(d):
            single[k, j] = slopes[k, j] / unit
            plain, square = plain + abs(slopes[k, j]), square + slopes[k, j] ** 2
        by_spacing = max(by_spacing, 0.51 * plain)
        by_length = max(by_length, (d + 2) * 2.0**-24 * math.sqrt(square))
    logits, held = np.empty(rows + _SPARE), 0
    points, doubts = np.empty(count + 1, dtype=np.int64), np.empty(count + 1)
    for i in range(len(left)):
        if not left[i]:
            continue
        if held == count:
            _products(multiples, i, single, logits)
            for k in range(rows):
                logits[k] = unit * sizes[i, 0] * logits[k] + intercepts[k]
            off = by_spacing * sizes[i, 0] + by_length * sizes[i, 1] + 1e-14
            if _is_below(logits, measure, off, doubts[count - 1]):
                continue
        for k in range(rows):
            logit = intercepts[k]
            for j in range(d):
                logit += pool[i, j] * slopes[k, j]
            logits[k] = logit
        doubt, place = _doubt(logits, measure), held
        while place > 0 and doubts[place - 1] < doubt:
            points[place], doubts[place], place = points[place - 1], doubts[place - 1], place - 1
        points[place], doubts[place], held = i, doubt, min(held + 1, count)
    return points[:held]


@leaf
def _products(multiples: np.ndarray, i: int, single: np.ndarray, out: Table) -> None:
    """Four classes at a time, which share the reading of the point."""
    if len(single) == 1 + _SPARE:
        a = np.float32(0.0)
        for j in range(single.shape[1]):
            a += np.float32(multiples[i, j]) * single[0, j]
        out[0] = a
        return
    for k in range(0, len(single) - _SPARE, 4):
        a = b = c = d = np.float32(0.0)
        for j in range(single.shape[1]):
            x = np.float32(multiples[i, j])
            a, b = a + x * single[k, j], b + x * single[k + 1, j]
            c, d = c + x * single[k + 2, j], d + x * single[k + 3, j]
        out[k], out[k + 1], out[k + 2], out[k + 3] = a, b, c, d


@leaf
def _doubt(logits: Table, measure: int) -> float:
    """As `uncertainty` measures it. On two classes every measure has the order of this one."""
    if len(logits) == 1 + _SPARE:
        return -abs(logits[0])
    (first, second), mass, moment = _top_two(logits), 0.0, 0.0
    for k in range(len(logits) - _SPARE):
        odds = math.exp(logits[k] - first)
        mass, moment = mass + odds, moment + odds * (logits[k] - first)
    if measure == ENTROPY:
        return math.log(mass) - moment / mass
    return (math.exp(second - first) - 1.0) / mass if measure == MARGIN else -1.0 / mass


@leaf
def _is_below(logits: Table, measure: int, off: float, cut: float) -> bool:
    """Whether the doubt is below `cut` for all logits within `off` of these."""
    classes = len(logits) - _SPARE
    if classes == 1:
        return off - abs(logits[0]) < cut
    if measure == MARGIN:  # the lead is p·(1 − exp(−gap)), and p is at least 1/K
        first, second = _top_two(logits)
        gap = first - second - 2.0 * off
        if gap > 0.0 and -gap / (1.0 + gap) / classes < cut:
            return True
    # No logit moving by more than ε, these are the most that the three doubts can.
    return (
        _doubt(logits, measure) + off * (2.0 * math.log(classes) if measure == ENTROPY else 1.0)
        < cut
    )


@leaf
def _top_two(logits: Table) -> tuple[float, float]:
    first = second = -math.inf
    for k in range(len(logits) - _SPARE):
        first, second = max(first, logits[k]), max(second, min(first, logits[k]))
    return first, second
