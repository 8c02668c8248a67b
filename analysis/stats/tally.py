"""Sums and order statistics of one metric of one curve, streamed a part at a time.

Every result is exact or a sum of integers, so it is the same however the rows are split into
parts. Sums are kept for each group of trials, `trial % GROUPS`, which is all a jackknife needs.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from analysis.store.folder import Folder
from analysis.store.overlap import Block, Share
from analysis.store.parts import METRICS

GROUPS = 64
HUGE = 1e300
"""Stands for infinity, which the regret of a learner that rules out the truth can be."""

_ROWS_KEPT_IN_MEMORY = 8_000_000
_TRIALS_A_BIN, _MOST_BINS = 256, 2**16

Grids = dict[str, np.ndarray]
Reader = Callable[[Share, Sequence[str]], Iterable[tuple[Block, Grids]]]


class RowBlock(NamedTuple):
    """Some rows, in the shape (cells, trials)."""

    cells: np.ndarray
    first_trial: int
    values: np.ndarray
    floored: np.ndarray

    def by_group(self, integers: np.ndarray) -> np.ndarray:
        cells, trials = integers.shape
        rounds, rest = divmod(trials, GROUPS)
        sums = integers[:, : trials - rest].reshape(cells, rounds, GROUPS).sum(1, dtype=np.int64)
        sums[:, :rest] += integers[:, trials - rest :]
        return np.roll(sums, self.first_trial, axis=1) if self.first_trial % GROUPS else sums


class Rows:
    """One metric's rows among a curve's shares, for as many passes as are needed."""

    def __init__(self, read: Reader, shares: Sequence[Share], metric: str) -> None:
        self._read, self._metric = read, metric
        self._shares = [share for share in shares if metric in share.part.footer.metrics]
        budgets = {n for share in self._shares for block in share.blocks for n in block.budgets}
        self.n = np.array(sorted(budgets), dtype=np.int64)

    def __iter__(self) -> Iterator[RowBlock]:
        flag = f"{self._metric}_floored"
        for share in self._shares:
            for block, grids in self._read(share, [self._metric, flag]):
                values = np.clip(grids[self._metric], 0.0, HUGE)
                values += 0.0  # -0.0 has the bits of a negative integer, and would sort wrongly
                cells = np.searchsorted(self.n, block.budgets)
                yield RowBlock(cells, block.trials.start, values, grids[flag].sum(axis=1))


def rows_by_metric(
    folder: Folder, shares: Sequence[Share], within: Block | None
) -> dict[str, Rows]:
    """A small curve is read once and kept. A large one is read again for every pass."""
    narrowed = (Share(share.part, tuple(clipped(share.blocks, within))) for share in shares)
    shares = [share for share in narrowed if share.blocks]
    read: Reader = folder.read
    if sum(share.part.footer.rows for share in shares) <= _ROWS_KEPT_IN_MEMORY:
        kept = {s.part.name: list(folder.read(s, s.part.footer.value_columns)) for s in shares}

        def read(share: Share, columns: Sequence[str]) -> list[tuple[Block, Grids]]:
            return kept[share.part.name]

    stored = {metric for share in shares for metric in share.part.footer.metrics}
    return {metric: Rows(read, shares, metric) for metric in METRICS if metric in stored}


def clipped(blocks: Sequence[Block], within: Block | None) -> Iterator[Block]:
    if within is None:
        yield from blocks
        return
    wanted = set(within.budgets)
    for budgets, trials in blocks:
        kept = range(max(trials.start, within.trials.start), min(trials.stop, within.trials.stop))
        if kept and wanted.intersection(budgets):
            yield Block(tuple(n for n in budgets if n in wanted), kept)


class _Sums:
    """Sums by cell and group, in fixed point with 52 bits after the point."""

    def __init__(self, cells: int) -> None:
        self._high, self._low = np.zeros((2, cells, GROUPS), dtype=np.int64)

    def add(self, block: RowBlock, terms: np.ndarray) -> None:
        low, high = np.modf(terms * 2.0**20)
        self._high[block.cells] += block.by_group(high.astype(np.int64))
        self._low[block.cells] += block.by_group(np.rint(low * 2.0**32).astype(np.int64))

    @property
    def totals(self) -> np.ndarray:
        return self._high * 2.0**-20 + self._low * 2.0**-52


class Tally:
    """`counts`, `log_sums` and `sums` have the shape (cells, groups); the rest, (cells,).

    `sums` and `squares` are in units of each cell's `largest` value, so nothing underflows.
    Logarithms are of values raised to `least`.
    """

    def __init__(self, rows: Rows, least: float) -> None:
        self._rows, self.n = rows, rows.n
        cells = len(rows.n)
        self.counts = np.zeros((cells, GROUPS), dtype=np.int64)
        self.floored = np.zeros(cells, dtype=np.int64)
        smallest, self.largest = np.full(cells, HUGE), np.zeros(cells)
        logs = _Sums(cells)
        for block in rows:
            at, values = block.cells, block.values
            self.counts[at] += block.by_group(np.ones((1, values.shape[1]), dtype=bool))
            self.floored[at] += block.floored
            smallest[at] = np.minimum(smallest[at], values.min(axis=1))
            self.largest[at] = np.maximum(self.largest[at], values.max(axis=1))
            logs.add(block, np.log2(np.maximum(values, least)))
        self.log_sums, self.trials = logs.totals, self.counts.sum(axis=1)

        # Positive floats sort as their bits do, so equal bins of the bits are near-logarithmic.
        bins = min(int(self.trials.max()) // _TRIALS_A_BIN + 1, _MOST_BINS)
        self._origin = smallest.view(np.int64)
        self._width = (self.largest.view(np.int64) - self._origin) // bins + 1
        self._histogram = np.zeros((cells, bins), dtype=np.int64)
        sums, squares = _Sums(cells), _Sums(cells)
        unit = np.where(self.largest > 0, self.largest, 1.0)
        for block in rows:
            at = block.cells
            scaled = block.values / unit[at, None]
            sums.add(block, scaled)
            squares.add(block, scaled * scaled)
            index = (block.values.view(np.int64) - self._origin[at, None]) // self._width[at, None]
            index += np.arange(len(at))[:, None] * bins
            found = np.bincount(index.ravel(), minlength=len(at) * bins)
            self._histogram[at] += found.reshape(len(at), bins)
        self.sums, self.squares = sums.totals, squares.totals.sum(axis=1)

    def order_statistics(self, ranks: np.ndarray) -> np.ndarray:
        """The values at `ranks` (from 0), of the shape (runs, cells, nearby ranks).

        Only the bins that a run of nearby ranks falls in are gathered and sorted.
        """
        few = self._histogram.shape[1] == 1
        if few and len(blocks := list(islice(self._rows, 2))) == 1:
            return np.take_along_axis(np.sort(blocks[0].values)[None], ranks, axis=2)
        ends = self._histogram.cumsum(axis=1)
        first = (ends <= ranks.min(axis=2, keepdims=True)).sum(axis=2)
        last = (ends <= ranks.max(axis=2, keepdims=True)).sum(axis=2)
        before = (ends - self._histogram)[np.arange(len(self.n)), first]
        low, high = self._origin + first * self._width, self._origin + (last + 1) * self._width
        gathered: dict[tuple[int, ...], list[tuple[np.ndarray, np.ndarray]]]
        gathered = {key: [] for key in np.ndindex(first.shape)}
        for block in self._rows:
            for cell, bits in zip(block.cells, block.values.view(np.int64)):
                for run in range(len(ranks)):
                    inside = bits[(low[run, cell] <= bits) & (bits < high[run, cell])]
                    # A grid learner can give one value in most trials: count it, don't keep it.
                    gathered[run, cell].append(np.unique(inside, return_counts=True))
        found = np.empty(ranks.shape, dtype=np.int64)
        for key, pieces in gathered.items():
            bits, counts = map(np.concatenate, zip(*pieces))
            order = bits.argsort()
            place = np.searchsorted(counts[order].cumsum(), ranks[key] - before[key], side="right")
            found[key] = bits[order[place]]
        return found.view(np.float64)

    def exceeding(self, limits: np.ndarray) -> np.ndarray:
        """How many values lie above `limits` (of the shape (k, cells)), by group."""
        counts = np.zeros((*limits.shape, GROUPS), dtype=np.int64)
        for block in self._rows:
            for count, limit in zip(counts, limits):
                count[block.cells] += block.by_group(block.values > limit[block.cells, None])
        return counts
