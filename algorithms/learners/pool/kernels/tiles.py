"""Points laid out for vector instructions, and the sums that run over them.

A tile holds 16 points, feature by feature: tiles[t, j, lane] is feature j of point 16·t + lane.
A scan then reads memory once, in order. Lanes past the last point hold zeros.
"""

import math
from typing import Any

import numpy as np

from algorithms.learners.pool.kernels import lanes
from algorithms.learners.pool.kernels.lanes import CACHE_LINE, WIDTH, Lanes
from algorithms.steps import Table, routine, step

CHUNK = 8
"""So many tiles stay in the nearest cache while `add_gram` reads them again and again."""


def allocate(points: int, *features: int, dtype: Any = np.float64) -> np.ndarray:
    """Tiles for so many points. Without `features`, there is one number for each point."""
    shape = (count(points), *features, WIDTH)
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, dtype=np.uint8)
    offset = -raw.ctypes.data % CACHE_LINE  # a load across two cache lines costs double
    return raw[offset : offset + size].view(dtype).reshape(shape)


@step
def count(points: int) -> int:
    return (points + WIDTH - 1) // WIDTH


@step
def put(tiles: np.ndarray, place: int, point: Table) -> None:
    """Write one point. If the tiles have a feature more, for an intercept, that one is 1."""
    tile, lane = np.uint64(place // WIDTH), np.uint64(place % WIDTH)
    for j in range(len(point)):
        tiles[tile, j, lane] = point[j]
    if tiles.shape[1] > len(point):
        tiles[tile, len(point), lane] = 1.0


@step
def prefetch(tiles: np.ndarray, tile: int) -> None:
    """Start to fetch a tile that a scan will soon reach. A large pool fits in no cache."""
    for j in range(tiles.shape[1]):
        lanes.prefetch(tiles, (tile + CHUNK, j))


@step
def margins(tiles: np.ndarray, tile: int, weights: np.ndarray) -> Lanes:
    """w·x for the points of one tile."""
    result = lanes.load(tiles, (tile, 0)) * weights[0]
    for j in range(1, tiles.shape[1]):
        result = result + lanes.load(tiles, (tile, j)) * weights[j]
    return result


@step
def quadratic(tiles: Table, tile: int, matrix: Table) -> Lanes:
    """xᵀMx for the points of one tile. Only the lower triangle of the symmetric M is read."""
    result = lanes.broadcast(0.0)
    for j in range(tiles.shape[1]):
        x = lanes.load(tiles, (tile, j))
        row = x * (0.5 * matrix[j, j])
        for k in range(j):
            row = row + lanes.load(tiles, (tile, k)) * matrix[j, k]
        result = result + x * row
    return 2.0 * result


@routine
def add_gram(tiles: Table, weights: Table, first: int, scratch: Table, out: Table) -> None:
    """Add Σ weight·x·xᵀ over a chunk of tiles, from `first` on, to the lower triangle of `out`."""
    chunk = min(CHUNK, len(tiles) - first)
    for j in range(tiles.shape[1]):
        for t in range(chunk):
            lanes.prefetch(tiles, (first + CHUNK + t, j))
            weighted = lanes.load(weights, first + t) * lanes.load(tiles, (first + t, j))
            lanes.store(scratch, t, weighted)
        for k in range(j + 1):
            sums = lanes.broadcast(0.0)
            for t in range(chunk):
                sums = sums + lanes.load(scratch, t) * lanes.load(tiles, (first + t, k))
            out[j, k] += lanes.total(sums)


def gram_scratch() -> Table:
    return allocate(CHUNK * WIDTH)
