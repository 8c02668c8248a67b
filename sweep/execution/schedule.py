"""Decide which trials run next, and how many at once. It starts no process and reads no clock.

Work of unknown cost goes first, in batches that stop after a second and so measure it. The rest
goes dearest first, in batches that shrink towards the end so that all workers finish together.
"""

import heapq
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sweep.execution.worker import SETUPS_PER_BATCH, Batch, Fault, Report
from sweep.plan.expansion import Planned

PART_ROWS = 1_000_000
PROBE_SECONDS = 1.0
SHORTEST_SECONDS = 0.4
LONGEST_SECONDS = (5.0, 120.0)
"""A full batch lasts 1/`_BATCHES_EACH` of the sweep, within these bounds."""
_BATCHES_EACH = 100
_LEAST_LABEL_SECONDS = 1e-8
_ATTEMPTS = 3
_PIECES = 8

Costs = dict[tuple[str, tuple[int, ...]], float]
"""Seconds for each trial, by curve id and budgets."""


@dataclass(frozen=True, eq=False)
class Work:
    planned: Planned
    budgets: tuple[int, ...]
    trials: range
    losses: int = 0
    """How many batches that held these trials have come to nothing."""

    @property
    def key(self) -> tuple[str, tuple[int, ...]]:
        return self.planned.curve.id, self.budgets

    @property
    def rows(self) -> int:
        return len(self.budgets) * len(self.trials)

    @property
    def labels(self) -> int:
        """A stand-in for its cost, until that is measured."""
        return self.budgets[-1] * len(self.trials)


@dataclass(frozen=True, eq=False)
class Lease:
    """Work that a worker holds."""

    work: Work
    seconds: float
    cost: float = 0.0
    """Seconds for each trial, if that is known."""

    @property
    def batch(self) -> Batch:
        work, planned = self.work, self.work.planned
        return Batch(planned.setting, work.budgets, work.trials, planned.regret, self.seconds)


class Schedule:
    def __init__(self, works: Iterable[Work], costs: Costs | None = None) -> None:
        self.faults: list[tuple[Planned, Fault]] = []
        self._costs = {} if costs is None else costs
        self._setups: Costs = {}
        self._retries: deque[Work] = deque()
        self._unmeasured: deque[Work] = deque()
        self._measured: list[tuple[float, int, Work]] = []
        self._order = itertools.count()
        self._leases: set[Lease] = set()
        self._failed: dict[str, set[int]] = defaultdict(set)
        self._queued_seconds = self._most_seconds = self._spent_seconds = 0.0
        self._unmeasured_labels = self._spent_labels = 0
        for work in works:
            self._queue(work)

    @property
    def finished(self) -> bool:
        return not (self._retries or self._unmeasured or self._measured or self._leases)

    @property
    def width(self) -> int:
        """How many workers the remaining work could keep busy."""
        waiting = len(self._retries) + len(self._unmeasured) + len(self._leases)
        seconds = self._queued_seconds + self._unmeasured_labels * _LEAST_LABEL_SECONDS
        return waiting + bool(self._measured) + int(seconds / SHORTEST_SECONDS)

    @property
    def seconds_left(self) -> float | None:
        """For one worker; None until something is measured."""
        if not self._spent_labels:
            return None
        label_cost = self._spent_seconds / self._spent_labels
        held = sum(
            self._costs[work.key] * len(work.trials) / 2
            if work.key in self._costs
            else label_cost * work.labels
            for work in (lease.work for lease in self._leases)
        )
        return self._queued_seconds + label_cost * self._unmeasured_labels + held

    def take(self, workers: int) -> Lease | None:
        """The next batch, or None if all the remaining work is held."""
        work = self._next()
        if work is None:
            return None
        size = max(1, PART_ROWS // len(work.budgets))
        if work.key in self._costs:
            cost = self._costs[work.key]
            left = self._queued_seconds + cost * len(work.trials)
            seconds = self._batch_seconds(left / workers)
            seconds = max(seconds, SETUPS_PER_BATCH * self._setups.get(work.key, 0.0))
            fitting = max(1, int(seconds / cost))
            # A short tail would make a needless small file.
            size = min(size, len(work.trials) if len(work.trials) < 1.5 * fitting else fitting)
            seconds *= 2
        else:
            seconds = PROBE_SECONDS
        self._queue(replace(work, trials=work.trials[size:], losses=0))
        lease = Lease(
            replace(work, trials=work.trials[:size]), seconds, self._costs.get(work.key, 0)
        )
        self._leases.add(lease)
        return lease

    def _batch_seconds(self, seconds_each: float) -> float:
        self._most_seconds = max(self._most_seconds, seconds_each)
        low, high = LONGEST_SECONDS
        longest = min(max(self._most_seconds / _BATCHES_EACH, low), high)
        return min(max(seconds_each / 2, SHORTEST_SECONDS), longest)

    def settle(self, lease: Lease, report: Report) -> None:
        """Take back a lease, with whatever became of it."""
        self._leases.remove(lease)
        work = lease.work
        if report.lost is not None:
            self._retry(replace(work, losses=work.losses + 1), report.lost)
            return
        if report.fault is not None:
            self._fail(work, report.fault)
        if report.done:
            work = replace(work, losses=0)
            self._costs[work.key], self._setups[work.key] = max(report.cost, 1e-9), report.setup
            self._spent_seconds += report.cost * report.done
            self._spent_labels += work.budgets[-1] * report.done
        self._queue(replace(work, trials=work.trials[report.done :]))

    def _retry(self, work: Work, reason: str) -> None:
        """One loss is chance. After two, narrow down the trial that is to blame."""
        trials = work.trials
        if len(trials) == 1 and work.losses >= _ATTEMPTS:
            cause = f"it failed {work.losses} times in a row: {reason.splitlines()[-1]}"
            self._fail(work, Fault(work.budgets, trials, cause, reason if "\n" in reason else ""))
            return
        size = len(trials) if work.losses == 1 else math.ceil(len(trials) / _PIECES)
        pieces = [trials[start : start + size] for start in range(0, len(trials), size)]
        self._retries.extendleft(replace(work, trials=piece) for piece in reversed(pieces))

    def _fail(self, work: Work, fault: Fault) -> None:
        failed = self._failed[work.planned.curve.id]
        if fresh := tuple(n for n in fault.budgets if n not in failed):
            self.faults.append((work.planned, fault._replace(budgets=fresh)))
            failed.update(fresh)

    def _queue(self, work: Work) -> None:
        if not work.trials:
            return
        if work.losses:
            self._retries.appendleft(work)
        elif (cost := self._costs.get(work.key)) is None:
            self._unmeasured.append(work)
            self._unmeasured_labels += work.labels
        else:
            heapq.heappush(self._measured, (-cost, next(self._order), work))
            self._queued_seconds += cost * len(work.trials)

    def _next(self) -> Work | None:
        while self._retries or self._unmeasured or self._measured:
            if self._retries:
                work = self._retries.popleft()
            elif self._unmeasured:
                work = self._unmeasured.popleft()
                self._unmeasured_labels -= work.labels
                if work.key in self._costs:
                    self._queue(work)
                    continue
            else:
                minus_cost, _, work = heapq.heappop(self._measured)
                left = self._queued_seconds + minus_cost * len(work.trials)
                self._queued_seconds = max(left, 0.0) if self._measured else 0.0
            failed = self._failed.get(work.planned.curve.id)
            if not failed:
                return work
            if budgets := tuple(n for n in work.budgets if n not in failed):
                return replace(work, budgets=budgets)
        return None
