"""A pool of long-lived Ray actors that grows and shrinks with its cluster."""

import math
import pickle
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from sweep import console
from sweep.config.schema import Cluster
from sweep.errors import Incomplete
from sweep.execution import remote_code
from sweep.execution.schedule import Lease
from sweep.execution.worker import Report

_POLL_SECONDS = 0.2
_CENSUS_SECONDS = 1.0
_QUICK_SECONDS = 0.1
"""After a batch this short, an actor gets its next one in advance."""
_FAILED_STARTS = 3
"""In a row, for each actor that is wanted."""


@dataclass(eq=False)
class _Actor:
    handle: Any
    starting: Any
    """The call that loads the code, until it has returned."""
    calls: deque[tuple[Any, Lease]] = field(default_factory=deque)
    depth: int = 1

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
        self._class: Any = ray.remote(num_cpus=1)(remote_code.Worker)
        self._versions = remote_code.versions()
        self._actors: list[_Actor] = []
        self._cpus = self._failed_starts = 0
        self._census = -math.inf
        self._idle_since: float | None = None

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
        actor.calls.append((actor.handle.work.remote(pickle.dumps(lease.batch)), lease))

    def collect(self, width: int) -> list[tuple[Lease, Report]]:
        try:
            return self._collect(width)
        except RayError as error:
            raise Incomplete(f"lost the Ray cluster: {error}\n{console.CONTINUE}") from None

    def _collect(self, width: int) -> list[tuple[Lease, Report]]:
        self._grow(width)
        awaited = {actor.awaited: actor for actor in self._actors if actor.awaited is not None}
        ready, others = ray.wait(list(awaited), timeout=_POLL_SECONDS)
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

    def close(self) -> None:
        for actor in list(self._actors):
            self._dismiss(actor)

    def _grow(self, width: int) -> None:
        if time.monotonic() - self._census > _CENSUS_SECONDS:
            self._cpus, self._census = int(ray.cluster_resources().get("CPU", 0)), time.monotonic()
        # An actor that waits for a CPU is how an autoscaler learns that more nodes would help.
        spare = max(1, self._cpus // 4) if self._home is None else 0
        wanted = min(self._cluster.workers or math.inf, max(self._cpus + spare, 1), width)
        while len(self._actors) < wanted:
            handle = self._class.remote()
            self._actors.append(_Actor(handle, handle.start.remote(self._code, self._home)))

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
        except RayError:
            self._dismiss(actor)
            console.note("a worker died or its node left; its trials will run again.")
            unstarted = [(waiting, Report()) for _, waiting in actor.calls]
            return [(lease, Report(lost="the worker's process died")), *unstarted]
        actor.depth = 2 if report.cost * report.done < _QUICK_SECONDS else 1
        return [(lease, report)]

    def _dismiss(self, actor: _Actor) -> None:
        self._actors.remove(actor)
        ray.kill(actor.handle)

    def _check_patience(self) -> None:
        """Ray lets an actor wait for a CPU for ever."""
        if self.size:
            self._idle_since = None
        elif self._idle_since is None:
            self._idle_since = time.monotonic()
        elif time.monotonic() - self._idle_since > self._cluster.timeout:
            free = ray.available_resources().get("CPU", 0)
            raise Incomplete(
                f"no worker started within cluster.timeout={self._cluster.timeout:g} s: the cluster"
                f" has {console.counted(self._cpus, 'CPU')}, {free:g} free. Free a CPU, add a node"
                " or wait longer"
            )
