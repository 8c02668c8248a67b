"""The one reader of rows for every statistic: the digests and order statistics of many cells.

Small curves are gathered into one array, so that each step runs once for thousands of cells. A
large curve is streamed, a part at a time. Every result is exact or a sum of integers, so it is the
same either way, and however the rows are split into parts.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis.stats.order import Bracket
from analysis.store import digest
from analysis.store.curve_info import CurveInfo
from analysis.store.digest import GROUPS, Column, by_group
from analysis.store.overlap import Block, Share
from analysis.store.parts import Footer
from analysis.store.reading import Reader

MOST_GATHERED = 2**21
"""The most values in one array."""
_LEAST_STREAMED = 2**17
"""On fewer values at a time, NumPy's cost for each call would show."""
_LEAST_WIDTH = 512
"""A cell's sums by group take as much memory as this many values."""


class Source(NamedTuple):
    """The rows of one curve that count."""

    info: CurveInfo
    shares: Sequence[Share]

    def within(self, wanted: Sequence[Block] | None) -> "Source":
        """Only its rows among these disjoint blocks; all of them for None."""
        if wanted is None:
            return self
        kept = (Share(s.part, tuple(_common(s.blocks, wanted))) for s in self.shares)
        return Source(self.info, [share for share in kept if share.blocks])


def _common(blocks: Sequence[Block], others: Sequence[Block]) -> Iterator[Block]:
    for budgets, trials in blocks:
        for their_budgets, theirs in others:
            both = range(max(trials.start, theirs.start), min(trials.stop, theirs.stop))
            if both and (shared := set(budgets).intersection(their_budgets)):
                yield Block(tuple(sorted(shared)), both)


def chunks(sources: Sequence[Source]) -> Iterator[slice]:
    """Runs of curves that can be gathered into one array. A larger curve stands alone."""
    start, cells, width = 0, 0, 0
    for index, (_, shares) in enumerate(sources):
        blocks = [block for share in shares for block in share.blocks]
        metrics = max((len(_metrics(share.part.footer)) for share in shares), default=0)
        own = metrics * len({n for block in blocks for n in block.budgets})
        stop = max([_LEAST_WIDTH, *(block.trials.stop for block in blocks)])
        if cells and (cells + own) * max(width, stop) > MOST_GATHERED:
            yield slice(start, index)
            start, cells, width = index, 0, 0
        cells, width = cells + own, max(width, stop)
    if sources:
        yield slice(start, len(sources))


def _metrics(footer: Footer) -> Sequence[str]:
    return digest.SEARCH_COUNTS if footer.curve.table == "searches" else footer.metrics


class Track(NamedTuple):
    """The cells of one metric of one curve, which lie side by side in a sample."""

    source: int
    info: CurveInfo
    metric: str
    cells: slice


class _Slab(NamedTuple):
    cells: np.ndarray
    first_trial: int
    column: Column

    @property
    def stop(self) -> int:
        return self.first_trial + self.column.values.shape[1]


class Order(NamedTuple):
    """Some order statistics of each cell."""

    values: np.ndarray
    exceeding: Callable[[np.ndarray], np.ndarray]
    """By cell and group, how many values lie above a limit within each cell's `values`."""


class Tally(NamedTuple):
    digests: np.ndarray
    orders: list[Order]
    exceeding: list[np.ndarray]
    """For each limit, by cell and group, how many values lie above it."""


class Sample:
    """The rows of one of the `chunks`. Its arrays run over the cells of all its `tracks`."""

    def __init__(
        self, reader: Reader, sources: Sequence[Source], metrics: Collection[str] | None = None
    ) -> None:
        self._reader = reader
        self.tracks: list[Track] = []
        self._shares: list[Share] = []
        self._cells: dict[int, dict[str, dict[int, int]]] = {}
        """By a share's `id`, the metric and n: the place of a cell."""
        n: list[int] = []
        trials: list[int] = []
        for index, (info, shares) in enumerate(sources):
            places = {}
            for metric, counts in _count_trials(shares).items():
                if metrics is None or metric in metrics:
                    cells, budgets = slice(len(n), len(n) + len(counts)), sorted(counts)
                    self.tracks.append(Track(index, info, metric, cells))
                    places[metric] = dict(zip(budgets, range(cells.start, cells.stop)))
                    n += budgets
                    trials += [counts[budget] for budget in budgets]
            for share in shares:  # a copy, since two sources can have the same share
                self._shares.append(own := Share(*share))
                self._cells[id(own)] = places
        self.n, self.trials = np.array(n, dtype=np.int64), np.array(trials, dtype=np.int64)
        self._sizes = [track.cells.stop - track.cells.start for track in self.tracks]
        self._width = max((b.trials.stop for s in self._shares for b in s.blocks), default=0)
        self._streamed = len(n) * self._width > MOST_GATHERED

    def each(self, values: Sequence[object]) -> np.ndarray:
        """A value for each track, repeated for its cells."""
        return np.repeat(np.array(values), self._sizes)

    def since(self, marked: np.ndarray) -> np.ndarray:
        """Whether a cell is marked, or one before it on its track."""
        count = np.cumsum(marked)
        return count > (count - marked)[self.first]

    @cached_property
    def first(self) -> np.ndarray:
        """For each cell, the first of its track."""
        return self.each([track.cells.start for track in self.tracks])

    def digests(self) -> np.ndarray:
        """It reads only those rows that have no stored digest."""
        digests, bare = self._stored_digests()
        for slab in self._slabs(bare) if bare else ():
            _add(digests, slab)
        return digests

    def tally(self, ranks: Sequence[np.ndarray] = (), limits: Sequence[np.ndarray] = ()) -> Tally:
        """In one pass. `ranks` has arrays of the shape (cells, a few nearby ranks, rising), and
        `limits` has arrays with a value for each cell."""
        digested = any(share.part.digest and share.whole for share in self._shares)
        digests = self.digests() if digested else digest.empty(len(self.n))
        brackets = [list(map(Bracket, some, self.trials)) for some in ranks if self._streamed]
        exceeding = [np.zeros((len(self.n), GROUPS), dtype=np.int64) for _ in limits]
        for slab in self._slabs(self._shares, flags=not digested):
            if not digested:
                _add(digests, slab)
            for counts, limit in zip(exceeding, limits):
                above = by_group(slab.column.values > limit[slab.cells, None])
                counts[slab.cells] += np.roll(above, slab.first_trial, axis=1)
            for some in brackets:
                _feed(some, slab)
        if self._streamed:
            return Tally(digests, list(map(self._order, brackets, ranks)), exceeding)
        return Tally(digests, _sorted(slab.column.values, ranks), exceeding)

    def spread(self, centre: np.ndarray, unit: np.ndarray) -> np.ndarray:
        """The digests of each value's squared distance from its cell's centre, in these units."""
        digests = digest.empty(len(self.n))
        for cells, first_trial, column in self._slabs(self._shares):
            distances = column.values / unit[cells, None] - (centre / unit)[cells, None]
            _add(digests, _Slab(cells, first_trial, Column(np.square(distances))))
        return digests

    def _order(self, brackets: Sequence[Bracket], ranks: np.ndarray) -> Order:
        values = np.array([bracket.found() for bracket in brackets])
        if np.isnan(values).any():  # the rows are in no random order: keep them all this time
            brackets = [Bracket(*cell, narrows=False) for cell in zip(ranks, self.trials)]
            for slab in self._slabs(self._shares):
                _feed(brackets, slab)
            values = np.array([bracket.found() for bracket in brackets])
        return Order(values, lambda at: np.array([*map(Bracket.exceeding, brackets, at)]))

    def _stored_digests(self) -> tuple[np.ndarray, list[Share]]:
        """Their sum, and the shares that have none."""
        digests, done = digest.empty(len(self.n)), set()
        for share, data in self._reader.digests(self._shares):
            done.add(id(share))
            ((budgets, trials),), places = share.blocks, self._cells[id(share)]
            stored = {
                metric: own for metric, own in digest.unpack(data).items() if metric in places
            }
            if stored:
                cells = [places[metric][n] for metric in stored for n in budgets]
                own = np.concatenate(list(stored.values()))
                digests[cells] = digest.added(digests[cells], own, trials.start)
        return digests, [share for share in self._shares if id(share) not in done]

    def _slabs(self, shares: Sequence[Share], flags: bool = True) -> Iterable[_Slab]:
        if self._streamed:
            return _joined(self._read(shares, flags))
        return [self._gathered(shares, flags)]

    def _read(self, shares: Sequence[Share], flags: bool) -> Iterator[_Slab]:
        """Only the columns that are needed: the `flags` of floored values go into digests."""
        footers = [share.part.footer for share in shares]
        unwanted = {metric for footer in footers for metric in _metrics(footer)}
        unwanted -= {track.metric for track in self.tracks}
        columns = [
            name
            for name in dict.fromkeys(name for footer in footers for name in footer.value_columns)
            if name.removesuffix("_floored") not in unwanted
            and (flags or not name.endswith("_floored"))
        ]
        for share, (budgets, trials), grids in self._reader.rows(shares, columns):
            footer, places = share.part.footer, self._cells[id(share)]
            found = digest.COLUMNS[footer.curve.table](grids, footer.facts["floor"])
            for metric, column in found.items():
                yield _Slab(np.array([places[metric][n] for n in budgets]), trials.start, column)

    def _gathered(self, shares: Sequence[Share], flags: bool) -> _Slab:
        cells, blocks = len(self.n), [block for share in shares for block in share.blocks]
        width = max(block.trials.stop for block in blocks)
        values, least = np.full((cells, width), np.nan), np.full(cells, digest.TINY)
        floored, lowest = np.zeros(cells, dtype=np.int64), 0.0
        for at, start, column in self._read(shares, flags):
            values[at, start : start + column.values.shape[1]] = column.values
            least[at], lowest = column.least, column.lowest
            if isinstance(column.floored, np.ndarray):
                floored[at] += column.floored
        return _Slab(np.arange(cells), 0, Column(values, floored, least, lowest))


def _count_trials(shares: Sequence[Share]) -> dict[str, dict[int, int]]:
    """By metric and n."""
    found: dict[str, dict[int, int]] = {}
    for share in shares:
        for metric in _metrics(share.part.footer):
            counts = found.setdefault(metric, {})
            for budgets, trials in share.blocks:
                for n in budgets:
                    counts[n] = counts.get(n, 0) + len(trials)
    return found


def _joined(slabs: Iterable[_Slab]) -> Iterator[_Slab]:
    """Small slabs that continue each other, as one. Those of one curve have the same floor."""

    def whole(run: list[_Slab]) -> _Slab:
        columns = [slab.column for slab in run]
        values = np.hstack([one.values for one in columns]) if run[1:] else columns[0].values
        floored = sum(one.floored for one in columns)
        return run[0]._replace(column=columns[0]._replace(values=values, floored=floored))

    runs: dict[bytes, list[_Slab]] = {}
    for slab in slabs:
        run = runs.pop(cells := slab.cells.tobytes(), [])
        if run and run[-1].stop != slab.first_trial:
            yield whole(run)
            run = []
        run.append(slab)
        if (slab.stop - run[0].first_trial) * len(slab.cells) >= _LEAST_STREAMED:
            yield whole(run)
        else:
            runs[cells] = run
    yield from map(whole, runs.values())


def _add(digests: np.ndarray, slab: _Slab) -> None:
    own = digest.digest(slab.column)
    if slab.first_trial or digests["counts"][slab.cells].any():
        own = digest.added(digests[slab.cells], own, slab.first_trial)
    digests[slab.cells] = own


def _feed(brackets: Sequence[Bracket], slab: _Slab) -> None:
    for cell, values in zip(slab.cells, slab.column.values):
        brackets[cell].add(values, slab.first_trial)


def _sorted(values: np.ndarray, ranks: Sequence[np.ndarray]) -> list[Order]:
    def exceeding(limits: np.ndarray) -> np.ndarray:
        return by_group(values > limits[:, None])

    ordered = np.sort(values) if ranks else values  # missing trials come last
    return [Order(np.take_along_axis(ordered, some, axis=1), exceeding) for some in ranks]
