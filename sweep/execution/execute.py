"""Compute the rows that a folder lacks, and store them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from analysis.store.folder import Folder
from analysis.store.overlap import Coverage
from analysis.store.parts import Encoded, Part
from sweep import console
from sweep.execution.pool import Pool
from sweep.execution.progress import Progress
from sweep.execution.schedule import Costs, Lease, Schedule, Work
from sweep.execution.worker import Fault, Report
from sweep.interrupts import Interrupts
from sweep.plan.expansion import Planned
from sweep.plan.rows import unit
from sweep.plan.watch import Stopwatch

FIRST_ROUND = {"trial": 256, "population": 8}
"""With `precision`, a curve is judged at this count and at each doubling of it."""
_WRITERS = 8


def missing(curves: Iterable[Planned], coverage: Coverage) -> list[Work]:
    """The plan: what is wanted, less what is stored."""
    return [
        Work(planned, *block)
        for planned in curves
        for block in coverage.missing(
            planned.curve.id,
            planned.budgets,
            range(planned.trials),
            planned.regret,
            planned.measures,
        )
    ]


@contextmanager
def _publisher(folder: Folder, coverage: Coverage) -> Iterator[Callable[[Encoded], None]]:
    """Writes a few parts at once, since each waits on a disk or a network.

    However the block ends, the parts that it was given are written first.
    """
    writes: deque[Future[Part]] = deque()

    def publish(part: Encoded) -> None:
        writes.append(threads.submit(folder.publish, part))
        while writes and (writes[0].done() or len(writes) > _WRITERS):
            coverage.add(writes.popleft().result())

    with ThreadPoolExecutor(_WRITERS) as threads:
        try:
            yield publish
            for write in writes:
                coverage.add(write.result())
        except BaseException:
            folder.files.patience = 0  # Ctrl-C must not wait for a store that is down
            raise


class Executor:
    def __init__(
        self,
        folder: Folder,
        coverage: Coverage,
        pool: Callable[[], Pool],
        interrupts: Interrupts,
        limit: float | None = None,
    ) -> None:
        """`pool` is called only when there is work, since starting Ray takes seconds.

        `limit` is the most seconds that a trial may take.
        """
        self.faults: list[tuple[Planned, Fault]] = []
        self._folder, self._coverage, self._pool = folder, coverage, pool
        self._interrupts, self._limit = interrupts, limit
        self._stopwatches: dict[Lease, Stopwatch] = {}
        self._costs: Costs = {}

    def fill(self, curves: Sequence[Planned]) -> None:
        works = missing(curves, self._coverage)
        if not works:
            return
        schedule, pool = Schedule(works, self._costs), self._pool()
        total = sum(work.rows for work in works)
        with Progress(total) as progress, _publisher(self._folder, self._coverage) as publish:
            while not schedule.finished:
                self._interrupts.check()
                ended = pool.collect(schedule.width) + self._expired(pool)
                for lease, report in ended:
                    self._stopwatches.pop(lease, None)
                    schedule.settle(lease, report)
                while pool.has_room and (following := schedule.take(pool.size)):
                    pool.submit(following)
                rows = 0
                for _, report in ended:
                    for note in report.notes:
                        console.note(note)
                    if report.part is not None:
                        for part in (*report.measures, report.part):
                            publish(part)
                        rows += report.part.footer.rows
                overdue = (watch.overdue for watch in self._stopwatches.values() if watch.overdue)
                progress.update(rows, pool.size, schedule.seconds_left, next(overdue, None))
        self.faults += schedule.faults

    def _expired(self, pool: Pool) -> list[tuple[Lease, Report]]:
        """Stop each batch that is stuck in a trial past the limit, and fail the cells it was in."""
        ended = []
        for lease, at in pool.positions():
            fresh = Stopwatch(lease.batch.setting, self._limit, lease.cost)
            watch = self._stopwatches.setdefault(lease, fresh)
            if watch.expired(at) and at:
                fault = Fault(at.budgets, range(at.trial, at.trial + 1), watch.cause)
                ended.append((lease, Report(fault=fault)))
                ended += [(waiting, Report()) for waiting in pool.cancel(lease)]
        return ended

    def fill_to_precision(self, curves: Sequence[Planned], precision: float) -> list[Planned]:
        """Returns the curves with the counts at which they stopped.

        A curve is judged at fixed counts and on exactly those trials, so the outcome depends
        neither on the workers nor on what was stored before.
        """
        from analysis.stats.precision import is_tight

        most = {planned.curve.id: planned.trials for planned in curves}
        growing = [first_round(planned) for planned in curves]
        stopped, loose = [], 0
        while growing:
            self.fill(growing)
            failed = {planned.curve.id for planned, _ in self.faults}
            judged, growing = growing, []
            for planned in judged:
                curve, count = planned.curve, planned.trials
                if curve.id in failed or is_tight(
                    self._folder, curve, planned.budgets, count, precision
                ):
                    stopped.append(planned)
                elif count < most[curve.id]:
                    growing.append(planned._replace(trials=min(2 * count, most[curve.id])))
                else:
                    stopped.append(planned)
                    loose += 1
        if loose:
            console.note(
                f"{console.counted(loose, 'curve')} stopped short of precision={precision:g}:"
                " raise `trials` (or resampling.populations) to go on."
            )
        return stopped


def first_round(planned: Planned) -> Planned:
    return planned._replace(trials=min(FIRST_ROUND[unit(planned.setting)], planned.trials))
