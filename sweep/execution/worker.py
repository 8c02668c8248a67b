"""Run one batch of pieces and encode its rows as files: the same code inline and in an actor."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

from algorithms.errors import TrialFailed, TrialsDiffer
from algorithms.simulation import facts
from algorithms.simulation import position as positions
from algorithms.simulation.trials import simulate
from analysis.store.parquet import Encoded, encode
from analysis.store.parts import Footer, Rows
from sweep import console
from sweep.plan import rows
from sweep.plan.pieces import Piece
from sweep.plan.rows import KINDS, Made, Request
from sweep.plugins.loading import users_traceback

_CHUNK_SECONDS = 0.25
"""How often a piece looks at the clock, and can be stopped."""
_CHUNK_GROWTH = 128
SETUPS_PER_BATCH = 20
"""Tuning a curve of thousands of n takes a while, so its batches last that much longer."""
_NOTICEABLE_SECONDS = 0.01
_LONGEST_INTERPRETED = 100_000


class Batch(NamedTuple):
    pieces: tuple[Piece, ...]
    seconds: float
    """After this long, the worker hands back the trials that it has not begun."""


class Fault(NamedTuple):
    """Why some cells of a curve cannot be finished."""

    budgets: tuple[int, ...]
    trial: int
    cause: str
    traceback: str = ""
    metric: str | None = None
    """The metric at fault, if the trials themselves are sound."""


class Result(NamedTuple):
    """What became of one piece."""

    done: int = 0
    """How many of its first trials were run."""
    cost: float = 0.0
    """Seconds for each trial."""
    setup: float = 0.0
    """Seconds for no trial at all."""
    faults: Sequence[Fault] = ()
    lost: str | None = None
    """Why it came to nothing, if trying again may help."""
    found: Mapping[int, dict[str, Any]] = {}
    """The members or the facts that later pieces need."""


class Report(NamedTuple):
    """What became of a batch."""

    results: Sequence[Result] = ()
    """Of its first pieces. The others were not begun."""
    files: Sequence[Encoded] = ()
    notes: Sequence[str] = ()
    seconds: float = 0.0
    lost: str | None = None
    """Why all of it came to nothing."""


class Whereabouts(NamedTuple):
    piece: int
    """Its place in the batch."""
    at: positions.Position | None


_running: dict[int | None, int] = {}


def position(thread: int | None) -> Whereabouts:
    """Where a thread that runs `work` is."""
    return Whereabouts(_running.get(thread, 0), positions.position(thread))


def work(
    batch: Batch, guard: Callable[[Piece], AbstractContextManager[object]] = nullcontext
) -> Report:
    """Each piece runs within its `guard`."""
    began, results, notes = perf_counter(), [], []
    tables: dict[str, list[Rows]] = defaultdict(list)
    for index, piece in enumerate(batch.pieces):
        if (left := batch.seconds - (perf_counter() - began)) <= 0 and index:
            break
        _running[threading.get_ident()] = index
        with guard(piece), console.caught_warnings(rows.author(piece.setting)) as caught:
            result, parts = _attempt(piece, max(left, batch.seconds / 4))
        results.append(result)
        notes += caught
        for part in parts:
            tables[part.footer.curve.table].append(part)
    try:
        files = [encode(parts) for parts in tables.values()]
    except Exception as error:
        return Report(lost=users_traceback(error))
    return Report(results, files, notes, perf_counter() - began)


def _attempt(piece: Piece, seconds: float) -> tuple[Result, list[Rows]]:
    try:
        return _run(piece, seconds) if piece.stores else (_measure(piece), [])
    except TrialsDiffer as failure:
        return Result(faults=[Fault(piece.budgets, failure.trial, failure.cause)]), []
    except TrialFailed as failure:
        if piece.stores and (fault := _diagnose(piece, failure.trial)):
            return Result(faults=[fault]), []
        return Result(lost=users_traceback(failure)), []
    except Exception as error:
        return Result(lost=users_traceback(error)), []


def _measure(piece: Piece) -> Result:
    began = perf_counter()
    found = {n: facts.measured_facts(piece.setting, n) for n in piece.budgets}
    return Result(1, perf_counter() - began, found=found)


def _run(piece: Piece, seconds: float) -> tuple[Result, list[Rows]]:
    pace = _Pace(seconds)
    made = KINDS[piece.stores[0].table].run(_request(piece)._replace(cut=pace.chunks))
    parts = _parts(piece, piece.trials[: pace.done], made)
    faults = [
        Fault(piece.budgets, failure.trial, failure.cause, _traceback(failure), metric)
        for metric, failure in made.failed.items()
    ]
    found = parts[0].by_budget() if piece.is_search else {}
    return Result(pace.done, pace.cost, pace.setup, faults, found=found), parts


def _request(piece: Piece) -> Request:
    """Only the metrics that lack these rows are measured."""
    setting, lacking = (
        piece.setting,
        {curve.measure.name for curve in piece.stores if curve.measure},
    )
    metrics = tuple(metric for metric in setting.metrics if metric.name in lacking)
    if len(metrics) < len(setting.metrics):
        setting = replace(setting, metrics=metrics)
    return Request(setting, piece.budgets, piece.trials, piece.regret)


def _parts(piece: Piece, trials: range, made: Made) -> list[Rows]:
    setting, budgets, parts = piece.setting, piece.budgets, []
    known = facts.curve_facts(setting, budgets[0])
    cells = tuple({**facts.cell_facts(setting, n), **piece.measured.get(n, {})} for n in budgets)
    for curve in piece.stores:
        if grids := made.grids.get(curve.measure.name if curve.measure else None):
            measures = tuple(sorted(grids)) if curve.table == "measures" else ()
            footer = Footer(
                curve,
                budgets,
                trials,
                "regret" in grids,
                rows.code(setting),
                known,
                cells,
                measures,
            )
            parts.append(Rows(footer, grids, KINDS[curve.table].digest(known["floor"], grids)))
    return parts


class _Pace:
    """Cuts trials into chunks that each take a moment, until the time is up."""

    def __init__(self, seconds: float) -> None:
        self.done, self.setup = 1, 0.0
        self._seconds, self._began = seconds, perf_counter()
        self._warm = self._began

    @property
    def cost(self) -> float:
        """Seconds for each trial, but for the first, which may have had to compile."""
        if self.done == 1:
            return perf_counter() - self._began - self.setup
        return (perf_counter() - self._warm) / (self.done - 1)

    def chunks(self, trials: range) -> Iterator[range]:
        size, last = 1, (yield from _timed(trials[:1]))
        if last > _NOTICEABLE_SECONDS and len(trials) > 1:
            self.setup = yield from _timed(trials[:0])
        self._warm, least = perf_counter(), SETUPS_PER_BATCH * self.setup
        deadline = self._warm + max(self._seconds, least)
        while self.done < len(trials) and (left := deadline - perf_counter()) > 0:
            seconds = min(left, max(_CHUNK_SECONDS, least))
            affordable = seconds * size / max(last - self.setup, 1e-6)
            size = int(max(1, min(affordable, _CHUNK_GROWTH * size, len(trials) - self.done)))
            last = yield from _timed(trials[self.done : self.done + size])
            self.done += size


def _timed(chunk: range) -> Generator[range, None, float]:
    """Hands out a chunk, and returns the seconds until the next is asked for."""
    began = perf_counter()
    yield chunk
    return perf_counter() - began


def _diagnose(piece: Piece, trial: int) -> Fault | None:
    """Run the trial again at each n. None if it now succeeds."""
    kind, request = KINDS[piece.stores[0].table], _request(piece)
    trials, failures = range(trial, trial + 1), {}
    for n in piece.budgets:
        try:
            kind.run(request._replace(budgets=[n], indices=trials))
        except TrialFailed as failure:
            failures[n] = failure
    if not failures:
        return None
    n, first = next(iter(failures.items()))
    if first.__cause__ and kind.layout.index == "trial" and n <= _LONGEST_INTERPRETED:
        with suppress(Exception):  # compiled code leaves no frames, and Python does
            try:
                simulate(piece.setting, [n], trials, piece.regret, interpreted=True)
            except TrialFailed as failure:
                if type(failure.__cause__) is type(first.__cause__):
                    first = failure
    return Fault(tuple(failures), trial, first.cause, _traceback(first))


def _traceback(failure: TrialFailed) -> str:
    return users_traceback(failure.__cause__) if failure.__cause__ else ""
