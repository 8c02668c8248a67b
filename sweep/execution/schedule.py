"""Decide which trials run next, and how many at once. It starts no process and reads no clock.

Pieces of unknown cost go first, in batches that stop on time and so measure it. The rest go dearest
first, in batches that shrink towards the end so that all workers finish together. Each batch
costs the driver a call and a file, so small pieces share one, and all grow with the workers.
"""

import heapq
import itertools
import math
from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from sweep.execution.pace import SETUPS_PER_BATCH
from sweep.execution.worker import Batch, Fault, Report, Result
from sweep.plan.pieces import Piece

FILE_ROWS = 1_000_000
SHARED_ROWS = 200_000
"""The most rows in a batch of several pieces. Reading one curve of its file decodes them all."""
PROBE_SECONDS = 1.0
SHORTEST_SECONDS = 0.4
LONGEST_SECONDS = (5.0, 120.0)
"""A full batch lasts a share of the sweep, within these bounds."""
_BATCHES_EACH = (4, 100)
"""The full batches of one worker: as many as make `_BATCHES` in all, within these bounds."""
_BATCHES = 4000
_BATCHES_A_SECOND = 200
"""What the driver is asked to take from all the workers together."""
_FEW_PIECES, _MOST_PIECES = 32, 256
"""A few pieces each get their own batches and files. No batch holds more than the most."""
_LEAST_LABEL_SECONDS = 1e-8
_ATTEMPTS = 3
_SPLITS = 8

Costs = dict[Hashable, tuple[float, float]]
"""Seconds for each trial, and for no trial at all, by the `_key` of a piece."""


def _key(piece: Piece) -> Hashable:
    return piece.setting.id, piece.budgets, piece.is_search, bool(piece.stores)


def _labels(piece: Piece) -> int:
    """A stand-in for its cost, until that is measured."""
    return piece.budgets[-1] * len(piece.trials)


@dataclass(frozen=True, eq=False)
class Lease:
    """A batch that a worker holds."""

    batch: Batch
    seconds: float = 0.0
    """How long its pieces of known cost should take."""
    labels: int = 0
    """Those of its other pieces."""


class Schedule:
    def __init__(self, pieces: Iterable[Piece], costs: Costs | None = None) -> None:
        self.faults: list[tuple[Piece, Fault]] = []
        self._costs = {} if costs is None else costs
        self._retries: deque[Piece] = deque()
        self._unmeasured: deque[Piece] = deque()
        self._measured: list[tuple[float, int, Piece]] = []
        self._order = itertools.count()
        self._failed: dict[str, set[int | str]] = defaultdict(set)
        """By curve id, the budgets and the metrics that are given up."""
        self._leases = self._held_labels = self._unmeasured_labels = self._spent_labels = 0
        self._queued_seconds = self._held_seconds = self._most_seconds = self._spent_seconds = 0.0
        for piece in pieces:
            self._queue(piece)
        self._pieces = len(self._unmeasured) + len(self._measured)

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

    def cost(self, piece: Piece) -> float:
        """Seconds for each of its trials; 0 until they are measured."""
        return self._costs.get(_key(piece), (0.0,))[0]

    def take(self, workers: int) -> Lease | None:
        """The next batch, or None if all the remaining work is held."""
        seconds = self._batch_seconds(workers)
        if (piece := self._next()) is None:
            return None
        size = max(1, FILE_ROWS // len(piece.budgets))
        if _key(piece) in self._costs:
            cost, setup = self._costs[_key(piece)]
            seconds = max(seconds, SETUPS_PER_BATCH * setup)
            fitting = max(1, int(seconds / cost))
            # A short tail would make a needless small file.
            size = min(size, len(piece.trials) if len(piece.trials) < 1.5 * fitting else fitting)
            allowed = 2 * seconds
        else:
            allowed = seconds = max(seconds, PROBE_SECONDS)
        self._queue(piece._replace(trials=piece.trials[size:], losses=0))
        pieces = [piece._replace(trials=piece.trials[:size])]
        if size >= len(piece.trials) and not piece.losses and self._pieces > _FEW_PIECES:
            self._fill(pieces, seconds, min(math.ceil(self._pieces / workers / 4), _MOST_PIECES))
        lease = Lease(
            Batch(tuple(pieces), allowed),
            sum(self.cost(piece) * len(piece.trials) for piece in pieces),
            sum(_labels(piece) for piece in pieces if not self.cost(piece)),
        )
        self._hold(lease, 1)
        return lease

    def _batch_seconds(self, workers: int) -> float:
        each = (self._queued_seconds + self._label_seconds * self._unmeasured_labels) / workers
        self._most_seconds = max(self._most_seconds, each)
        batches = _within(_BATCHES / workers, *_BATCHES_EACH)
        longest = _within(self._most_seconds / batches, *LONGEST_SECONDS)
        return max(min(each / 2, longest), SHORTEST_SECONDS, workers / _BATCHES_A_SECOND)

    def _fill(self, pieces: list[Piece], seconds: float, most: int) -> None:
        """Add the next pieces to a batch, while all of each fits."""
        rows = SHARED_ROWS - pieces[0].rows
        seconds -= self._expected(pieces[0])
        while len(pieces) < most and not self._retries and (piece := self._next()):
            rows, seconds = rows - piece.rows, seconds - self._expected(piece)
            if rows < 0 or seconds < 0:
                self._queue(piece, first=True)
                return
            pieces.append(piece)

    def _expected(self, piece: Piece) -> float:
        return self.cost(piece) * len(piece.trials) or self._label_seconds * _labels(piece)

    def _hold(self, lease: Lease, count: int) -> None:
        self._leases += count
        self._held_seconds += count * lease.seconds
        self._held_labels += count * lease.labels

    def settle(self, lease: Lease, report: Report) -> None:
        """Take back a lease, with whatever became of it."""
        self._hold(lease, -1)
        pieces = lease.batch.pieces
        results = (
            report.results if report.lost is None else [Result(lost=report.lost)] * len(pieces)
        )
        for piece in reversed(pieces[len(results) :]):
            self._queue(piece, first=True)
        for piece, result in zip(pieces, results):
            if result.lost is not None:
                self._retry(piece._replace(losses=piece.losses + 1), result.lost)
                continue
            for fault in result.faults:
                self._fail(piece, fault)
            if result.done:
                piece = piece._replace(losses=0)
                self._costs[_key(piece)] = max(result.cost, 1e-9), result.setup
                self._spent_seconds += result.cost * result.done
                self._spent_labels += piece.budgets[-1] * result.done
            self._queue(piece._replace(trials=piece.trials[result.done :]))

    def _retry(self, piece: Piece, reason: str) -> None:
        """One loss is chance. After two, narrow down the trial that is to blame."""
        trials = piece.trials
        if len(trials) == 1 and piece.losses >= _ATTEMPTS:
            cause = f"it failed {piece.losses} times in a row: {reason.splitlines()[-1]}"
            self._fail(
                piece, Fault(piece.budgets, trials[0], cause, reason if "\n" in reason else "")
            )
            return
        size = len(trials) if piece.losses == 1 else math.ceil(len(trials) / _SPLITS)
        ranges = [trials[start : start + size] for start in range(0, len(trials), size)]
        self._retries.extendleft(piece._replace(trials=one) for one in reversed(ranges))

    def _fail(self, piece: Piece, fault: Fault) -> None:
        failed = self._failed[piece.setting.id]
        if fault.metric is None:
            fault = fault._replace(budgets=tuple(n for n in fault.budgets if n not in failed))
        if fault.budgets and fault.metric not in failed:
            self.faults.append((piece, fault))
            failed.update(fault.budgets if fault.metric is None else [fault.metric])

    def _queue(self, piece: Piece, *, first: bool = False) -> None:
        if not piece.trials:
            return
        if piece.losses:
            self._retries.appendleft(piece)
        elif cost := self.cost(piece):
            heapq.heappush(self._measured, (-cost, next(self._order), piece))
            self._queued_seconds += cost * len(piece.trials)
        else:
            (self._unmeasured.appendleft if first else self._unmeasured.append)(piece)
            self._unmeasured_labels += _labels(piece)

    def _next(self) -> Piece | None:
        while self._retries or self._unmeasured or self._measured:
            if self._retries:
                piece = self._retries.popleft()
            elif self._unmeasured:
                piece = self._unmeasured.popleft()
                self._unmeasured_labels -= _labels(piece)
                if self.cost(piece):
                    self._queue(piece)
                    continue
            else:
                minus_cost, _, piece = heapq.heappop(self._measured)
                left = self._queued_seconds + minus_cost * len(piece.trials)
                self._queued_seconds = max(left, 0.0) if self._measured else 0.0
            failed = self._failed.get(piece.setting.id)
            if not failed:
                return piece
            budgets = tuple(n for n in piece.budgets if n not in failed)
            stores = tuple(c for c in piece.stores if not (c.measure and c.measure.name in failed))
            if budgets and stores:
                return piece._replace(budgets=budgets, stores=stores)
        return None


def _within(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
