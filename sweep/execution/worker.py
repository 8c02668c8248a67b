"""Run one batch of trials and encode it as a part: the same code inline and in an actor."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from algorithms.errors import TrialFailed, TrialsDiffer
from algorithms.simulation import position as positions
from algorithms.simulation.measuring import require_every_key
from algorithms.simulation.setting import Setting
from algorithms.simulation.trials import simulate
from analysis.store.parts import Encoded, encode, encode_measures
from sweep import console
from sweep.plan import rows
from sweep.plugins.loading import users_traceback

_CHUNK_SECONDS = 0.25
"""How often a batch looks at the clock, and can be stopped."""
_CHUNK_GROWTH = 128
SETUPS_PER_BATCH = 20
"""Tuning a curve of thousands of n takes a while, so its batches last that much longer."""
_NOTICEABLE_SECONDS = 0.01
_LONGEST_INTERPRETED = 100_000


class Batch(NamedTuple):
    setting: Setting
    budgets: tuple[int, ...]
    trials: range
    regret: bool
    seconds: float
    """After this long, the worker hands back the trials that it has not begun."""


class Fault(NamedTuple):
    """Why some cells of a curve cannot be finished."""

    budgets: tuple[int, ...]
    trials: range
    cause: str
    traceback: str = ""


class Report(NamedTuple):
    done: int = 0
    """How many of the batch's first trials the part holds."""
    cost: float = 0.0
    """Seconds for each trial."""
    setup: float = 0.0
    """Seconds for no trial at all."""
    part: Encoded | None = None
    fault: Fault | None = None
    lost: str | None = None
    """Why the batch came to nothing, if trying again may help."""
    notes: Sequence[str] = ()
    measures: Sequence[Encoded] = ()
    """The parts of further metrics, on the same trials."""

    @property
    def seconds(self) -> float:
        return self.cost * self.done


position = positions.position


def work(batch: Batch) -> Report:
    with console.caught_warnings(rows.author(batch.setting)) as notes:
        try:
            report = _run(batch)
        except TrialsDiffer as failure:
            trials = range(failure.trial, failure.trial + 1)
            report = Report(fault=Fault(batch.budgets, trials, failure.cause))
        except TrialFailed as failure:
            fault = _diagnose(batch, failure.trial)
            report = Report(fault=fault, lost=None if fault else users_traceback(failure))
        except Exception as error:
            report = Report(lost=users_traceback(error))
    return report._replace(notes=notes)


def _run(batch: Batch) -> Report:
    setting, trials = batch.setting, batch.trials

    def timed(indices: range) -> tuple[Any, float]:
        start = time.perf_counter()
        return rows.outcomes(
            setting, batch.budgets, indices, batch.regret
        ), time.perf_counter() - start

    first, last = timed(trials[:1])
    setup = timed(trials[:0])[1] if last > _NOTICEABLE_SECONDS else 0.0
    chunks, done, size = [first], 1, 1
    warm = time.perf_counter()  # the first trial may have had to compile
    deadline = warm + max(batch.seconds, SETUPS_PER_BATCH * setup)
    while done < len(trials) and (left := deadline - time.perf_counter()) > 0:
        seconds = min(left, max(_CHUNK_SECONDS, SETUPS_PER_BATCH * setup))
        affordable = seconds * size / max(last - setup, 1e-6)
        size = int(max(1, min(affordable, _CHUNK_GROWTH * size, len(trials) - done)))
        chunk, last = timed(trials[done : done + size])
        chunks.append(chunk)
        done += size
    joined = require_every_key(setting, first.joined(chunks), trials)
    part = encode(
        setting,
        batch.budgets,
        trials[:done],
        joined,
        code=rows.code(setting),
    )
    cost = (time.perf_counter() - warm) / (done - 1) if done > 1 else last
    measures = tuple(encode_measures(part.footer, rows.measures(setting), joined.measures))
    return Report(done, cost, setup, part, measures=measures)


def _diagnose(batch: Batch, trial: int) -> Fault | None:
    """Run the trial again at each n. None if it now succeeds."""
    setting, trials = batch.setting, range(trial, trial + 1)
    failures = {}
    for n in batch.budgets:
        try:
            rows.outcomes(setting, [n], trials, batch.regret)
        except TrialFailed as failure:
            failures[n] = failure
    if not failures:
        return None
    n, first = next(iter(failures.items()))
    error = first.__cause__
    if error and setting.population is None and n <= _LONGEST_INTERPRETED:
        with suppress(Exception):  # compiled code leaves no frames, and Python does
            try:
                simulate(setting, [n], trials, batch.regret, interpreted=True)
            except TrialFailed as failure:
                if type(failure.__cause__) is type(error):
                    first, error = failure, failure.__cause__
    return Fault(tuple(failures), trials, first.cause, users_traceback(error) if error else "")
