"""Arithmetic on matrices, for kernels. Loops compile much faster than NumPy's expressions."""

import numpy as np

from algorithms.models.kernel import inner, leaf
from algorithms.steps import Table


@inner
def transposed(matrix: Table) -> Table:
    """A copy, since BLAS is up to twice as fast on thin products with no transposed factor."""
    result = np.empty((matrix.shape[1], len(matrix)))
    for first in range(0, len(matrix), 8):  # eight rows fill a line of the cache in each column
        for j in range(len(result)):
            for i in range(first, min(first + 8, len(matrix))):
                result[j, i] = matrix[i, j]
    return result


@leaf
def total(first: Table, second: Table) -> float:
    """The sum of the products of their entries."""
    result = 0.0
    for i in range(first.size):
        result += first.flat[i] * second.flat[i]
    return result


@leaf
def largest(values: Table) -> float:
    """In size."""
    result = 0.0
    for value in values.flat:
        result = max(result, abs(value))
    return result


@leaf
def add(target: Table, source: Table, factor: float) -> None:
    for i in range(source.size):
        target.flat[i] += factor * source.flat[i]


@leaf
def add_scaled(target: Table, source: Table, scales: Table, factor: float) -> None:
    """Add `source` with each column multiplied by its entry of `scales`."""
    for k in range(source.shape[0]):
        for j in range(source.shape[1]):
            target[k, j] += factor * scales[j] * source[k, j]


@inner
def invert(matrix: Table, out: Table) -> None:
    """Gauss and Jordan's elimination. A positive definite matrix needs no pivoting."""
    size, pivot = len(matrix), np.empty(len(matrix))
    for i in range(matrix.size):
        out.flat[i] = matrix.flat[i]
    for j in range(size):
        scale, out[j, j] = 1.0 / out[j, j], 1.0
        for k in range(size):
            pivot[k] = scale * out[j, k]
        for i in range(size):
            factor, out[i, j] = out[i, j], 0.0
            for k in range(size):
                out[i, k] -= factor * pivot[k]
        for k in range(size):
            out[j, k] = pivot[k]
