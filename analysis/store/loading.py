"""The stored rows of a table as a polars LazyFrame."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from polars.io.plugins import register_io_source

from algorithms.spec import CurveSpec
from analysis.errors import AnalysisError
from analysis.store.layouts import LAYOUTS
from analysis.store.merging import Folders, common
from analysis.store.overlap import Block, Share, shares
from analysis.store.reading import positions
from analysis.store.results import Outs, Results

_LOOKED_UP = ("task", "model", "final_model", "data")
"""A stored table's columns never change, so the newer ones are looked up by the curve."""
_ROW = "row in its file"


def load(
    out: Outs,
    table: str = "trials",
    *,
    where: Mapping[str, Any] | None = None,
    latest: bool = False,
    pool_seeds: bool = False,
) -> pl.LazyFrame:
    """The stored rows of a table, each row once. docs/format.md lists the columns.

    Args:
        out: a results folder or its URI, or a list of them.
        table: "trials", or another of the folder's tables, such as "populations".
        where, latest: which curves, as for `summarize`.
        pool_seeds: give the pooled curve's id in `curve`. `seed` and `trial` stay as stored.

    >>> rows = load(example, where={"algorithm": "pba"}).collect()
    >>> rows["algorithm"].unique().to_list(), rows.height
    (['pba'], 800)
    """
    if table not in LAYOUTS:
        raise AnalysisError(f"table={table!r}: must be {' or '.join(LAYOUTS)}")
    results = Results(out, {"where": where, "latest": latest, "pool_seeds": pool_seeds})
    results.warn()
    return frame(results, table)


def frame(results: Results, table: str) -> pl.LazyFrame:
    """The rows that the chosen curves have in a table."""
    folder, files = results.folder, _by_file(results.stored_shares(table))
    empty = pl.DataFrame(LAYOUTS[table].schema.empty_table())
    if not files:
        rows = empty.lazy()
    elif folder.local:
        rows = _scanned(folder, files)
    else:
        rows = register_io_source(partial(_fetched, folder, files), schema=empty.schema)
    if results.selection.pool_seeds:
        ids = {one.stored.id: curve.id for curve, seeds in results.seeds.items() for one in seeds}
        rows = rows.with_columns(pl.col("curve").replace(ids))
    return rows.with_columns(
        pl.col("curve")
        .replace_strict(
            {info.curve.id: info.columns[name] for info in results.infos},
            return_dtype=pl.String,
        )
        .alias(name)
        for name in _LOOKED_UP
    )


def _by_file(everyone: Sequence[Share]) -> list[list[Share]]:
    files = defaultdict(list)
    for share in everyone:
        files[share.part.name].append(share)
    return list(files.values())


def _kept(own: Sequence[Share]) -> np.ndarray | None:
    """The numbers of the rows that count in a file with these shares; None if all do."""
    counted = sum(share.part.footer.rows for share in own if share.whole)
    return None if counted == own[0].part.file_rows else np.concatenate([*map(positions, own)])


def _scanned(folder: Folders, files: list[list[Share]]) -> pl.LazyFrame:
    scan = partial(pl.scan_parquet, glob=False, hive_partitioning=False)
    whole, frames = [], []
    for own in files:
        name = own[0].part.name
        path = folder.place(name).path(name)
        if (kept := _kept(own)) is None:
            whole.append(path)
        else:
            counts = pl.col(_ROW).is_in(pl.Series(kept, dtype=pl.get_index_type()).implode())
            frames.append(scan(path, row_index_name=_ROW).filter(counts).drop(_ROW))
    return pl.concat([scan(whole), *frames] if whole else frames)


def _fetched(
    folder: Folders,
    files: list[list[Share]],
    columns: list[str] | None,
    predicate: pl.Expr | None,
    most: int | None,
    _: int | None,
) -> Iterator[pl.DataFrame]:
    """A source for polars. Unlike its own readers, this waits for a store that is busy."""
    for table in _tables(folder, files, columns):
        rows = pl.DataFrame(table).slice(0, most)
        yield rows if predicate is None else rows.filter(predicate)
        if most is not None and not (most := most - rows.height):
            return


def _tables(
    folder: Folders, files: list[list[Share]], columns: list[str] | None
) -> Iterator[pa.Table]:
    def fetch(own: list[Share]) -> pa.Table:
        table, kept = folder.table(own[0].part.name, columns), _kept(own)
        return table if kept is None else table.take(kept)

    left = deque(files)
    while left:
        try:
            for table in folder.each(fetch, list(left)):
                left.popleft()
                yield table
        except FileNotFoundError:  # a sweep has tidied it, and its rows are under newer names
            left = deque(_by_file(_moved(folder, [share for own in left for share in own])))


def _moved(folder: Folders, wanted: Sequence[Share]) -> list[Share]:
    """Where the rows of these shares lie now."""
    blocks: dict[CurveSpec, list[Block]] = defaultdict(list)
    for share in wanted:
        blocks[share.part.footer.curve] += share.blocks
    found = []
    for part, held in shares(folder.listing().parts):
        both = (common(one, other) for one in held for other in blocks[part.footer.curve])
        if kept := tuple(filter(None, both)):
            found.append(Share(part, kept))
    return found
