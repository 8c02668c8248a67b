"""What the sweep needs of its workers, and the simplest workers: none."""

from functools import partial
from typing import Protocol

from algorithms.simulation.position import Position
from sweep import console
from sweep.execution.schedule import Lease
from sweep.execution.worker import Report, work
from sweep.plan.watch import CRASH, Background


class Pool(Protocol):
    @property
    def size(self) -> int:
        """How many workers are ready."""

    @property
    def has_room(self) -> bool:
        """Whether to `submit` another lease. This bounds the work in flight."""

    def submit(self, lease: Lease) -> None: ...

    def collect(self, width: int) -> list[tuple[Lease, Report]]:
        """Wait briefly for batches to end. The remaining work could occupy `width` workers."""

    def positions(self) -> list[tuple[Lease, Position | None]]:
        """Any news of where the running batches are."""

    def cancel(self, lease: Lease) -> list[Lease]:
        """Stop a running batch. Returns those that waited behind it."""


class InlinePool:
    size = 1

    def __init__(self) -> None:
        self._running: dict[Lease, Background[Report]] = {}

    @property
    def has_room(self) -> bool:
        return not self._running

    def submit(self, lease: Lease) -> None:
        death = (
            f"the sweep's process died while it ran {lease.batch.setting}. {CRASH} With"
            " cluster=local only a worker dies: the trial is named, and the other cells finish."
        )
        self._running[lease] = Background(partial(work, lease.batch), death)

    def collect(self, width: int) -> list[tuple[Lease, Report]]:
        ended = {lease: call for lease, call in self._running.items() if call.ends_soon()}
        for lease in ended:
            self.cancel(lease)
        return [(lease, call.future.result()) for lease, call in ended.items()]

    def positions(self) -> list[tuple[Lease, Position | None]]:
        return [(lease, call.position) for lease, call in self._running.items()]

    def cancel(self, lease: Lease) -> list[Lease]:
        if not self._running.pop(lease).close():
            console.note("compiled code cannot be stopped inline: it runs until this process ends.")
        return []

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()
