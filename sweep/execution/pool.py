"""What the sweep needs of its workers, and the simplest workers: none."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Protocol

from sweep import console
from sweep.execution.schedule import Lease
from sweep.execution.worker import Report, Whereabouts, position, work
from sweep.last_words import last_words
from sweep.plan.pieces import Piece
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
        """Wait briefly for batches to end. The remaining work could occupy `width` workers.

        A batch whose worker has died or cannot be reached ends as lost, and so runs elsewhere.
        """

    def positions(self) -> list[tuple[Lease, Whereabouts]]:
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
        self._running[lease] = Background(partial(work, lease.batch, _named_if_fatal))

    def collect(self, width: int) -> list[tuple[Lease, Report]]:
        ended = {lease: call for lease, call in self._running.items() if call.ends_soon()}
        for lease in ended:
            self.cancel(lease)
        return [(lease, call.future.result()) for lease, call in ended.items()]

    def positions(self) -> list[tuple[Lease, Whereabouts]]:
        return [(lease, position(call.thread)) for lease, call in self._running.items()]

    def cancel(self, lease: Lease) -> list[Lease]:
        if not self._running.pop(lease).close():
            console.note("compiled code cannot be stopped inline: it runs until this process ends.")
        return []

    def close(self) -> None:
        while self._running:
            self._running.popitem()[1].close()


def _named_if_fatal(piece: Piece) -> AbstractContextManager[None]:
    return last_words(
        f"the sweep's process died while it ran {piece.setting}. {CRASH} With cluster=local only a"
        " worker dies: the trial is named, and the other cells finish."
    )
