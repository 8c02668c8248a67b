"""Uniform directions."""

import math

from algorithms import stream
from algorithms.steps import Table, step
from algorithms.stream import Key


@step
def gaussian(key: Key, out: Table) -> None:
    """Fill `out` with standard normals, by Marsaglia's polar method: two for one logarithm."""
    filled = draws = 0
    while filled < len(out):
        first = 2.0 * stream.uniform(key, draws) - 1.0
        second = 2.0 * stream.uniform(key, draws + 1) - 1.0
        draws += 2
        square = first * first + second * second
        if 0.0 < square < 1.0:
            factor = math.sqrt(-2.0 * math.log(square) / square)
            out[filled] = factor * first
            if filled + 1 < len(out):
                out[filled + 1] = factor * second
            filled += 2
