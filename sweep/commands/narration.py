"""What a sweep says of its plan, and of what went wrong."""

import json
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from algorithms.spec import CurveSpec
from analysis.store.folder import Listing
from sweep import console
from sweep.config.job import Config
from sweep.console import CONTINUE, counted
from sweep.execution.forecast import forecast
from sweep.execution.worker import Fault
from sweep.plan import rows
from sweep.plan.expansion import Plan
from sweep.plan.pieces import Piece, cell_trials
from sweep.plan.rows import show_budgets
from sweep.plan.stored import Stored

_LISTED = 40
_NEIGHBOURING = ("seed", "target", "algorithm_version", "channel_version", "task_version")


def show_plan(config: Config, plan: Plan, stored: Stored, pieces: Sequence[Piece]) -> None:
    """All that a dry run says."""
    left: Counter[CurveSpec] = Counter()
    for piece in pieces:
        left[piece.setting] += cell_trials([piece])
    lines = [
        f"{one.curve.id}  {one.setting}, {show_budgets(one.budgets)},"
        f" {counted(one.trials, rows.unit(one.setting))} each:"
        f" {len(one.budgets) * one.trials - left[one.curve]:,} stored"
        for one in plan.curves
    ]
    for line in abridged(lines):
        console.say(line)
    for damage in stored.damaged:
        console.note(f"{damage}: its trials count as missing.")
    for cause in plan.broken:
        console.note(cause)
    show_size(config, plan, stored, pieces)
    if pieces:
        console.say(forecast(pieces).describe(config.cluster))


def show_size(config: Config, plan: Plan, stored: Stored, pieces: Sequence[Piece]) -> None:
    _note_neighbours(plan, stored)
    skips = [f"Skipped {skip} ({counted(cells, 'cell')})" for skip, cells in plan.skipped.items()]
    for line in skips if config.dry_run else abridged(skips):
        console.say(line)
    total, left = sum(len(one.budgets) * one.trials for one in plan.curves), cell_trials(pieces)
    bound = "" if config.precision is None else "up to "
    console.say(
        f"{counted(len(plan.curves), 'curve')}, {counted(plan.cells, 'cell')},"
        f" {bound}{counted(total, 'cell-trial')}: {total - left:,} stored in {stored.shown},"
        f" {bound}{left:,} to run."
    )
    if searches := sum(piece.is_search for piece in pieces):
        console.say(f"First a search finds the worst case of {counted(searches, 'cell')}.")


def _note_neighbours(plan: Plan, stored: Stored) -> None:
    """Name what sets stored curves apart from planned ones that a user might take them for."""
    planned = [one.curve for one in plan.curves]
    others = {part.footer.curve for part in stored.parts if not part.footer.curve.measure}
    others -= set(planned)
    for field in _NEIGHBOURING if others else ():
        alike = {_without(curve, field): curve for curve in others}
        for curve in planned:
            if other := alike.get(_without(curve, field)):
                owner = other.plugins.get(field.removesuffix("_version"))
                label = f"version of {owner.name}" if owner else field
                console.note(f"the folder also holds curves with another {label}; they stay apart.")


def _without(curve: CurveSpec, field: str) -> str:
    return json.dumps({**curve.record(), field: None}, sort_keys=True)


def shortfall(
    lacking: Sequence[Piece], faults: Sequence[tuple[Piece, Fault]], listing: Listing
) -> list[str]:
    """What a sweep has failed to store, and why. Empty if it stored everything."""
    if not lacking:
        return []
    if faults and all(fault.metric for _, fault in faults) and not listing.damaged:
        return ["A metric failed. The trials and any other metrics are stored.", *_causes(faults)]
    return [
        f"{counted(cell_trials(lacking), 'planned cell-trial')} could not be stored."
        f" {'The other cells are complete.' if faults else CONTINUE}",
        *_causes(faults),
        *map(str, listing.damaged),
    ]


def _causes(faults: Sequence[tuple[Piece, Fault]]) -> list[str]:
    """The failed cells and metrics, with each traceback once."""
    by_traceback: dict[str, dict[Hashable, str]] = defaultdict(dict)
    for piece, fault in faults:
        setting = piece.setting
        cells = setting if fault.metric else f"{setting}, {show_budgets(fault.budgets)}"
        when = "the search" if piece.is_search else f"{rows.unit(setting)} {fault.trial}"
        key = setting.id, fault.metric or fault.budgets  # each round may meet a metric's fault
        by_traceback[fault.traceback].setdefault(key, f"{cells}, {when}: {fault.cause}")
    return [
        line
        for traceback, lines in by_traceback.items()
        for line in (*abridged([*lines.values()]), traceback)
        if line
    ]


def abridged(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED
    return lines if more <= 1 else [*lines[:_LISTED], f"  … and {more:,} more"]
