"""A digest: the counts and sums of one cell's values, from which its means and intervals follow.

Every sum is of integers, so digests add up to the same bits in any order, however the rows were
split. Sums are kept for each group of trials, `trial % GROUPS`, which is all a jackknife needs.

A value is cut into limbs of 30 bits at fixed binary places, and a cell keeps the limbs from that
of its largest value down. Nothing is carried between limbs, so a larger value that turns up later
only drops whole limbs (after Demmel and Nguyen, "Parallel reproducible summation", 2015).
"""

import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

GROUPS = 64
HUGE = 1e300
"""Stands for infinity, which the regret of a learner that rules out the truth can be."""
TINY = 5e-324
SEARCH_COUNTS = ("labels", "capped", "missed")

DIGEST = np.dtype(
    [
        ("counts", "<i8", GROUPS),
        ("logs", "<i8", (2, GROUPS)),
        ("sums", "<i8", (3, GROUPS)),
        ("squares", "<i8", (2, 1)),
        ("floored", "<i8"),
        ("smallest", "<f8"),
        ("largest", "<f8"),
    ]
)
"""One cell's digest. Stored parts hold these records, so a change needs a new format."""

_LIMB = 30
_LOG_BITS = 42
"""The bits that a logarithm keeps after the point. With 11 before it, 512 add up in an int64."""
_LEAST_PACKED = 2048
"""With fewer trials a digest would take a good share of the rows' own space, and save little."""
_SLAB = 512 * GROUPS
"""The values taken at a time. So few also stay in the processor's cache."""

Grids = Mapping[str, np.ndarray]


class Column(NamedTuple):
    """The values of one metric, in the shape (cells, trials). NaN is a missing trial."""

    values: np.ndarray
    floored: np.ndarray | int = 0
    """How many of each cell's values are at the limit of the arithmetic."""
    least: np.ndarray | float = TINY
    """Logarithms are of values raised to this."""
    lowest: float = -HUGE
    """Values count as clipped to the range from this to `HUGE`."""


def _losses(grids: Grids, floor: float) -> dict[str, Column]:
    def column(metric: str) -> Column:
        flags = grids.get(f"{metric}_floored")
        floored = 0 if flags is None or not flags.any() else flags.sum(axis=1)
        least = max(floor, 1e-300) if metric == "error" else TINY
        return Column(grids[metric], floored, least, lowest=0.0)

    return {name: column(name) for name in grids if not name.endswith("_floored")}


def _measures(grids: Grids, floor: float) -> dict[str, Column]:
    return {name: Column(grid) for name, grid in grids.items()}


def _searches(grids: Grids, floor: float) -> dict[str, Column]:
    missed = ~(grids["covered"] | grids["capped"])
    counted = grids["labels"], grids["capped"], missed
    return {name: Column(grid.astype(float)) for name, grid in zip(SEARCH_COUNTS, counted)}


COLUMNS: dict[str, Callable[[Grids, float], dict[str, Column]]] = {
    "trials": _losses,
    "populations": _losses,
    "measures": _measures,
    "searches": _searches,
}
"""By table: what is digested of its value columns, given the learner's floor."""


def empty(cells: int) -> np.ndarray:
    digests = np.zeros(cells, DIGEST)
    digests["smallest"], digests["largest"] = np.inf, -np.inf
    return digests


def digest(column: Column) -> np.ndarray:
    """One digest for each cell. The first of the trials is in group 0."""
    cells, trials = column.values.shape
    digests, least = empty(cells), np.broadcast_to(column.least, cells)[:, None]
    digests["floored"] = column.floored
    for name, extreme in (("smallest", np.fmin), ("largest", np.fmax)):
        found = extreme.reduce(column.values, axis=1).clip(column.lowest, HUGE)
        digests[name] = extreme(digests[name], found) + 0.0
    top, square_top = _top(digests)[:, None], _top(digests, 2)[:, None]
    step = max(_SLAB // trials, 1)
    for rows, start in product(range(0, cells, step), range(0, trials, _SLAB)):
        at = slice(rows, rows + step)
        values = column.values[at, start : start + _SLAB].clip(column.lowest, HUGE)
        logs, present = np.log2(np.maximum(values, least[at])), values == values
        if not present.all():
            values, logs = np.where(present, values, 0.0), np.where(present, logs, 0.0)
        digests["counts"][at] += by_group(present)
        digests["logs"][at, 1] += by_group((logs * 2.0**_LOG_BITS).astype(np.int64))
        _carry(digests["logs"][at])
        scaled = np.ldexp(values, _LIMB * (1 - top[at]))
        squares = np.square(scaled) * 2.0 ** (_LIMB * (2 * top[at] - square_top[at] - 1))
        for place, limb in enumerate(_limbs(squares, 2)):
            digests["squares"][at, place, 0] += limb.sum(axis=1).astype(np.int64)
        for place, limb in enumerate(_limbs(scaled, 3)):
            digests["sums"][at, place] += by_group(limb)
    return digests


def _limbs(values: np.ndarray, count: int) -> Iterator[np.ndarray]:
    """The values' whole parts, then their next 30 bits, and so on. It overwrites them."""
    for _ in range(count - 1):
        yield (whole := np.trunc(values))
        values -= whole
        values *= 2.0**_LIMB
    yield np.trunc(values)


def _carry(logs: np.ndarray) -> None:
    """Sums of logarithms never drop a limb, so they can keep the lower one from overflowing."""
    logs[:, 0] += logs[:, 1] >> _LIMB
    logs[:, 1] &= 2**_LIMB - 1


def by_group(integers: np.ndarray) -> np.ndarray:
    """The sum of each group's trials: (cells, trials) to (cells, groups)."""
    cells, trials = integers.shape
    rounds, rest = divmod(trials, GROUPS)
    full = integers[:, : trials - rest].reshape(cells, rounds, GROUPS)
    sums = full.view(np.uint8).sum(1, np.uint32) if full.dtype == bool else full.sum(1)  # faster
    sums[:, :rest] += integers[:, trials - rest :]
    return sums.astype(np.int64, copy=False)


def magnitude(digests: np.ndarray) -> np.ndarray:
    """The largest absolute value of each cell; 0 if it has none."""
    return np.fmax(np.fmax(digests["largest"], -digests["smallest"]), 0.0)


def _top(digests: np.ndarray, power: int = 1) -> np.ndarray:
    """The least k for which this power of every value lies within ±2^(30k)."""
    return -(-power * np.frexp(np.maximum(magnitude(digests), TINY))[1] // _LIMB)


def added(one: np.ndarray, other: np.ndarray, first_trial: int = 0) -> np.ndarray:
    """The digests of both sets of trials together. Those of `other` start at `first_trial`."""
    total = np.zeros(len(one), DIGEST)
    total["smallest"] = np.fmin(one["smallest"], other["smallest"])
    total["largest"] = np.fmax(one["largest"], other["largest"])
    total["floored"] = one["floored"] + other["floored"]
    for part, turn in ((one, 0), (other, first_trial)):
        limbs = {
            "counts": part["counts"],
            "logs": part["logs"],
            "sums": _lowered(part["sums"], _top(total) - _top(part)),
            "squares": _lowered(part["squares"], _top(total, 2) - _top(part, 2)),
        }
        for name, values in limbs.items():
            total[name] += np.roll(values, turn, axis=-1) if turn % GROUPS else values
    _carry(total["logs"])
    return total


def _lowered(limbs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Each cell's limbs, below so many new ones of 0. The lowest drop out."""
    if not places.any():
        return limbs
    source = np.arange(limbs.shape[1]) - places[:, None]
    moved = limbs[np.arange(len(limbs))[:, None], np.maximum(source, 0)]
    return np.where(source[..., None] < 0, 0, moved)


def _joined(limbs: np.ndarray) -> np.ndarray:
    total = limbs[..., -1, :] * 2.0**-_LIMB
    for place in reversed(range(limbs.shape[-2] - 1)):
        total += limbs[..., place, :]
        total *= 2.0**-_LIMB
    return total


def log_sums(digests: np.ndarray) -> np.ndarray:
    """The sum of log₂ values in each group."""
    return _joined(digests["logs"]) * 2.0 ** (2 * _LIMB - _LOG_BITS)


def sums(digests: np.ndarray) -> np.ndarray:
    """The sum of each group's values."""
    return np.ldexp(_joined(digests["sums"]), _LIMB * _top(digests)[..., None])


def scaled_sums(digests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each group's values, and that of all squares, in units of the `magnitude`.

    So nothing underflows.
    """
    unit = np.ldexp(np.maximum(magnitude(digests), TINY), -_LIMB * _top(digests))
    square_unit = np.ldexp(unit**2, _LIMB * (2 * _top(digests) - _top(digests, 2)))
    squares = _joined(digests["squares"])[..., 0]
    return _joined(digests["sums"]) / unit[..., None], squares / square_unit


def pack(table: str, floor: float, grids: Grids) -> bytes | None:
    """The digests to store beside one curve's rows; None where they would save nothing."""
    if next(iter(grids.values())).shape[1] < _LEAST_PACKED:
        return None
    digests = {name: digest(column) for name, column in COLUMNS[table](grids, floor).items()}
    records = np.stack(list(digests.values())).tobytes()
    return zlib.compress(json.dumps(list(digests)).encode() + b"\n" + records, level=1)


def unpack(data: bytes) -> dict[str, np.ndarray]:
    """By metric, the digest of each budget. zlib's checksum finds damage, and raises its error."""
    header, _, records = zlib.decompress(data).partition(b"\n")
    names = json.loads(header)
    return dict(zip(names, np.frombuffer(records, DIGEST).reshape(len(names), -1)))
