"""What some results folders hold at one moment, with each row counted once."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import polars as pl

from algorithms.spec import CurveSpec
from analysis.errors import AnalysisError
from analysis.options import Options
from analysis.store.curve_info import WORST, CurveInfo, curve_infos
from analysis.store.files import Files, Out
from analysis.store.folder import DamagedPart
from analysis.store.merging import Folders, Member, pool_seeds
from analysis.store.overlap import Coverage, Share, shares
from analysis.store.parts import INDEX, SCHEMAS, Part
from analysis.store.selection import KEYS, Selection

Outs = Out | Sequence[Out]
"""A results folder, or a list of them."""
T = TypeVar("T")


class Results:
    """The curves of `out` that a call's options choose. `infos` has one entry for each."""

    def __init__(self, out: Outs, given: Mapping[str, Any] | None = None) -> None:
        self._choice = {key: value for key, value in (given or {}).items() if key in KEYS}
        self.selection = Selection.parse(self._choice)
        self.folder = Folders([out] if isinstance(out, str | os.PathLike) else out)
        self.runs = self.folder.runs()
        listing = self.folder.listing()
        self.damaged = {damage.name: damage for damage in listing.damaged}
        self._parts: dict[CurveSpec, list[Part]] = defaultdict(list)
        for part in listing.parts:
            self._parts[part.footer.curve].append(part)
        self._unpooled: list[CurveSpec] = []
        self._narrowed = False
        self.require_rows()

        chosen = self.selection.choose(self._parts, self.runs)
        self._narrowed = len(chosen) < len(self._parts)
        self._parts = {curve: parts for curve, parts in self._parts.items() if curve in chosen}
        for parts in self._parts.values():
            self.folder.require_same_code(parts)
        self.members = {curve: [Member(curve)] for curve in self._parts}
        """The stored curves that make up each curve: several only where seeds are pooled."""
        if self.selection.pool_seeds:
            self.members, self._unpooled = pool_seeds(self._every_part())
        self.infos = curve_infos(
            part.footer for curve in self.members for part in self._parts_of(curve)
        )

    def _every_part(self) -> list[Part]:
        return [part for parts in self._parts.values() for part in parts]

    def _parts_of(self, curve: CurveSpec) -> list[Part]:
        return [
            member.renumbered(part, curve)
            for member in self.members.get(curve, ())
            for part in self._parts[member.stored]
        ]

    def require_rows(self) -> None:
        if not any(self._parts.values()):
            lines = [f"{self.folder.shown} holds no trials yet", *self.notes()]
            raise AnalysisError("\n".join(lines))

    def options(self, given: Mapping[str, Any], curve: CurveSpec | None = None) -> Options:
        """The options of the last run that planned `curve`, except where the caller gives others.

        With no curve they are those of the last run of all.
        """
        index = len(self.runs) - 1 if curve is None else self._last_runs.get(curve.id, -1)
        stored = self.runs[index].config.get("analysis") if index >= 0 else None
        own = {key: value for key, value in given.items() if key not in self._choice}
        worst = {"worst": True} if WORST in self.selection.where.get("target", ()) else {}
        return Options.parse({**(stored or {}), **own, **worst})

    @cached_property
    def _last_runs(self) -> dict[str, int]:
        """By curve id. A pool of seeds, or the worst of some targets, goes with its newest."""
        last = {curve: index for index, run in enumerate(self.runs) for curve in run.plan}
        for curve, members in self.members.items():
            last[curve.id] = max(last.get(member.stored.id, -1) for member in members)
        for curve in (info.curve for info in self.infos if info.curve.target is not None):
            worst = curve.with_target(WORST).id
            last[worst] = max(last.get(worst, -1), last.get(curve.id, -1))
        return last

    def measures(self, info: CurveInfo) -> list[CurveInfo]:
        """One for each metric's version that has values on a curve. Read them as curves are."""
        return [replace(info, curve=curve) for curve in self._measures.get(info.curve.id, ())]

    @cached_property
    def _measures(self) -> dict[str, list[CurveSpec]]:
        found = defaultdict(list)
        for curve in self.members:
            if curve.measure is not None:
                found[curve.measured_by(None).id].append(curve)
        return found

    def shares(self, info: CurveInfo) -> list[Share]:
        return [share for share in shares(self._parts_of(info.curve)) if share.blocks]

    def stored_shares(self, table: str) -> list[Share]:
        """Those of every chosen curve in a table, with the trials numbered as in the files."""
        curves = [one.curve for info in self.infos for one in (info, *self.measures(info))]
        stored = [m.stored for curve in curves if curve.table == table for m in self.members[curve]]
        return [share for curve in stored for share in shares(self._parts[curve]) if share.blocks]

    def read(self, info: CurveInfo, reader: Callable[[Sequence[Share]], T]) -> T:
        """Apply `reader` to a curve's shares, and again if one proves damaged or is tidied away."""
        stored = [member.stored for member in self.members[info.curve]]
        while True:
            try:
                return reader(self.shares(info))
            except DamagedPart as damage:
                self.damaged[damage.name] = damage
            except FileNotFoundError:
                for curve in stored:
                    self._parts[curve] = self.folder.listing(f"{curve.table}/{curve.id}").parts
            for curve in stored:
                self._parts[curve] = [p for p in self._parts[curve] if p.name not in self.damaged]

    def notes(self) -> list[str]:
        """What a reader must know before trusting any figure."""
        notes = [f"{damage}, and is left out." for damage in self.damaged.values()]
        if notes:
            notes[-1] += " Delete what is damaged, and run the sweep again to replace it."
        coverage = Coverage(self._every_part())
        plan = {curve: wanted for run in self.runs for curve, wanted in run.plan.items()}
        if self._narrowed:
            plan = {curve.id: plan[curve.id] for curve in self._parts if curve.id in plan}
        planned = sum(len(wanted.budgets) * wanted.trials for wanted in plan.values())
        missing = sum(
            len(block.budgets) * len(block.trials)
            for curve, wanted in plan.items()
            for block in coverage.missing(
                curve, wanted.budgets, range(wanted.trials), wanted.regret
            )
        )
        if missing:
            notes.append(
                f"These results are partial: {planned - missing:,} of {planned:,} planned rows are"
                " stored. A sweep is still running, was stopped, or had cells that failed. Run its"
                " command again to continue it, or to see why they fail."
            )
        if self._unpooled:
            learners = ", ".join(sorted({curve.learner.name for curve in self._unpooled}))
            notes.append(
                f"Some seeds of {learners} were run with different code, and are not pooled. To"
                " pool them, run the older sweep again with more trials: it then checks that"
                " today's code gives its rows."
            )
        return notes

    def warn(self) -> None:
        """Give the notes to the caller of a public function."""
        for note in self.notes():
            warnings.warn(note, stacklevel=3)


def load(
    out: Outs,
    table: str = "trials",
    *,
    where: Mapping[str, Any] | None = None,
    latest: bool = False,
    pool_seeds: bool = False,
) -> pl.LazyFrame:
    """The stored rows of a table, each row once. docs/results.md lists the columns.

    Args:
        out: a results folder or its URI, or a list of them.
        table: "trials", or another of the folder's tables, such as "populations".
        where, latest: which curves, as for `summarize`.
        pool_seeds: give the pooled curve's id in `curve`. `seed` and `trial` stay as stored.

    >>> rows = load(example, where={"algorithm": "pba"}).collect()
    >>> rows["algorithm"].unique().to_list(), rows.height
    (['pba'], 800)
    """
    if table not in SCHEMAS:
        raise AnalysisError(f"table={table!r}: must be {' or '.join(SCHEMAS)}")
    results = Results(out, {"where": where, "latest": latest, "pool_seeds": pool_seeds})
    results.warn()

    def scan(files: Files, group: Sequence[Share]) -> pl.LazyFrame:
        paths = [files.path(share.part.name) for share in group]
        if files.local:
            return pl.scan_parquet(paths, glob=False, hive_partitioning=False)
        from pyarrow import dataset  # slow to import

        return pl.scan_pyarrow_dataset(
            dataset.dataset(paths, SCHEMAS[table], "parquet", files.filesystem)
        )

    def kept(share: Share) -> pl.Expr:
        return pl.any_horizontal(
            pl.col("n").is_in(budgets)
            & pl.col(INDEX[table]).is_between(trials.start, trials.stop, closed="left")
            for budgets, trials in share.blocks
        )

    stored, frames = results.stored_shares(table), []
    for folder in results.folder.members:
        own = [share for share in stored if results.folder.holders[share.part.name] is folder]
        if whole := [share for share in own if share.whole]:
            frames.append(scan(folder.files, whole))
        frames += [scan(folder.files, [one]).filter(kept(one)) for one in own if not one.whole]
    rows = pl.concat(frames) if frames else pl.DataFrame(SCHEMAS[table].empty_table()).lazy()
    if pool_seeds:
        ids = {m.stored.id: curve.id for curve, members in results.members.items() for m in members}
        rows = rows.with_columns(pl.col("curve").replace(ids))
    # The parts keep the released columns, so the task is looked up by the curve.
    tasks = {info.curve.id: info.curve.task.name for info in results.infos}
    return rows.with_columns(task=pl.col("curve").replace_strict(tasks, return_dtype=pl.String))
