"""A pool of long-lived Ray actors that grows and shrinks with its cluster.

It calls Ray only through a `Link`, and so never blocks: each order names the method that takes
its answer. Nothing that is done for each batch depends on the number of actors.
"""

import heapq
import itertools
import math
import os
import pickle
import sys
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from sweep import console
from sweep.config.schema import Cluster
from sweep.errors import Incomplete
from sweep.execution import parcel, remote_code
from sweep.execution.link import ROOT, Failure, Link, Order
from sweep.execution.remote_code import versions
from sweep.execution.schedule import Lease
from sweep.execution.worker import Report
from sweep.plan.watch import POLL_SECONDS

_CENSUS_SECONDS = 1.0
"""How often the head node is asked for its CPUs, and workers for their positions."""
_QUESTIONS = 100
"""The most workers that one census asks. They take turns."""
_SILENT_CENSUSES = 5
"""After a worker has missed this many, its node is probed: a plug-in may just hold the GIL."""
_PROBE_CENSUSES = 15
"""A node that has not answered its probe after this many is cut off."""
_HEAD_SECONDS = 10.0
"""A head node that is silent for this long gets a note, and may be given up."""
_EMBEDDED_SECONDS = 600.0
"""The embedded Ray's CPUs are ours, so a worker that is late is only slow to load."""
_QUICK_SECONDS = 0.1
"""After a batch this short, an actor gets its next one in advance."""
_SPARE_SECONDS = 5.0
"""How long a shared cluster's pool stays larger than its work, in case more work follows."""
_FAILED_STARTS = 3
"""In a row, for each actor that is wanted."""
_DEATHS = {
    "raised": "a worker on {node} failed with {detail}",
    "memory": "a worker on {node} was killed because its node ran out of memory"
    " (lower cluster.workers)",
    "node": "the node {node} left the cluster",
    "cut off": "the node {node} does not answer: it is down, or the network to it is cut",
    "died": "a worker died on {node}: it crashed or was killed, perhaps by the system for lack of"
    " memory",
}

_numbers = itertools.count()
"""For actors and tickets. A link can outlive its pool, so no two pools may share one."""


@dataclass(eq=False)
class _Node:
    id: str
    name: str
    probed: int | None = None
    """The census at which it was sent a probe, until it answers."""
    dead: list["_Actor"] = field(default_factory=list)
    """Its actors that have died. The probe tells whether they did so alone, or with the node."""


@dataclass(eq=False)
class _Actor:
    number: int
    node: _Node | None = None
    """Known once it has loaded the code."""
    leases: deque[Lease] = field(default_factory=deque)
    depth: int = 1
    """How many leases it may hold. 0 once it is dead."""
    asked: int = -1
    """The last census that asked for its position."""
    answered: bool = True


class ActorPool:
    def __init__(self, cluster: Cluster, link: Link, embedded: bool = False) -> None:
        """An `embedded` cluster is ours alone, and sees the driver's files."""
        self._link, self._embedded, self._most = link, embedded, cluster.workers
        self._timeout = max(cluster.timeout, _EMBEDDED_SECONDS) if embedded else cluster.timeout
        self._takers: dict[int, Callable[[Any], None]] = {}
        self._starting: set[_Actor] = set()
        self._ready: set[_Actor] = set()
        self._room: tuple[dict[_Actor, None], ...] = ({}, {})
        """The actors that can take a lease, by how many they hold, in the order of their turns."""
        self._nodes: dict[str, _Node] = {}
        self._cut_off: set[str] = set()
        self._tables: set[str] = set()
        self._ended: list[tuple[Lease, Report]] = []
        self._positions: list[tuple[_Actor, Lease, bytes]] = []
        self._versions = versions()
        self._cpus = self._censuses = self._failed_starts = 0
        self._counting = False
        self._counted = -math.inf
        self._heard = self._needed = self._staffed = time.monotonic()
        self._order(None, "share", "setup", _setup(embedded))
        self._hire()  # it loads the code while the sweep records its plan
        self._count()

    @property
    def size(self) -> int:
        return len(self._ready)

    @property
    def has_room(self) -> bool:
        return any(self._room)

    def submit(self, lease: Lease) -> None:
        actor = next(iter(self._room[0] or self._room[1]))
        batch, tables = parcel.pack(lease.batch)
        for digest in tables.keys() - self._tables:
            self._order(None, "share", digest, parcel.wrapped(tables[digest]))
            self._tables.add(digest)
        actor.leases.append(lease)
        self._queue(actor)
        self._order(partial(self._worked, actor, lease), "work", actor.number, batch, [*tables])

    def collect(self, width: int) -> list[tuple[Lease, Report]]:
        self._resize(width)
        self._count()
        for ticket, value in self._link.receive(POLL_SECONDS):
            self._heard = time.monotonic()
            if isinstance(value, Failure) and value.kind == "link":
                raise self._lost(value.detail)
            if ticket in self._takers:
                self._takers.pop(ticket)(value)
        self._check_head()
        ended, self._ended = self._ended, []
        return ended

    def positions(self) -> list[tuple[Lease, Any]]:
        news, self._positions = self._positions, []
        return [(lease, pickle.loads(at)) for actor, lease, at in news if _runs(actor, lease)]

    def cancel(self, lease: Lease) -> list[Lease]:
        [actor] = [actor for actor in self._ready if _runs(actor, lease)]
        return self._dismiss(actor)[1:]

    def close(self) -> None:
        for actor in self._starting | self._ready:
            self._dismiss(actor, "rest" if self._embedded and not actor.leases else "dismiss")
        self._order(None, "unshare")

    def _order(self, taker: Callable[[Any], None] | None, method: str, *arguments: Any) -> None:
        ticket = next(_numbers)
        if taker:
            self._takers[ticket] = taker
        self._link.send(Order(ticket, method, arguments))

    # Actors come and go.

    def _resize(self, width: int) -> None:
        # An actor that waits for a CPU is how an autoscaler learns that more nodes would help.
        spare = 0 if self._embedded else max(1, self._cpus // 4)
        wanted = min(self._most or width, max(self._cpus + spare, 1), width)
        hired = len(self._starting) + len(self._ready)
        for _ in range(wanted - hired):
            self._hire()
        if hired <= max(width, 1) or self._embedded:
            self._needed = time.monotonic()
        elif time.monotonic() - self._needed > _SPARE_SECONDS:
            for actor in [*self._starting, *self._room[0]][: hired - max(width, 1)]:
                self._dismiss(actor)

    def _hire(self) -> None:
        actor = _Actor(next(_numbers))
        self._starting.add(actor)
        self._order(partial(self._started, actor), "hire", actor.number, [*self._cut_off])

    def _started(self, actor: _Actor, answer: dict[str, Any] | Failure) -> None:
        if actor not in self._starting:
            return
        if isinstance(answer, Failure):
            self._failed_to_start(actor, answer)
            return
        _compare(self._versions, answer["versions"], answer["name"])
        actor.node = self._nodes.setdefault(answer["node"], _Node(answer["node"], answer["name"]))
        self._starting.remove(actor)
        self._ready.add(actor)
        self._queue(actor)
        self._failed_starts = 0

    def _failed_to_start(self, actor: _Actor, failure: Failure) -> None:
        if failure.kind == "raised":
            raise Incomplete(
                f"a worker cannot load minimax-sweep ({failure.detail}): install the same release,"
                " with its dependencies, on every node"
            )
        self._failed_starts += 1
        if not self._ready and self._failed_starts >= _FAILED_STARTS * len(self._starting):
            raise Incomplete(f"workers keep dying as they start: {failure.detail}")
        memory = ", because its node ran out of memory" if failure.kind == "memory" else ""
        console.note(f"a worker was lost as it started{memory}. Another takes its place.")
        self._dismiss(actor)

    def _worked(self, actor: _Actor, lease: Lease, answer: bytes | Failure) -> None:
        if lease not in actor.leases:  # it was dismissed, and the lease is another's by now
            return
        if isinstance(answer, Failure):
            self._mourn(actor, answer)
            return
        report: Report = pickle.loads(answer)
        actor.leases.remove(lease)
        if actor.depth:
            actor.depth = 2 if report.seconds < _QUICK_SECONDS else 1
        self._queue(actor)
        self._ended.append((lease, report))

    def _queue(self, actor: _Actor) -> None:
        for line in self._room:
            line.pop(actor, None)
        if actor in self._ready and len(actor.leases) < actor.depth:
            self._room[len(actor.leases)][actor] = None

    def _mourn(self, actor: _Actor, failure: Failure) -> None:
        """Ray says the same of a worker that crashed and of one whose host was switched off."""
        if failure.kind != "died" or self._embedded or not actor.node:
            self._lose(actor, failure)
            return
        actor.depth = 0
        self._queue(actor)
        actor.node.dead.append(actor)
        self._probe(actor.node)

    def _lose(self, actor: _Actor, failure: Failure) -> None:
        assert actor.node is not None
        node = "this machine" if self._embedded else actor.node.name
        cause = _DEATHS[failure.kind].format(node=node, detail=failure.detail)
        console.note(f"{cause}. Its trials will run again.")
        for place, lease in enumerate(self._dismiss(actor)):
            self._ended.append((lease, Report() if place else Report(lost=cause)))

    def _dismiss(self, actor: _Actor, how: str = "dismiss") -> list[Lease]:
        """Returns the leases that it held."""
        held = list(actor.leases)
        actor.leases.clear()
        self._starting.discard(actor)
        self._ready.discard(actor)
        self._queue(actor)
        self._order(None, how, actor.number)
        return held

    # The census. Silence is measured in censuses, so a pause of the head or of the sweep itself is
    # never blamed on a worker.

    def _count(self) -> None:
        if not self._counting and time.monotonic() - self._counted >= _CENSUS_SECONDS:
            self._counting, self._counted = True, time.monotonic()
            self._order(self._census, "cpus")

    def _census(self, cpus: int) -> None:
        self._cpus, self._counting = cpus, False
        self._censuses += 1
        busy = (actor for actor in self._ready if actor.leases and actor.answered)
        for actor in heapq.nsmallest(_QUESTIONS, busy, key=lambda actor: actor.asked):
            actor.asked, actor.answered = self._censuses, False
            self._order(partial(self._located, actor, actor.leases[0]), "position", actor.number)
        if not self._embedded:
            self._check_nodes()
        if self._ready:
            self._staffed = time.monotonic()
        elif time.monotonic() - self._staffed > self._timeout:
            self._order(self._unstaffed, "prospects")  # Ray lets an actor wait for a CPU for ever

    def _located(self, actor: _Actor, lease: Lease, answer: bytes | Failure) -> None:
        actor.answered = True
        if not isinstance(answer, Failure):  # `_worked` hears of a death too
            self._positions.append((actor, lease, answer))
            self._probed(actor.node, None)

    def _check_nodes(self) -> None:
        for actor in list(self._ready):
            node, missed = actor.node, 0 if actor.answered else self._censuses - actor.asked
            assert node is not None
            if node.probed is not None and self._censuses - node.probed >= _PROBE_CENSUSES:
                self._shun(node)
                self._lose(actor, Failure("cut off", ""))
            elif missed and missed % _SILENT_CENSUSES == 0:
                self._probe(node)

    def _probe(self, node: _Node) -> None:
        if node.probed is None:
            node.probed = self._censuses
            self._order(partial(self._probed, node), "probe", node.id)

    def _shun(self, node: _Node) -> None:
        if node.id not in self._cut_off:
            self._cut_off.add(node.id)
            for actor in list(self._starting):  # they could be given its CPUs
                self._dismiss(actor)

    def _probed(self, node: _Node | None, failure: Failure | None) -> None:
        """Any sign of life clears a node of suspicion."""
        if node and not failure:
            node.probed = None
            self._cut_off.discard(node.id)
            while node.dead:
                if (actor := node.dead.pop()) in self._ready:
                    self._lose(actor, Failure("died", ""))

    def _unstaffed(self, prospects: tuple[float, int]) -> None:
        free, coming = prospects
        if coming:
            console.note(f"the autoscaler is starting {console.counted(coming, 'node')}.")
            self._staffed = time.monotonic()
        elif not self._ready:
            raise Incomplete(
                f"no worker started within cluster.timeout={self._timeout:g} s: the cluster"
                f" has {console.counted(self._cpus, 'CPU')}, {free:g} free. Free a CPU, add a node"
                " or wait longer"
            )

    def _check_head(self) -> None:
        silence = time.monotonic() - max(self._heard, self._counted)
        if self._embedded or not self._counting or silence < _HEAD_SECONDS:
            return
        limit = f"cluster.timeout={self._timeout:g} s"
        if silence >= self._timeout:
            raise self._lost(f"no answer within {limit}")
        console.note(f"the Ray cluster's head node does not answer; waiting for up to {limit}.")

    def _lost(self, detail: str) -> Incomplete:
        if self._embedded:
            return Incomplete(f"the embedded Ray has stopped ({detail}).\n{console.CONTINUE}")
        return Incomplete(
            f"the link to the Ray cluster was lost ({detail}): its head node is down, or the"
            f" network to it is cut.\n{console.CONTINUE}"
        )


def _runs(actor: _Actor, lease: Lease) -> bool:
    return bool(actor.leases) and actor.leases[0] is lease


def _setup(embedded: bool) -> dict[str, Any]:
    """For `remote_code.Worker.start`."""
    if not embedded:
        return {"code": remote_code.code_under(ROOT)}
    environment = {name: value for name, value in os.environ.items() if name[:4] != "RAY_"}
    return {"code": str(ROOT), "environment": environment, "folder": os.getcwd(), "path": sys.path}


def _compare(ours: dict[str, str], theirs: dict[str, str], node: str) -> None:
    for name, version in ours.items():
        if theirs.get(name, version) != version:
            difference = f"{node} has {name} {theirs[name]}, and this process has {version}"
            if name == remote_code.DISTRIBUTION:
                raise Incomplete(f"{difference}: install the same release on every node")
            console.note(f"{difference}: their rows may differ by rounding.")
