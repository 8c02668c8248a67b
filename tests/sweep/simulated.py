"""A cluster of any size for the real `ActorPool`, with no process and a clock of its own."""

import heapq
import itertools
import pickle
from collections import Counter, defaultdict, deque

from sweep.execution import parcel
from sweep.execution.link import Answer


class SimulatedLink:
    """Answers the orders that `fleet.Fleet` would. Put `monotonic` in place of the real one.

    `work(batch)` gives the seconds that a batch takes, and its report. Nothing comes from a node
    in `cut`, or from the head if `cut` has "head". A worker on a node in `busy` holds the GIL.
    """

    def __init__(self, workers, work, cpus_per_node=8):
        self.now, self.cut, self.busy, self.orders = 0.0, set(), set(), Counter()
        self._workers, self._work = workers, work
        self._free = deque(f"h{cpu // cpus_per_node}" for cpu in range(workers))
        self._nodes, self._unplaced, self._shared = {}, {}, {}
        self._free_at = defaultdict(float)
        self._due, self._turn = [], itertools.count()

    def monotonic(self):
        return self.now

    def send(self, order):
        self.orders[order.method] += 1
        getattr(self, f"_on_{order.method}")(order.ticket, *order.arguments)

    def receive(self, seconds):
        """The clock moves on to the next answer, or by `seconds`."""
        deadline, answers = self.now + seconds, []
        while self._due and self._due[0][0] <= (self.now if answers else deadline):
            time, _, node, answer = heapq.heappop(self._due)
            self.now = max(self.now, time)
            if node not in self.cut:
                answers.append(answer)
        self.now = self.now if answers else deadline
        return answers

    def _answer(self, ticket, node, value, seconds=0.001):
        heapq.heappush(
            self._due, (self.now + seconds, next(self._turn), node, Answer(ticket, value))
        )

    def _on_share(self, ticket, name, value):
        self._shared[name] = value

    def _on_unshare(self, ticket):
        self._shared.clear()

    def _on_hire(self, ticket, actor, shunned):
        node = next((node for node in self._free if node not in shunned), None)
        if node is None:
            self._unplaced[actor] = ticket, shunned
            return
        self._free.remove(node)
        self._nodes[actor] = node
        self._answer(ticket, node, {"node": node, "name": node, "versions": {}}, 2.0)

    def _on_dismiss(self, ticket, actor):
        if self._unplaced.pop(actor, None) is None:
            self._free.appendleft(self._nodes.pop(actor))
            if self._unplaced:
                waiting = next(iter(self._unplaced))
                ticket, shunned = self._unplaced.pop(waiting)
                self._on_hire(ticket, waiting, shunned)

    _on_rest = _on_dismiss

    def _on_work(self, ticket, actor, batch, tables):
        seconds, report = self._work(parcel.unpack(batch, map(self._shared.get, tables)))
        self._free_at[actor] = max(self._free_at[actor], self.now) + seconds
        left = self._free_at[actor] - self.now
        self._answer(ticket, self._nodes[actor], pickle.dumps(report), left)

    def _on_position(self, ticket, actor):
        if self._nodes[actor] not in self.busy:
            self._answer(ticket, self._nodes[actor], pickle.dumps((0, None)))

    def _on_probe(self, ticket, node):
        self._answer(ticket, node, None, 2.0)

    def _on_cpus(self, ticket):
        self._answer(ticket, "head", self._workers)

    def _on_prospects(self, ticket):
        self._answer(ticket, "head", (len(self._free), 0))
