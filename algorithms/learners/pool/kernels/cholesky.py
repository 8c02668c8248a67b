"""Solve with a positive definite matrix H = L·Lᵀ, in place.

A factor holds L below its diagonal, and the inverses of L's diagonal on it.
"""

import math

from algorithms.steps import Table, routine

_SMALLEST_PIVOT = 1e-14  # as a share of the diagonal entry; anything less is rounding


@routine
def factorise(matrix: Table) -> None:
    """Replace the lower triangle of H by its factor."""
    for j in range(len(matrix)):
        pivot = matrix[j, j]
        for k in range(j):
            pivot -= matrix[j, k] * matrix[j, k]
        matrix[j, j] = inverse = 1.0 / math.sqrt(max(pivot, _SMALLEST_PIVOT * matrix[j, j]))
        for i in range(j + 1, len(matrix)):
            entry = matrix[i, j]
            for k in range(j):
                entry -= matrix[i, k] * matrix[j, k]
            matrix[i, j] = entry * inverse


@routine
def whiten(factor: Table, vector: Table) -> None:
    """Replace x by L⁻¹x, whose squared length is xᵀH⁻¹x."""
    for i in range(len(factor)):
        entry = vector[i]
        for k in range(i):
            entry -= factor[i, k] * vector[k]
        vector[i] = entry * factor[i, i]


@routine
def solve(factor: Table, vector: Table) -> None:
    """Replace x by H⁻¹x."""
    whiten(factor, vector)
    for done in range(len(factor)):
        i = len(factor) - 1 - done
        vector[i] = entry = vector[i] * factor[i, i]
        for k in range(i):
            vector[k] -= factor[i, k] * entry
