"""Every call that the sweep makes of a connected Ray. Which to make is decided in `actors.py`."""

import json
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

import ray
from ray.exceptions import OutOfMemoryError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from sweep.execution import remote_code
from sweep.execution.link import Answer, Failure, Order


class Fleet:
    """Actors go by numbers that the sweep gives them, and shared values by names."""

    def __init__(self) -> None:
        ray.cloudpickle.register_pickle_by_value(remote_code)
        ray.method(concurrency_group="watch")(remote_code.Worker.position)
        options: dict[str, Any] = {"num_cpus": 1, "concurrency_groups": {"watch": 1}}
        self._class: Any = ray.remote(**options)(remote_code.Worker)
        self._nothing: Any = ray.remote(num_cpus=0, max_retries=0)(lambda: None)
        self._actors: dict[int, Any] = {}
        self._resting: list[Any] = []
        self._shared: dict[str, Any] = {}

    def share(self, name: str, value: object) -> None:
        """Put a value into the object store, from where each node fetches it once."""
        self._shared[name] = ray.put(value)

    def unshare(self) -> None:
        self._shared.clear()

    def hire(self, actor: int, shunned: Sequence[str]) -> Any:
        """Start an actor on any node but the `shunned`, with the value shared as "setup"."""
        if self._resting:
            handle = self._resting.pop()
        else:
            selector = {"ray.io/node-id": f"!in({','.join(shunned)})"} if shunned else None
            handle = self._class.options(label_selector=selector).remote()
        self._actors[actor] = handle
        return handle.start.remote(self._shared["setup"])

    def work(self, actor: int, batch: bytes, tables: Sequence[str]) -> Any:
        return self._actors[actor].work.remote(batch, *map(self._shared.get, tables))

    def position(self, actor: int) -> Any:
        return self._actors[actor].position.remote()

    def rest(self, actor: int) -> None:
        """Keep an idle actor for the next sweep to hire."""
        self._resting.append(self._actors.pop(actor))

    def dismiss(self, actor: int) -> None:
        ray.kill(self._actors.pop(actor))

    def probe(self, node: str) -> Any:
        """A task that needs no CPU, and so ends at once if its node can be reached."""
        there = NodeAffinitySchedulingStrategy(node, soft=False)
        return self._nothing.options(scheduling_strategy=there).remote()

    def cpus(self) -> int:
        return int(ray.cluster_resources().get("CPU", 0))

    def prospects(self) -> tuple[float, int]:
        """The CPUs that are free, and the nodes that an autoscaler is starting."""
        return ray.available_resources().get("CPU", 0), _nodes_coming()


def serve(orders: Iterable[Order], answer: Callable[[Answer], None]) -> None:
    """Carry out each order. One that returns a Ray future is answered when that is ready."""

    def settled(ticket: int, future: Future[Any]) -> None:
        error = future.exception()
        answer(Answer(ticket, _failure(error) if error else future.result()))

    try:
        fleet = Fleet()
        for order in orders:
            if not ray.is_initialized():  # the next call might start a Ray with its defaults
                raise ConnectionError("Ray is no longer connected")
            result = getattr(fleet, order.method)(*order.arguments)
            if isinstance(result, ray.ObjectRef):
                result.future().add_done_callback(partial(settled, order.ticket))
            else:
                answer(Answer(order.ticket, result))
    except Exception as error:
        answer(Answer(None, Failure("link", _first_line(error))))


def serve_borrowed(orders: Iterable[Order], answer: Callable[[Answer], None]) -> None:
    """`serve`, with a Ray that the user imported, and that so may connect by itself.

    Ray Client can disconnect on another thread, just after `serve` has checked. The private
    switch closes that gap where it exists.
    """
    hook = getattr(sys.modules.get("ray._private.auto_init_hook"), "__dict__", {})
    before, hook["enable_auto_connect"] = hook.get("enable_auto_connect"), False
    try:
        serve(orders, answer)
    finally:
        hook["enable_auto_connect"] = before


def _failure(error: BaseException) -> Failure:
    report = str(error)  # Ray gives some causes only as text
    if isinstance(error, RayTaskError):
        return Failure("raised", repr(error.cause))
    if not isinstance(error, RayError):
        return Failure("link", _first_line(error))
    if isinstance(error, OutOfMemoryError) or "running low on memory" in report:
        return Failure("memory", report)
    if "node has died" in report or "node was terminated" in report or "node died" in report:
        return Failure("node", report)
    return Failure("died", report)


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or repr(error)


def _nodes_coming() -> int:
    """Ray has two autoscalers, and no public way to ask either. One that cannot be asked counts 0.

    The sweep then waits for a node only as long as `cluster.timeout`.
    """
    coming = 0
    with suppress(Exception):
        stored = import_module("ray.experimental.internal_kv")._internal_kv_get
        first = json.loads(stored("__autoscaling_status"))["autoscaler_report"]
        coming += len(first.get("pending_nodes", ()))
        coming += sum(first.get("pending_launches", {}).values())
    with suppress(Exception):
        ask = import_module("ray.autoscaler.v2.sdk").get_cluster_status
        second = ask(ray.get_runtime_context().gcs_address)
        coming += len(second.pending_nodes) + sum(asked.count for asked in second.pending_launches)
    return coming
