"""Run pieces on a pool of workers, and store their rows."""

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
from sweep.plan.pieces import Piece
from sweep.plan.stored import Stored
from sweep.plan.watch import Stopwatch

_WRITERS = 12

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
        self.faults: list[tuple[Piece, Fault]] = []
        self._pool, self._interrupts, self._limit = pool, interrupts, limit
        self._costs: Costs = {}
        self._facts: dict[Hashable, dict[int, Mapping[str, Any]]] = defaultdict(dict)

    def fill(self, pieces: Sequence[Piece]) -> None:
        """Run the searches, then whatever many curves share, and then the trials that need them."""
        self._search([piece for piece in pieces if piece.is_search])
        trials = [
            ready for piece in pieces if not piece.is_search for ready in self._on_members(piece)
        ]
        self.faults += self._run(self._with_facts(trials), "cell-trials")

    def _search(self, pieces: list[Piece]) -> None:
        def keep(piece: Piece, found: ByBudget) -> None:
            self.stored.members[piece.setting.id].update(found)

        self.faults += self._run(
            sorted(pieces, key=lambda piece: -piece.budgets[0]), "searches", keep
        )

    def _on_members(self, piece: Piece) -> list[Piece]:
        """A piece of a worst case runs only at the n that have their member."""
        if not searched(piece.setting):
            return [piece]
        members = self.stored.members[piece.setting.id]
        own = {n: members[n] for n in piece.budgets if n in members}
        ready = piece._replace(setting=with_members(piece.setting, own), budgets=tuple(own))
        return [ready] if own else []

    def _with_facts(self, pieces: list[Piece]) -> list[Piece]:
        """Measure once what the tasks say of their cells, such as the whole pool's error."""
        keys, measuring = [measured_key(piece.setting) for piece in pieces], []
        for piece, key in zip(pieces, keys):
            known = self._facts[key]
            if key is not None and (new := tuple(n for n in piece.budgets if n not in known)):
                known.update({n: {} for n in new})  # so it stays, if the piece fails
                measuring.append(Piece(piece.setting, new, range(1), ()))

        def keep(piece: Piece, found: ByBudget) -> None:
            self._facts[measured_key(piece.setting)].update(found)

        for piece, fault in self._run(measuring, "reference values", keep):
            console.note(f"{piece.setting} gets no reference values: {fault.cause}")
        return [piece._replace(measured=self._facts[key]) for piece, key in zip(pieces, keys)]

    def _run(
        self,
        pieces: Sequence[Piece],
        noun: str,
        keep: Callable[[Piece, ByBudget], None] | None = None,
    ) -> list[tuple[Piece, Fault]]:
        """Returns the faults. `keep` is given what each piece has found for later ones."""
        if not pieces:
            return []
        schedule, pool = Schedule(pieces, self._costs), self._pool()
        clocks = _Clocks(schedule, pool, self._limit)
        with (
            Progress(sum(piece.rows for piece in pieces), noun) as progress,
            self._writer() as publish,
        ):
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
                    for piece, result in zip(lease.batch.pieces, report.results):
                        rows += len(piece.budgets) * result.done
                        if keep:
                            keep(piece, result.found)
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
            if index >= len(lease.batch.pieces):  # it spoke of its last batch
                continue
            piece = lease.batch.pieces[index]
            if self._watches.get(lease, (None,))[0] != index:
                fresh = Stopwatch(piece.setting, self._limit, self._schedule.cost(piece))
                self._watches[lease] = index, fresh
            _, watch = self._watches[lease]
            if watch.expired(at) and at:
                # A search and a reference value run trials at budgets of their own.
                budgets = tuple(n for n in at.budgets if n in piece.budgets) or piece.budgets
                fault = Fault(budgets, at.trial, watch.cause, metric=at.metric)
                ended.append((lease, Report([*[Result()] * index, Result(faults=[fault])])))
                ended += [(waiting, Report()) for waiting in self._pool.cancel(lease)]
            elif watch.overdue:
                self._overdue[lease] = watch.overdue
            else:
                self._overdue.pop(lease, None)
        return ended
