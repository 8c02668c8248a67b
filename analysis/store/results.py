"""What a results folder holds at one moment, with each row counted once."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import polars as pl

from analysis.errors import AnalysisError
from analysis.options import Options
from analysis.store.curve import Curve
from analysis.store.curve_info import WORST, CurveInfo, curve_infos
from analysis.store.files import Out
from analysis.store.folder import DamagedPart, Folder
from analysis.store.overlap import Coverage, Share, shares
from analysis.store.parts import INDEX, SCHEMAS, Part

T = TypeVar("T")


class Results:
    def __init__(self, out: Out) -> None:
        self.folder = Folder.open(out)
        self.runs = self.folder.runs()
        listing = self.folder.listing()
        self.damaged = {damage.name: damage for damage in listing.damaged}
        self.infos = curve_infos(part.footer for part in listing.parts)
        self._parts: dict[str, list[Part]] = defaultdict(list)
        for part in listing.parts:
            self._parts[part.footer.curve.id].append(part)
        self.require_rows()

    def require_rows(self) -> None:
        if not any(self._parts.values()):
            lines = [f"{self.folder.files.shown} holds no trials yet", *self.notes()]
            raise AnalysisError("\n".join(lines))

    def options(self, given: Mapping[str, Any], curve: Curve | None = None) -> Options:
        """The options of the last run that planned `curve`, except where the caller gives others.

        With no curve they are those of the last run of all.
        """
        index = len(self.runs) - 1 if curve is None else self._last_runs.get(curve.id, -1)
        stored = self.runs[index].config.get("analysis") if index >= 0 else None
        return Options.parse({**(stored or {}), **given})

    @cached_property
    def _last_runs(self) -> dict[str, int]:
        """By curve id. The worst of some fixed targets goes with the newest of them."""
        last = {curve: index for index, run in enumerate(self.runs) for curve in run.plan}
        for curve in (info.curve for info in self.infos if info.curve.target is not None):
            worst = curve.with_target(WORST).id
            last[worst] = max(last.get(worst, -1), last.get(curve.id, -1))
        return last

    def measures(self, info: CurveInfo) -> list[CurveInfo]:
        """One for each metric's version that has values on a curve. Read them as curves are."""
        return [replace(info, curve=curve) for curve in self._measures.get(info.curve.id, ())]

    @cached_property
    def _measures(self) -> dict[str, list[Curve]]:
        found = defaultdict(list)
        for curve in (parts[0].footer.curve for parts in self._parts.values() if parts):
            if curve.measure is not None:
                found[curve.measured_by(None).id].append(curve)
        return found

    def shares(self, info: CurveInfo) -> list[Share]:
        return [share for share in shares(self._parts[info.curve.id]) if share.blocks]

    def read(self, info: CurveInfo, reader: Callable[[Sequence[Share]], T]) -> T:
        """Apply `reader` to a curve's shares, and again if one proves damaged or is tidied away."""
        curve = info.curve
        while True:
            try:
                return reader(self.shares(info))
            except DamagedPart as damage:
                self.damaged[damage.name] = damage
                parts = self._parts[curve.id]
            except FileNotFoundError:
                parts = self.folder.listing(f"{curve.table}/{curve.id}").parts
            self._parts[curve.id] = [part for part in parts if part.name not in self.damaged]

    def notes(self) -> list[str]:
        """What a reader must know before trusting any figure."""
        notes = [f"{damage}, and is left out." for damage in self.damaged.values()]
        if notes:
            notes[-1] += " Delete what is damaged, and run the sweep again to replace it."
        coverage = Coverage(part for parts in self._parts.values() for part in parts)
        plan = {curve: wanted for run in self.runs for curve, wanted in run.plan.items()}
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
                " stored. A sweep is running, or stopped early; its command continues it."
            )
        return notes

    def warn(self) -> None:
        """Give the notes to the caller of a public function."""
        for note in self.notes():
            warnings.warn(note, stacklevel=3)


def load(out: Out, table: str = "trials") -> pl.LazyFrame:
    """The stored trials, each row once; or with `table="populations"`, those of resampling."""
    if table not in SCHEMAS:
        raise AnalysisError(f"table={table!r}: must be {' or '.join(SCHEMAS)}")
    results = Results(out)
    results.warn()
    files = results.folder.files

    def scan(group: Sequence[Share]) -> pl.LazyFrame:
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

    stored = [
        share
        for curve in results.infos
        for info in (curve, *results.measures(curve))
        if info.curve.table == table
        for share in results.shares(info)
    ]
    whole = [share for share in stored if share.whole]
    frames = [scan(whole)] if whole else []
    frames += [scan([share]).filter(kept(share)) for share in stored if not share.whole]
    rows = pl.concat(frames) if frames else pl.DataFrame(SCHEMAS[table].empty_table()).lazy()
    # The parts keep the released columns, so the task is looked up by the curve.
    tasks = {info.curve.id: info.curve.task_name for info in results.infos}
    return rows.with_columns(task=pl.col("curve").replace_strict(tasks, return_dtype=pl.String))
