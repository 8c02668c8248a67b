"""Run jobs on a pool of workers, and store their rows."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from algorithms.simulation.facts import measured_key
from algorithms.worst_case.search import searched, with_members
from analysis.store.folder import Folder
from analysis.store.parquet import Encoded
from analysis.store.parts import Part
from sweep import console
from sweep.execution.pool import Pool
from sweep.execution.progress import Progress
from sweep.execution.schedule import Costs, Lease, Schedule
from sweep.execution.worker import Fault, Report, Result
from sweep.interrupts import Interrupts
from sweep.plan.jobs import Job
from sweep.plan.stored import Stored
from sweep.plan.watch import Stopwatch

_WRITERS = 16

ByBudget = Mapping[int, dict[str, Any]]


class Executor:
    def __init__(
        self,
        folder: Folder,
        stored: Stored,
        pool: Callable[[], Pool],
        interrupts: Interrupts,
        limit: float | None = None,
    ) -> None:
        """`stored` is kept up to date. `limit` is the most seconds that a trial may take.

        `pool` is called only when there is work, since starting Ray takes seconds.
        """
        self.folder, self.stored = folder, stored
        self.faults: list[tuple[Job, Fault]] = []
        self._pool, self._interrupts, self._limit = pool, interrupts, limit
        self._costs: Costs = {}
        self._facts: dict[Hashable, dict[int, Mapping[str, Any]]] = defaultdict(dict)

    def fill(self, jobs: Sequence[Job]) -> None:
        """Run the searches, then whatever many curves share, and then the trials that need them."""
        self._search([job for job in jobs if job.is_search])
        trials = [ready for job in jobs if not job.is_search for ready in self._on_members(job)]
        self.faults += self._run(self._with_facts(trials), "cell-trials")

    def _search(self, jobs: list[Job]) -> None:
        def keep(job: Job, found: ByBudget) -> None:
            self.stored.members[job.setting.id].update(found)

        self.faults += self._run(sorted(jobs, key=lambda job: -job.budgets[0]), "searches", keep)

    def _on_members(self, job: Job) -> list[Job]:
        """A job of a worst case runs only at the n that have their member."""
        if not searched(job.setting):
            return [job]
        members = self.stored.members[job.setting.id]
        own = {n: members[n] for n in job.budgets if n in members}
        ready = job._replace(setting=with_members(job.setting, own), budgets=tuple(own))
        return [ready] if own else []

    def _with_facts(self, jobs: list[Job]) -> list[Job]:
        """Measure once what the tasks say of their cells, such as the whole pool's error."""
        keys, measuring = [measured_key(job.setting) for job in jobs], []
        for job, key in zip(jobs, keys):
            known = self._facts[key]
            if key is not None and (new := tuple(n for n in job.budgets if n not in known)):
                known.update({n: {} for n in new})  # so it stays, if the job fails
                measuring.append(Job(job.setting, new, range(1), ()))

        def keep(job: Job, found: ByBudget) -> None:
            self._facts[measured_key(job.setting)].update(found)

        for job, fault in self._run(measuring, "reference values", keep):
            console.note(f"{job.setting} gets no reference values: {fault.cause}")
        return [job._replace(measured=self._facts[key]) for job, key in zip(jobs, keys)]

    def _run(
        self, jobs: Sequence[Job], noun: str, keep: Callable[[Job, ByBudget], None] | None = None
    ) -> list[tuple[Job, Fault]]:
        """Returns the faults. `keep` is given what each job has found for later ones."""
        if not jobs:
            return []
        schedule, pool = Schedule(jobs, self._costs), self._pool()
        clocks = _Clocks(schedule, pool, self._limit)
        with Progress(sum(job.rows for job in jobs), noun) as progress, self._writer() as publish:
            while not schedule.finished:
                self._interrupts.check()
                ended = pool.collect(schedule.width) + clocks.expired()
                for lease, report in ended:
                    clocks.forget(lease)
                    schedule.settle(lease, report)
                while pool.has_room and (following := schedule.take(pool.size)):
                    pool.submit(following)
                rows = 0
                for lease, report in ended:
                    for note in report.notes:
                        console.note(note)
                    for file in report.files:
                        publish(file)
                    for job, result in zip(lease.batch.jobs, report.results):
                        rows += len(job.budgets) * result.done
                        if keep:
                            keep(job, result.found)
                progress.update(rows, pool.size, schedule.seconds_left, clocks.overdue)
        return schedule.faults

    @contextmanager
    def _writer(self) -> Iterator[Callable[[Encoded], None]]:
        """Writes a few files at once, since each waits on a disk or a network.

        However the block ends, the files that it was given are written first.
        """
        writes: deque[Future[tuple[Part, ...]]] = deque()

        def publish(file: Encoded) -> None:
            writes.append(threads.submit(self.folder.publish, file))
            while writes and (writes[0].done() or len(writes) > _WRITERS):
                self.stored.add(writes.popleft().result())

        with ThreadPoolExecutor(_WRITERS) as threads:
            try:
                yield publish
                for write in writes:
                    self.stored.add(write.result())
            except BaseException:
                self.folder.files.patience = 0  # Ctrl-C must not wait for a store that is down
                raise


class _Clocks:
    """Times the trial that each worker is in."""

    def __init__(self, schedule: Schedule, pool: Pool, limit: float | None) -> None:
        self._schedule, self._pool, self._limit = schedule, pool, limit
        self._watches: dict[Lease, tuple[int, Stopwatch]] = {}
        self._overdue: dict[Lease, str] = {}

    @property
    def overdue(self) -> str | None:
        """A few words on a trial that is overdue, if one is."""
        return next(iter(self._overdue.values()), None)

    def forget(self, lease: Lease) -> None:
        self._watches.pop(lease, None)
        self._overdue.pop(lease, None)

    def expired(self) -> list[tuple[Lease, Report]]:
        """Stop each batch that is stuck in a trial past the limit, and fail the cells it was in."""
        ended = []
        for lease, (index, at) in self._pool.positions():
            if index >= len(lease.batch.jobs):  # it spoke of its last batch
                continue
            job = lease.batch.jobs[index]
            if self._watches.get(lease, (None,))[0] != index:
                fresh = Stopwatch(job.setting, self._limit, self._schedule.cost(job))
                self._watches[lease] = index, fresh
            _, watch = self._watches[lease]
            if watch.expired(at) and at:
                # A search and a reference value run trials at budgets of their own.
                budgets = tuple(n for n in at.budgets if n in job.budgets) or job.budgets
                fault = Fault(budgets, at.trial, watch.cause, metric=at.metric)
                ended.append((lease, Report([*[Result()] * index, Result(faults=[fault])])))
                ended += [(waiting, Report()) for waiting in self._pool.cancel(lease)]
            elif watch.overdue:
                self._overdue[lease] = watch.overdue
            else:
                self._overdue.pop(lease, None)
        return ended
