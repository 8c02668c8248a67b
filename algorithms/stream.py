"""Counter-based random numbers: a draw is a pure function of a key and an index.

The mixer is SplitMix64's (Steele, Lea and Flood 2014). Called from Python, the arithmetic wraps
as it should but NumPy warns, so callers use `np.errstate(over="ignore")`.
"""

import math
from typing import Any

import numpy as np

from algorithms.steps import Table, step

Key = np.uint64


@step
def split(key: Key, index: int) -> Key:
    """The key of substream `index`, which is also 64 random bits."""
    bits = key + (np.uint64(index) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@step
def uniform(key: Key, index: int) -> float:
    """Draw `index` of the stream, uniform on [0, 1)."""
    return float(np.int64(split(key, index) >> np.uint64(11))) * 2.0**-53


def uniforms(key: Key, count: int) -> Table:
    """The first `count` draws of `uniform`, for Python callers."""
    indices: Any = np.arange(count)
    return (split(key, indices) >> np.uint64(11)) * 2.0**-53  # type: ignore[return-value]


@step
def normal(key: Key, index: int) -> float:
    """Draw `index` of the stream, standard normal, and independent of the stream's uniforms."""
    pair = split(key, index)
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(pair, 0)))
    return radius * math.cos(2.0 * math.pi * uniform(pair, 1))
