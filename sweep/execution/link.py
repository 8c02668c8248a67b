"""The sweep's line to Ray: orders go out, answers come back, and neither side waits for the other.

Ray's driver runs in a child process, because Ray treats the process that hosts it as its own. It
reads its settings on import, takes over signals, logs the command line with any keys in it, blocks
for minutes on a broken network, and exits when the head node is lost.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any, NamedTuple, Protocol

ROOT = Path(__file__).resolve().parents[2]

_CHILD = """
import sys
sys.path.insert(0, sys.argv[1])
from sweep.execution import ray_process
del sys.path[0]
ray_process.main()
"""


Shortcuts = Mapping[str, object]
"""Functions of Ray, by their full names, each with a value that it returns in place of running."""


class Order(NamedTuple):
    """A call of one of the methods of `fleet.Fleet`."""

    ticket: int
    method: str
    arguments: tuple[Any, ...]


class Failure(NamedTuple):
    """Why an order came to nothing, in place of its value."""

    kind: str
    """raised (by our code), memory, node (it left), died (the worker), or link (it is lost)."""
    detail: str


class Answer(NamedTuple):
    ticket: int | None
    """That of the order. None for news of the link itself: it is ready, or has failed."""
    value: Any


class Link(Protocol):
    def send(self, order: Order) -> None: ...

    def receive(self, seconds: float) -> list[Answer]:
        """The answers that have come. Waits up to `seconds` for the first."""


class _Queues:
    """A link's two ends in this process. Threads empty one and fill the other."""

    def __init__(self) -> None:
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        """None is the last."""
        self._answers: SimpleQueue[Answer] = SimpleQueue()

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def receive(self, seconds: float) -> list[Answer]:
        try:
            first = self._answers.get(timeout=seconds)
        except Empty:
            return []
        return [first, *(self._answers.get() for _ in range(self._answers.qsize()))]


class ChildLink(_Queues):
    """To a Ray driver of our own, which ends when the link is closed or this process ends."""

    def __init__(
        self, options: Mapping[str, Any], settings: Mapping[str, str], shortcuts: Shortcuts
    ) -> None:
        """`options` are for `ray.init`, and `settings` for its environment."""
        super().__init__()
        self.open = True
        self._process = process = subprocess.Popen(
            [sys.executable, "-P", "-c", _CHILD, str(ROOT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Ray keeps its own logs
            env={**os.environ, **settings},
            start_new_session=True,  # out of the reach of Ctrl-C, which is the sweep's to handle
        )
        _in_background(self._speak, process.stdin, (options, shortcuts))
        _in_background(self._listen, process.stdout)
        atexit.register(self._finish)

    def _speak(self, pipe: IO[bytes], opening: object) -> None:
        """On a thread, where no signal can cut a message short."""
        with suppress(OSError), pipe:  # `_listen` reports that the child has gone
            write(opening, pipe)
            for order in iter(self._orders.get, None):
                write(order, pipe)
            write(None, pipe)  # closing is not enough: a fork of this process may hold the pipe

    def _listen(self, pipe: IO[bytes]) -> None:
        with pipe:
            for answer in messages(pipe):
                self._answers.put(answer)
        self.open, status = False, self._process.wait()
        self._answers.put(Answer(None, Failure("link", f"Ray's driver ended with status {status}")))

    def close(self) -> None:
        """Ray takes a second to stop, and does so while this process goes on."""
        self.open = False
        self._orders.put(None)

    def _finish(self) -> None:
        self.close()
        self._process.wait()


class ThreadLink(_Queues):
    """To the Ray that the user has connected this process to, and that stays connected."""

    def __init__(self) -> None:
        from sweep.execution.fleet import serve_borrowed

        super().__init__()
        orders = iter(self._orders.get, None)
        self._thread = _in_background(serve_borrowed, orders, self._answers.put)

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join(2)  # enough to free the cluster's CPUs, unless the network is cut


def _in_background(function: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


def write(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, protocol=5)  # which does not copy an array
    pipe.flush()


def messages(pipe: IO[bytes]) -> Iterator[Any]:
    """What is written to the pipe, until its writer sends None, closes it or dies."""
    with suppress(EOFError, pickle.UnpicklingError):
        while (message := pickle.load(pipe)) is not None:
            yield message
