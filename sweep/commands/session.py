"""One command from start to end: plan every job, run them in turn, analyse what they stored."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import analysis
from analysis.store.folder import Folder
from analysis.store.overlap import Coverage
from analysis.store.runs import Wanted
from sweep import console
from sweep.commands.record import run_record, shown_arguments
from sweep.config.job import Config
from sweep.config.schema import Cluster
from sweep.console import CONTINUE, counted
from sweep.errors import Incomplete, SweepError
from sweep.execution import cluster
from sweep.execution.execute import Executor, first_round, missing
from sweep.execution.forecast import forecast
from sweep.execution.pool import Pool
from sweep.execution.worker import Fault
from sweep.interrupts import Interrupts
from sweep.plan import checks, recheck, rows, stored
from sweep.plan.expansion import Plan, Planned, expand
from sweep.plan.rows import show_budgets

_LISTED = 40


class PlannedSweep(NamedTuple):
    config: Config
    plan: Plan
    arguments: Sequence[str]
    config_dir: Path | None


def run(
    configs: Sequence[tuple[Config, Sequence[str]]], interrupts: Interrupts, config_dir: Path | None
) -> None:
    """Run configs, each with the overrides that gave it. None runs unless all are valid."""
    plans = [expand(config) for config, _ in configs]
    folders = {config.out: Folder.peek(config.out) for config, _ in configs}
    for out, folder in folders.items():
        cluster.check_out(out, folder.files)
    jobs = [
        PlannedSweep(
            config, plan, shown_arguments(arguments, folders[config.out].files), config_dir
        )
        for (config, arguments), plan in zip(configs, plans)
    ]
    failures, filled = [], {}
    for place, group in groupby(jobs, lambda job: job.config.cluster):
        with ExitStack() as stack:
            pool = _lazy_pool(stack, place, interrupts, jobs[-1].config.analysis.figures > 0)
            for job in group:
                folder = folders[job.config.out]
                if len(jobs) > 1:
                    console.say(f"Job: {' '.join(job.arguments)}")
                with _storage_faults(folder):
                    if job.config.dry_run:
                        _show_plan(job, folder)
                    else:
                        failures += _fill(job, folder, pool, interrupts)
                        filled[job.config.out] = folder
    for out, folder in filled.items():
        with _storage_faults(folder):
            if folder.listing().parts:
                analysis.analyze(out)
    if failures:
        raise Incomplete("\n".join(failures))


def _lazy_pool(
    stack: ExitStack, place: Cluster, interrupts: Interrupts, figures: bool
) -> Callable[[], Pool]:
    @cache
    def pool() -> Pool:
        opened = stack.enter_context(cluster.open_pool(place, interrupts))
        if place.kind != "inline":  # this process now only waits for its workers
            stack.enter_context(ThreadPoolExecutor(1)).submit(_load_analysis, figures)
        return opened

    return pool


def _load_analysis(figures: bool) -> None:
    """If an import fails, the analysis meets that again and reports it."""
    import_module("analysis.report.outputs")
    if figures:
        import_module("analysis.report.drawing").warm_up()


@contextmanager
def _storage_faults(folder: Folder) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # of standard output
        raise
    except OSError as error:
        message = f"cannot store results in {folder.files.shown}: {error}\n{CONTINUE}"
        raise Incomplete(message) from None


def _fill(
    job: PlannedSweep, folder: Folder, pool: Callable[[], Pool], interrupts: Interrupts
) -> list[str]:
    """Store the job's rows. Returns what went wrong, if some are still missing."""
    config, curves = job.config, job.plan.curves
    parts = stored.sound_parts(folder, curves)
    coverage = Coverage(parts)
    recheck.check_code(folder, curves, parts)
    limit = config.cluster.trial_timeout
    failed = checks.failures((work.planned for work in missing(curves, coverage)), limit)
    broken = list(dict.fromkeys([*job.plan.broken, *failed.values()]))
    curves = [planned for planned in curves if planned.curve.id not in failed]
    if not curves:
        raise SweepError("\n".join(broken))
    job = job._replace(plan=job.plan._replace(curves=curves))
    if broken:
        console.note("a plug-in cannot run, so its curves are left out. The cause comes last.")
    stored.note_neighbours(curves, parts)
    _show_size(job, folder, coverage)
    if missing(map(first_round, curves) if config.precision else curves, coverage):
        pool()  # a cluster that cannot be reached leaves nothing written

    Folder.create(config.out)
    stored.keep_sources(folder, curves)
    record = run_record(config, job.config_dir, job.arguments, folder.files, _wanted(curves))
    folder.record(record)
    executor = Executor(folder, coverage, pool, interrupts, limit)
    if config.precision is None:
        executor.fill(curves)
    else:
        curves = executor.fill_to_precision(curves, config.precision)
        folder.record(replace(record, plan=_wanted(curves)))

    parts, damaged = folder.tidy()
    lacking = sum(work.rows for work in missing(curves, Coverage(parts)))
    if not lacking:
        return _abridged(broken)
    causes = _describe(executor.faults) + list(map(str, damaged)) + _abridged(broken)
    ending = "The other cells are complete." if executor.faults else CONTINUE
    return [f"{counted(lacking, 'planned cell-trial')} could not be stored. {ending}", *causes]


def _wanted(curves: Sequence[Planned]) -> dict[str, Wanted]:
    wanted = {p.curve.id: Wanted(p.budgets, p.trials, p.regret) for p in curves}
    return wanted | {name: Wanted(p.budgets, p.trials) for p in curves for name in p.measures}


def _describe(faults: Sequence[tuple[Planned, Fault]]) -> list[str]:
    """The failed cells, with each traceback once."""
    by_traceback = defaultdict(list)
    for planned, fault in faults:
        setting = planned.setting
        by_traceback[fault.traceback].append(
            f"{setting}, {show_budgets(fault.budgets)}, {rows.unit(setting)} {fault.trials.start}:"
            f" {fault.cause}"
        )
    return [
        line
        for traceback, cells in by_traceback.items()
        for line in (*_abridged(cells), traceback)
        if line
    ]


def _abridged(lines: list[str]) -> list[str]:
    more = len(lines) - _LISTED
    return lines if more <= 1 else [*lines[:_LISTED], f"  … and {more:,} more"]


def _show_size(job: PlannedSweep, folder: Folder, coverage: Coverage) -> None:
    plan = job.plan
    skips = [f"Skipped {skip} ({counted(cells, 'cell')})" for skip, cells in plan.skipped.items()]
    for line in skips if job.config.dry_run else _abridged(skips):
        console.say(line)
    total = sum(len(planned.budgets) * planned.trials for planned in plan.curves)
    left = sum(work.rows for work in missing(plan.curves, coverage))
    bound = "" if job.config.precision is None else "up to "
    console.say(
        f"{counted(len(plan.curves), 'curve')}, {counted(plan.cells, 'cell')},"
        f" {bound}{counted(total, 'cell-trial')}: {total - left:,} stored in {folder.files.shown},"
        f" {bound}{left:,} to run."
    )


def _show_plan(job: PlannedSweep, folder: Folder) -> None:
    curves = job.plan.curves
    parts, damaged = folder.listing()
    coverage = Coverage(parts)
    works = missing(curves, coverage)
    left: dict[str, int] = defaultdict(int)
    for work in works:
        left[work.planned.curve.id] += work.rows
    lines = [
        f"{p.curve.id}  {p.setting}, {show_budgets(p.budgets)},"
        f" {counted(p.trials, rows.unit(p.setting))} each:"
        f" {len(p.budgets) * p.trials - left[p.curve.id]:,} stored"
        for p in curves
    ]
    for line in _abridged(lines):
        console.say(line)
    for damage in damaged:
        console.note(f"{damage}: its trials count as missing.")
    for cause in job.plan.broken:
        console.note(cause)
    stored.note_neighbours(curves, parts)
    _show_size(job, folder, coverage)
    if works:
        console.say(forecast(works).describe(job.config.cluster))
