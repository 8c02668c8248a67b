"""Rule out, cheaply and with proof, the points that cannot be nearest to a boundary.

Write u for the weights and the intercept, scaled to length 1, and x for a point with a last
feature of 1 if there is an intercept. Two bounds do the work.

A scan reads the features rounded to 16 bits, which is a quarter of the memory. With a grid of
spacing s that moves u·x by at most s·√d/2, and arithmetic in single precision moves it by at most
(d + 4)·2⁻²⁴·|x|. Only a point within their sum of the best so far needs an exact look.

A boundary moves little from one label to the next. A shortlist holds the points that had
|a·x| ≤ r·|x| at an earlier boundary a. Every other point has |u·x| > (r − |u − a|)·|x|.
"""

import math
from typing import NamedTuple

import numpy as np

from algorithms import vectors
from algorithms.learners.pool.kernels import lanes, tiles
from algorithms.learners.pool.kernels.lanes import WIDTH
from algorithms.steps import Table, routine, step

# These set the speed only. A shortlist's radius is so many of the boundary's recent moves, and it
# is worth making if it holds at most this share of the pool.
_MOVES, _SHARE = 3.0, 0.3
_LEVELS = 32767

_FACTS = np.dtype(
    [
        ("shortest", "f8"),  # the least |x| above 0
        ("spacing", "f8"),  # s
        ("rounding", "f8"),  # the most that a scan's u·x is off
        ("pace", "f8"),  # a running mean of how far u moves
        ("radius", "f8"),  # r, or 0 if there is no shortlist
        ("widest", "f8"),  # the largest r that is likely to fit
        ("listed", "i8"),
    ]
)


class Points(NamedTuple):
    """Some of the pool's points in units of s, in the pool's order."""

    tiles: np.ndarray
    indices: np.ndarray


class Screen(NamedTuple):
    everything: Points
    shortlist: Points
    lengths: np.ndarray
    unit: Table
    """u."""
    single: np.ndarray
    """u in single precision, with its weights multiplied by s."""
    anchor: Table
    """a."""
    facts: np.ndarray


def allocate(size: int, d: int) -> Screen:
    room = int(_SHARE * size)
    return Screen(
        Points(tiles.allocate(size, d, dtype=np.int16), np.arange(size, dtype=np.uint32)),
        Points(tiles.allocate(room, d, dtype=np.int16), np.zeros(room + WIDTH, dtype=np.uint32)),
        lengths=tiles.allocate(size, dtype=np.float32),
        unit=np.zeros(d + 1),
        single=np.zeros(d + 1, dtype=np.float32),
        anchor=np.zeros(d + 1),
        facts=np.zeros(1, dtype=_FACTS),
    )


@routine
def start(screen: Screen, pool: Table, intercept: bool) -> None:
    shortest, longest = math.inf, 1e-30
    for index in range(len(pool)):
        length = math.sqrt(vectors.dot(pool[index], pool[index]) + intercept)
        screen.lengths[index // WIDTH, index % WIDTH] = length
        longest = max(longest, length)
        if length > 0.0:
            shortest = min(shortest, length)
    facts, d = screen.facts[0], pool.shape[1]
    facts["shortest"], facts["spacing"], scale = shortest, longest / _LEVELS, _LEVELS / longest
    facts["rounding"] = 0.5 * math.sqrt(d) * facts["spacing"] + (d + 4) * 2.0**-23 * longest
    for index in range(len(pool)):
        tile, lane = np.uint64(index // WIDTH), np.uint64(index % WIDTH)
        for j in range(d):
            screen.everything.tiles[tile, j, lane] = np.int16(np.rint(scale * pool[index, j]))
    facts["pace"], facts["radius"], facts["widest"] = 1.0, 0.0, _SHARE / math.sqrt(d + 1)
    screen.unit[:] = 0.0


@step
def _distance(first: Table, second: Table, factor: float) -> float:
    """|first − factor·second|."""
    square = 0.0
    for j in range(len(first)):
        square += (first[j] - factor * second[j]) ** 2
    return math.sqrt(square)


@routine
def aim(screen: Screen, weights: Table) -> float:
    """Turn to a new boundary. Return a bound below |u·x| for all points off the shortlist."""
    facts, scale = screen.facts[0], 1.0 / math.sqrt(vectors.dot(weights, weights))
    facts["pace"] += 0.25 * (_distance(screen.unit, weights, scale) - facts["pace"])
    for j in range(len(weights)):
        screen.unit[j] = scale * weights[j]
        screen.single[j] = screen.unit[j] * (facts["spacing"] if j + 1 < len(weights) else 1.0)
    spare = facts["radius"] - _distance(screen.anchor, screen.unit, 1.0)
    wanted = _MOVES * facts["pace"]
    if spare < 0.02 * facts["radius"] or not 0.0 < facts["radius"] < 3.0 * wanted:
        spare = facts["radius"] = wanted if _list(screen, wanted) else 0.0
    return spare * facts["shortest"] if spare > 0.0 else 0.0


@step
def _list(screen: Screen, radius: float) -> bool:
    """Make a shortlist, if it is short enough."""
    facts, shortlist, listed = screen.facts[0], screen.shortlist, 0
    points, size = screen.everything.tiles, len(screen.everything.indices)
    facts["listed"] = 0
    if radius > facts["widest"]:
        return False
    for tile in range(len(screen.lengths)):
        limits = lanes.load(screen.lengths, tile) * np.float32(radius) + np.float32(
            facts["rounding"]
        )
        near = lanes.at_most(_distances(points, tile, screen.single), limits)
        first = listed
        for lane in range(min(WIDTH, size - WIDTH * tile) if near else 0):
            shortlist.indices[np.uint64(listed)] = WIDTH * tile + lane
            listed += (near >> lane) & 1
        if listed > len(shortlist.indices) - WIDTH:
            facts["widest"] = 0.7 * radius
            return False
        for place in range(first, listed):
            tiles.put(shortlist.tiles, place, points[tile, :, shortlist.indices[place] % WIDTH])
    vectors.assign(screen.anchor, screen.unit, 1.0)
    facts["listed"] = listed
    return True


@step
def _distances(points: np.ndarray, tile: int, single: np.ndarray) -> lanes.Lanes:
    tiles.prefetch(points, tile)
    return abs(tiles.margins(points, tile, single) + single[points.shape[1]])


@step
def next_tile(
    screen: Screen, points: Points, count: int, tile: int, best: float
) -> tuple[int, int]:
    """The first tile from `tile` on that may hold an |u·x| below `best`, and its lanes as bits.

    There are no bits if no such tile is left among the first `count` points. This is the hot loop.
    """
    limit = lanes.broadcast(np.float32(best + screen.facts[0]["rounding"]))
    for found in range(tile, tiles.count(count)):
        near = lanes.at_most(_distances(points.tiles, found, screen.single), limit)
        if near:
            return found, near & ((1 << min(WIDTH, count - WIDTH * found)) - 1)
    return 0, 0
