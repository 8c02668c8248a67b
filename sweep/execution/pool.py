"""What the sweep needs of its workers, and the simplest workers: none."""

from typing import Protocol

from sweep.execution.schedule import Lease
from sweep.execution.worker import Report, work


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


class InlinePool:
    size = 1

    def __init__(self) -> None:
        self._leases: list[Lease] = []

    @property
    def has_room(self) -> bool:
        return not self._leases

    def submit(self, lease: Lease) -> None:
        self._leases.append(lease)

    def collect(self, width: int) -> list[tuple[Lease, Report]]:
        leases, self._leases = self._leases, []
        return [(lease, work(lease.batch)) for lease in leases]
