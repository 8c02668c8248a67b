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
from collections.abc import Iterator, Mapping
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


class _Inbox:
    def __init__(self) -> None:
        self._answers: SimpleQueue[Answer] = SimpleQueue()

    def receive(self, seconds: float) -> list[Answer]:
        try:
            first = self._answers.get(timeout=seconds)
        except Empty:
            return []
        return [first, *(self._answers.get() for _ in range(self._answers.qsize()))]


class ChildLink(_Inbox):
    """To a Ray driver of our own, which ends when the link is closed or this process ends."""

    def __init__(
        self, options: Mapping[str, Any], settings: Mapping[str, str], shortcuts: Shortcuts
    ) -> None:
        """`options` are for `ray.init`, and `settings` for its environment."""
        super().__init__()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _CHILD, str(ROOT)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # Ray keeps its own logs
            env={**os.environ, **settings},
            start_new_session=True,  # out of the reach of Ctrl-C, which is the sweep's to handle
        )
        assert self._process.stdin is not None
        self._orders = self._process.stdin
        atexit.register(self._finish)
        self.send((options, shortcuts))
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def open(self) -> bool:
        return not self._orders.closed and self._process.poll() is None

    def send(self, order: object) -> None:
        with suppress(OSError):  # `_listen` reports that the child has gone
            write(order, self._orders)

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as answers:
            for answer in messages(answers):
                self._answers.put(answer)
        status = self._process.wait()
        self._answers.put(Answer(None, Failure("link", f"Ray's driver ended with status {status}")))

    def close(self) -> None:
        """Ray takes a second to stop, and does so while this process goes on."""
        with suppress(OSError):
            self._orders.close()

    def _finish(self) -> None:
        self.close()
        self._process.wait()


class ThreadLink(_Inbox):
    """To the Ray that the user has connected this process to, and that stays connected."""

    def __init__(self) -> None:
        from sweep.execution.fleet import serve_borrowed

        super().__init__()
        self._orders: SimpleQueue[Order | None] = SimpleQueue()
        work = iter(self._orders.get, None), self._answers.put
        self._thread = threading.Thread(target=serve_borrowed, args=work, daemon=True)
        self._thread.start()

    def send(self, order: Order) -> None:
        self._orders.put(order)

    def close(self) -> None:
        self._orders.put(None)
        self._thread.join(2)  # enough to free the cluster's CPUs, unless the network is cut


def write(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe, protocol=5)  # which does not copy an array
    pipe.flush()


def messages(pipe: IO[bytes]) -> Iterator[Any]:
    """What is written to the pipe, until its writer closes it or dies."""
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(pipe)
