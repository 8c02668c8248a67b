"""Read the rows and the digests of many parts, opening each file once."""

import zlib
from abc import ABC, abstractmethod
from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from analysis.store import parquet
from analysis.store.files import Files
from analysis.store.overlap import Block, Share, shares
from analysis.store.parts import Footer, Part, Rows

T = TypeVar("T")
U = TypeVar("U")

_KEPT_BYTES = 64 * 2**20
_REQUESTS = 16


class Reader(ABC):
    """Its methods raise `DamagedFile`, and `FileNotFoundError` if a sweep has tidied one away."""

    def __init__(self, local: bool) -> None:
        self.local = local
        self._kept: OrderedDict[tuple[str, str], np.ndarray] = OrderedDict()
        """The columns that were decoded last, by file and name, for a second pass."""
        self._kept_bytes = 0

    @abstractmethod
    def place(self, name: str) -> Files:
        """Where the file `name` lies."""

    def rows(
        self, shares: Iterable[Share], columns: Collection[str] | None = None
    ) -> Iterator[tuple[Share, Block, dict[str, np.ndarray]]]:
        """Each block of the shares, with those of `columns` that it has; by default, with all.

        The arrays have the shape (budgets, trials), and must not be changed.
        """
        wanted: dict[str, list[tuple[Share, list[str]]]] = defaultdict(list)
        for share in shares:
            held = share.part.footer.value_columns
            names = list(held) if columns is None else [name for name in columns if name in held]
            if share.blocks:
                wanted[share.part.name].append((share, names))
        for name, decoded in zip(wanted, self._decoded(wanted)):
            for share, names in wanted[name]:
                grids = _grids(share.part, decoded, names)
                for block in share.blocks:
                    window = _window(share.part.footer, block)
                    yield share, block, {name: grid[window] for name, grid in grids.items()}

    def digests(self, shares: Iterable[Share]) -> Iterator[tuple[Share, bytes]]:
        """The stored digests of those shares that have one, and in which every row counts."""
        wanted: dict[str, list[Share]] = defaultdict(list)
        for share in shares:
            if share.part.digest and share.whole:
                wanted[share.part.name].append(share)

        def fetch(name: str) -> list[tuple[Share, bytes]]:
            extents = [share.part.digest for share in wanted[name] if share.part.digest]
            start, stop = min(extents).offset, max(extents).offset + max(extents).length
            files = self.place(name)
            data = files.read_range(name, start, stop - start)
            found = [data[at - start : at - start + length] for at, length, _ in extents]
            if any(zlib.crc32(one) != extent.checksum for one, extent in zip(found, extents)):
                raise parquet.DamagedFile(name, files.show(name), "a digest cannot be read")
            return list(zip(wanted[name], found))

        for found in self.each(fetch, wanted):
            yield from found

    def in_memory(self, shares: Iterable[Share]) -> Iterator[Rows]:
        """Each block of the shares as a part of its own."""
        for share, block, grids in self.rows(shares):
            copies = {name: grid.copy() for name, grid in grids.items()}  # a view keeps its file
            yield Rows(share.part.footer.narrowed(*block), copies)

    def found(self, parts: Iterable[Part]) -> dict[str, dict[int, dict[str, Any]]]:
        """The members among these parts, by the id of their curve and by n."""
        found: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
        held = shares(part for part in parts if part.footer.curve.table == "members")
        for part in self.in_memory(held):
            found[part.footer.curve.measured_by(None).id] |= part.by_budget()
        return found

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        """Some columns of a whole file; by default, all."""
        files = self.place(name)
        with parquet.opened(name, files.show(name), files.read(name)) as file:
            return file.read(columns, use_threads=False)

    def each(self, request: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        """As `map`. On a store across a network a few requests run ahead, since each one waits."""
        if self.local:
            yield from map(request, items)
            return
        pending: deque[Future[U]] = deque()
        with ThreadPoolExecutor(_REQUESTS) as threads:
            for item in items:
                pending.append(threads.submit(request, item))
                if len(pending) == _REQUESTS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _decoded(
        self, wanted: dict[str, list[tuple[Share, list[str]]]]
    ) -> Iterator[dict[str, np.ndarray]]:
        """For each file in turn, the stored columns that its shares need."""

        def decode(name: str) -> dict[str, np.ndarray]:
            footer = wanted[name][0][0].part.footer
            asked = (column for _, names in wanted[name] for column in names)
            stored = footer.layout.values if footer.measures else dict.fromkeys(asked)
            found: dict[str, Any] = {column: self._kept.get((name, column)) for column in stored}
            if lacking := [column for column, array in found.items() if array is None]:
                convert = _array if footer.layout.index else _objects
                found.update(zip(lacking, map(convert, self.table(name, lacking).columns)))
            return found

        for name, decoded in zip(wanted, self.each(decode, wanted)):
            for column, array in decoded.items():
                self._keep((name, column), array)
            yield decoded

    def _keep(self, key: tuple[str, str], array: np.ndarray) -> None:
        if key not in self._kept:
            self._kept[key] = array
            self._kept_bytes += _footprint(array)
        self._kept.move_to_end(key)
        while self._kept_bytes > _KEPT_BYTES:
            self._kept_bytes -= _footprint(self._kept.popitem(last=False)[1])


def _footprint(array: np.ndarray) -> int:
    return array.nbytes + 1000  # the objects around a tiny column outweigh it


def _array(column: pa.ChunkedArray) -> np.ndarray:
    """Nulls lie only in the rows of parts that lack the column, so their value does not matter.

    pyarrow's own conversion loads pandas, and is ten times slower on booleans.
    """
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    data, count = array.buffers()[1], len(array)
    if array.type == pa.bool_():
        bits = np.frombuffer(data, np.uint8)
        return np.unpackbits(bits, count=count, bitorder="little").view(bool)
    return np.frombuffer(data, np.float64 if array.type == pa.float64() else np.int64, count)


def _objects(column: pa.ChunkedArray) -> np.ndarray:
    return np.array(column.to_pylist(), dtype=object)


def _grids(part: Part, decoded: dict[str, np.ndarray], names: list[str]) -> dict[str, np.ndarray]:
    footer, rows = part.footer, slice(part.first_row, part.first_row + part.footer.rows)
    if footer.measures:
        blocks = decoded["value"][rows].reshape(footer.shape)
        return {name: blocks[footer.measures.index(name)] for name in names}
    shape = footer.shape[1:]
    return {name: decoded[name][rows].reshape(shape) for name in names}


def _window(footer: Footer, block: Block) -> tuple[slice | np.ndarray, slice]:
    """Where a block lies in its part's grids."""
    every = block.budgets == footer.budgets
    first = block.trials.start - footer.trials.start
    budgets = slice(None) if every else np.searchsorted(footer.budgets, block.budgets)
    return budgets, slice(first, first + len(block.trials))


def positions(share: Share) -> np.ndarray:
    """The numbers of a share's rows within their file."""
    footer = share.part.footer
    numbers = share.part.first_row + np.arange(footer.rows).reshape(footer.shape)
    return np.concatenate([numbers[:, *_window(footer, block)].ravel() for block in share.blocks])
