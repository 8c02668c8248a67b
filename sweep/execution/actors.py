"""A pool of long-lived Ray actors that grows and shrinks with its cluster."""

import math
import pickle
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError

from algorithms.simulation.position import Position
from sweep import console
from sweep.config.schema import Cluster
from sweep.errors import Incomplete
from sweep.execution import parcel, ray_private, remote_code
from sweep.execution.remote_code import versions
from sweep.execution.schedule import Lease
from sweep.execution.worker import Report
from sweep.plan.watch import POLL_SECONDS

_CENSUS_SECONDS = 1.0
_QUICK_SECONDS = 0.1
"""After a batch this short, an actor gets its next one in advance."""
_SPARE_SECONDS = 5.0
"""How long a shared cluster's pool stays larger than its work, in case more work follows."""
_FAILED_STARTS = 3
"""In a row, for each actor that is wanted."""


@dataclass(eq=False)
class _Actor:
    handle: Any
    starting: Any
    """The call that loads the code, until it has returned."""
    calls: deque[tuple[Any, Lease]] = field(default_factory=deque)
    depth: int = 1
    question: tuple[Any, Lease] | None = None
    """The call that asks for its position, and the lease that it then held."""
    tables: set[str] = field(default_factory=set)
    """The digests of the tables that it has been sent."""

    @property
    def awaited(self) -> Any:
        return self.starting or (self.calls[0][0] if self.calls else None)


class ActorPool:
    def __init__(self, cluster: Cluster, home: str | None) -> None:
        """`home` is the user's, if the cluster is embedded: it then sees the driver's files."""
        self._cluster, self._home = cluster, home
        root = Path(__file__).resolve().parents[2]
        self._code = str(root) if home is not None else ray.put(remote_code.code_under(root))
        ray.cloudpickle.register_pickle_by_value(remote_code)
        options: dict[str, Any] = {"num_cpus": 1, "concurrency_groups": {"watch": 1}}
        self._class: Any = ray.remote(**options)(remote_code.Worker)
        self._versions = versions()
        self._actors: list[_Actor] = []
        self._cpus = self._failed_starts = 0
        self._census = self._asked = self._needed = -math.inf
        self._idle_since: float | None = None
        self._resize(1)  # it loads the code while the sweep records its plan

    @property
    def size(self) -> int:
        return sum(actor.starting is None for actor in self._actors)

    @property
    def has_room(self) -> bool:
        return any(self._has_room(actor) for actor in self._actors)

    @staticmethod
    def _has_room(actor: _Actor) -> bool:
        return actor.starting is None and len(actor.calls) < actor.depth

    def submit(self, lease: Lease) -> None:
        actor = min(filter(self._has_room, self._actors), key=lambda actor: len(actor.calls))
        batch = parcel.pack(lease.batch, actor.tables)
        actor.calls.append((actor.handle.work.remote(batch), lease))

    def collect(self, width: int) -> list[tuple[Lease, Report]]:
        try:
            return self._collect(width)
        except (RayError, ConnectionError) as error:
            raise Incomplete(f"lost the Ray cluster: {error}\n{console.CONTINUE}") from None

    def _collect(self, width: int) -> list[tuple[Lease, Report]]:
        self._resize(width)
        awaited = {actor.awaited: actor for actor in self._actors if actor.awaited is not None}
        ready, others = ray.wait(list(awaited), timeout=POLL_SECONDS)
        if ready and others:
            ready += ray.wait(others, num_returns=len(others), timeout=0)[0]
        ended = []
        for actor in map(awaited.__getitem__, ready):
            if actor.starting is None:
                ended += self._receive(actor)
            else:
                self._welcome(actor)
        self._check_patience()
        return ended

    def positions(self) -> list[tuple[Lease, Position | None]]:
        """Each census takes the answers to the last one's questions, and asks again."""
        if time.monotonic() - self._asked < _CENSUS_SECONDS:
            return []
        self._asked, news = time.monotonic(), []
        for actor in self._actors:
            running = actor.calls[0][1] if actor.calls else None
            if actor.question and ray.wait([actor.question[0]], timeout=0)[0]:
                (answer, lease), actor.question = actor.question, None
                with suppress(RayError):  # `collect` hears of its death too
                    if lease is running:
                        news.append((lease, pickle.loads(ray.get(answer))))
            if running and not actor.question:
                actor.question = actor.handle.position.remote(), running
        return news

    def cancel(self, lease: Lease) -> list[Lease]:
        [actor] = [actor for actor in self._actors if actor.calls and actor.calls[0][1] is lease]
        self._dismiss(actor)
        return [waiting for _, waiting in actor.calls if waiting is not lease]

    def close(self) -> None:
        for actor in list(self._actors):
            self._dismiss(actor)

    def _resize(self, width: int) -> None:
        if time.monotonic() - self._census > _CENSUS_SECONDS:
            self._cpus, self._census = int(ray.cluster_resources().get("CPU", 0)), time.monotonic()
        # An actor that waits for a CPU is how an autoscaler learns that more nodes would help.
        spare = max(1, self._cpus // 4) if self._home is None else 0
        wanted = min(self._cluster.workers or math.inf, max(self._cpus + spare, 1), width)
        while len(self._actors) < wanted:
            handle = self._class.remote()
            self._actors.append(_Actor(handle, handle.start.remote(self._code, self._home)))
        if len(self._actors) <= width or self._home is not None:
            self._needed = time.monotonic()
        elif time.monotonic() - self._needed > _SPARE_SECONDS:
            idle = [actor for actor in self._actors if not actor.calls]
            idle.sort(key=lambda actor: actor.starting is None)  # those without a CPU go first
            for actor in idle[: len(self._actors) - max(width, 1)]:
                self._dismiss(actor)

    def _welcome(self, actor: _Actor) -> None:
        try:
            theirs = ray.get(actor.starting)
        except RayTaskError as error:
            raise Incomplete(
                f"a worker cannot load minimax-sweep ({error.cause!r}): install the same release,"
                " with its dependencies, on every node"
            ) from None
        except RayError as error:
            self._failed_starts += 1
            if self._failed_starts >= _FAILED_STARTS * len(self._actors):
                raise Incomplete(f"workers keep dying as they start: {error}") from None
            console.note(f"{_cause_of_death(error)}.")
            self._dismiss(actor)
            return
        for name, ours in self._versions.items():
            if theirs.get(name, ours) != ours:
                difference = f"a worker has {name} {theirs[name]}, and this process has {ours}"
                if name == remote_code.DISTRIBUTION:
                    raise Incomplete(f"{difference}: install the same release on every node")
                console.note(f"{difference}: their rows may differ by rounding.")
        actor.starting, self._failed_starts = None, 0

    def _receive(self, actor: _Actor) -> list[tuple[Lease, Report]]:
        call, lease = actor.calls.popleft()
        try:
            report: Report = pickle.loads(ray.get(call))
        except RayError as error:
            self._dismiss(actor)
            cause = _cause_of_death(error)
            console.note(f"{cause}. Its trials will run again.")
            unstarted = [(waiting, Report()) for _, waiting in actor.calls]
            return [(lease, Report(lost=cause)), *unstarted]
        actor.depth = 2 if report.cost * report.done < _QUICK_SECONDS else 1
        return [(lease, report)]

    def _dismiss(self, actor: _Actor) -> None:
        self._actors.remove(actor)
        if ray.is_initialized():
            ray.kill(actor.handle)

    def _check_patience(self) -> None:
        """Ray lets an actor wait for a CPU for ever."""
        if self.size:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
        elif time.monotonic() - self._idle_since > self._cluster.timeout:
            if self._home is None and (coming := ray_private.nodes_coming()):
                console.note(f"the autoscaler is starting {console.counted(coming, 'node')}.")
                self._idle_since = None
                return
            free = ray.available_resources().get("CPU", 0)
            raise Incomplete(
                f"no worker started within cluster.timeout={self._cluster.timeout:g} s: the cluster"
                f" has {console.counted(self._cpus, 'CPU')}, {free:g} free. Free a CPU, add a node"
                " or wait longer"
            )


def _cause_of_death(error: RayError) -> str:
    """One line from Ray's long report, which gives the cause only as text."""
    report = str(error)
    if isinstance(error, OutOfMemoryError) or "running low on memory" in report:
        return "a worker was killed because its node ran out of memory (lower cluster.workers)"
    if "its node has died" in report or "node was terminated" in report:
        return "a worker's node left the cluster"
    return "a worker died: it crashed or was killed, perhaps by the system for lack of memory"
