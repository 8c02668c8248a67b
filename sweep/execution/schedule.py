"""Decide which trials run next, and how many at once. It starts no process and reads no clock.

Jobs of unknown cost go first, in batches that stop on time and so measure it. The rest go dearest
first, in batches that shrink towards the end so that all workers finish together. Each batch
costs the driver a call and a file, so small jobs share one, and all grow with the workers.
"""

import heapq
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from sweep.execution.worker import SETUPS_PER_BATCH, Batch, Fault, Report, Result
from sweep.plan.jobs import Job

FILE_ROWS = 1_000_000
SHARED_ROWS = 200_000
"""The most rows in a batch of several jobs. To read one curve of its file is to decode them all."""
PROBE_SECONDS = 1.0
SHORTEST_SECONDS = 0.4
LONGEST_SECONDS = (5.0, 120.0)
"""A full batch lasts a share of the sweep, within these bounds."""
_BATCHES_EACH = (4, 100)
"""The full batches of one worker: as many as make `_BATCHES` in all, within these bounds."""
_BATCHES = 4000
_BATCHES_A_SECOND = 200
"""What the driver is asked to take from all the workers together."""
_FEW_JOBS, _MOST_JOBS = 32, 256
"""A few jobs each get their own batches and files. No batch holds more than the most."""
_LEAST_LABEL_SECONDS = 1e-8
_ATTEMPTS = 3
_PIECES = 8

Costs = dict[Hashable, tuple[float, float]]
"""Seconds for each trial, and for no trial at all, by the `_key` of a job."""


def _key(job: Job) -> Hashable:
    return job.setting.id, job.budgets, job.is_search, bool(job.stores)


def _labels(job: Job) -> int:
    """A stand-in for its cost, until that is measured."""
    return job.budgets[-1] * len(job.trials)


@dataclass(frozen=True, eq=False)
class Lease:
    """A batch that a worker holds."""

    batch: Batch
    seconds: float = 0.0
    """How long its jobs of known cost should take."""
    labels: int = 0
    """Those of its other jobs."""


class Schedule:
    def __init__(self, jobs: Iterable[Job], costs: Costs | None = None) -> None:
        self.faults: list[tuple[Job, Fault]] = []
        self._costs = {} if costs is None else costs
        self._retries: deque[Job] = deque()
        self._unmeasured: deque[Job] = deque()
        self._measured: list[tuple[float, int, Job]] = []
        self._order = itertools.count()
        self._failed: dict[str, set[int | str]] = defaultdict(set)
        """By curve id, the budgets and the metrics that are given up."""
        self._leases = self._held_labels = self._unmeasured_labels = self._spent_labels = 0
        self._queued_seconds = self._held_seconds = self._most_seconds = self._spent_seconds = 0.0
        for job in jobs:
            self._queue(job)
        self._jobs = len(self._unmeasured) + len(self._measured)

    @property
    def finished(self) -> bool:
        return not (self._retries or self._unmeasured or self._measured or self._leases)

    @property
    def width(self) -> int:
        """How many workers the remaining work could keep busy."""
        waiting = len(self._retries) + len(self._unmeasured) + self._leases
        seconds = self._queued_seconds + self._unmeasured_labels * _LEAST_LABEL_SECONDS
        batches = min(seconds / SHORTEST_SECONDS, math.sqrt(seconds * _BATCHES_A_SECOND))
        return waiting + bool(self._measured) + int(batches)

    @property
    def seconds_left(self) -> float | None:
        """For one worker; None until something is measured."""
        if not self._spent_labels:
            return None
        labels = self._unmeasured_labels + self._held_labels
        return self._queued_seconds + self._held_seconds / 2 + self._label_seconds * labels

    @property
    def _label_seconds(self) -> float:
        return self._spent_seconds / self._spent_labels if self._spent_labels else 0.0

    def cost(self, job: Job) -> float:
        """Seconds for each of its trials; 0 until they are measured."""
        return self._costs.get(_key(job), (0.0,))[0]

    def take(self, workers: int) -> Lease | None:
        """The next batch, or None if all the remaining work is held."""
        seconds = self._batch_seconds(workers)
        if (job := self._next()) is None:
            return None
        size = max(1, FILE_ROWS // len(job.budgets))
        if _key(job) in self._costs:
            cost, setup = self._costs[_key(job)]
            seconds = max(seconds, SETUPS_PER_BATCH * setup)
            fitting = max(1, int(seconds / cost))
            # A short tail would make a needless small file.
            size = min(size, len(job.trials) if len(job.trials) < 1.5 * fitting else fitting)
            allowed = 2 * seconds
        else:
            allowed = seconds = max(seconds, PROBE_SECONDS)
        self._queue(job._replace(trials=job.trials[size:], losses=0))
        jobs = [job._replace(trials=job.trials[:size])]
        if size >= len(job.trials) and not job.losses and self._jobs > _FEW_JOBS:
            self._fill(jobs, seconds, min(math.ceil(self._jobs / workers / 4), _MOST_JOBS))
        lease = Lease(
            Batch(tuple(jobs), allowed),
            sum(self.cost(job) * len(job.trials) for job in jobs),
            sum(_labels(job) for job in jobs if not self.cost(job)),
        )
        self._hold(lease, 1)
        return lease

    def _batch_seconds(self, workers: int) -> float:
        each = (self._queued_seconds + self._label_seconds * self._unmeasured_labels) / workers
        self._most_seconds = max(self._most_seconds, each)
        batches = _within(_BATCHES / workers, *_BATCHES_EACH)
        longest = _within(self._most_seconds / batches, *LONGEST_SECONDS)
        return max(min(each / 2, longest), SHORTEST_SECONDS, workers / _BATCHES_A_SECOND)

    def _fill(self, jobs: list[Job], seconds: float, most: int) -> None:
        """Add the next jobs to a batch, while all of each fits."""
        rows = SHARED_ROWS - jobs[0].rows
        seconds -= self._expected(jobs[0])
        while len(jobs) < most and not self._retries and (job := self._next()):
            rows, seconds = rows - job.rows, seconds - self._expected(job)
            if rows < 0 or seconds < 0:
                self._queue(job, first=True)
                return
            jobs.append(job)

    def _expected(self, job: Job) -> float:
        return self.cost(job) * len(job.trials) or self._label_seconds * _labels(job)

    def _hold(self, lease: Lease, count: int) -> None:
        self._leases += count
        self._held_seconds += count * lease.seconds
        self._held_labels += count * lease.labels

    def settle(self, lease: Lease, report: Report) -> None:
        """Take back a lease, with whatever became of it."""
        self._hold(lease, -1)
        jobs = lease.batch.jobs
        results = report.results if report.lost is None else [Result(lost=report.lost)] * len(jobs)
        for job in reversed(jobs[len(results) :]):
            self._queue(job, first=True)
        for job, result in zip(jobs, results):
            if result.lost is not None:
                self._retry(job._replace(losses=job.losses + 1), result.lost)
                continue
            for fault in result.faults:
                self._fail(job, fault)
            if result.done:
                job = job._replace(losses=0)
                self._costs[_key(job)] = max(result.cost, 1e-9), result.setup
                self._spent_seconds += result.cost * result.done
                self._spent_labels += job.budgets[-1] * result.done
            self._queue(job._replace(trials=job.trials[result.done :]))

    def _retry(self, job: Job, reason: str) -> None:
        """One loss is chance. After two, narrow down the trial that is to blame."""
        trials = job.trials
        if len(trials) == 1 and job.losses >= _ATTEMPTS:
            cause = f"it failed {job.losses} times in a row: {reason.splitlines()[-1]}"
            self._fail(job, Fault(job.budgets, trials[0], cause, reason if "\n" in reason else ""))
            return
        size = len(trials) if job.losses == 1 else math.ceil(len(trials) / _PIECES)
        pieces = [trials[start : start + size] for start in range(0, len(trials), size)]
        self._retries.extendleft(job._replace(trials=piece) for piece in reversed(pieces))

    def _fail(self, job: Job, fault: Fault) -> None:
        failed = self._failed[job.setting.id]
        if fault.metric is None:
            fault = fault._replace(budgets=tuple(n for n in fault.budgets if n not in failed))
        if fault.budgets and fault.metric not in failed:
            self.faults.append((job, fault))
            failed.update(fault.budgets if fault.metric is None else [fault.metric])

    def _queue(self, job: Job, *, first: bool = False) -> None:
        if not job.trials:
            return
        if job.losses:
            self._retries.appendleft(job)
        elif cost := self.cost(job):
            heapq.heappush(self._measured, (-cost, next(self._order), job))
            self._queued_seconds += cost * len(job.trials)
        else:
            (self._unmeasured.appendleft if first else self._unmeasured.append)(job)
            self._unmeasured_labels += _labels(job)

    def _next(self) -> Job | None:
        while self._retries or self._unmeasured or self._measured:
            if self._retries:
                job = self._retries.popleft()
            elif self._unmeasured:
                job = self._unmeasured.popleft()
                self._unmeasured_labels -= _labels(job)
                if self.cost(job):
                    self._queue(job)
                    continue
            else:
                minus_cost, _, job = heapq.heappop(self._measured)
                left = self._queued_seconds + minus_cost * len(job.trials)
                self._queued_seconds = max(left, 0.0) if self._measured else 0.0
            failed = self._failed.get(job.setting.id)
            if not failed:
                return job
            budgets = tuple(n for n in job.budgets if n not in failed)
            stores = tuple(c for c in job.stores if not (c.measure and c.measure.name in failed))
            if budgets and stores:
                return job._replace(budgets=budgets, stores=stores)
        return None


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
