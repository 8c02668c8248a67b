"""Ctrl-C and SIGTERM, both as an exception that unwinds the sweep in good order."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.status = 128 + number


class Interrupts:
    """Handles the signals within a `with` block, if that is on the main thread."""

    def __init__(self) -> None:
        self._received: int | None = None
        self._deferred = False

    def __enter__(self) -> "Interrupts":
        self._previous = self._install()
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        self.check()  # libraries swallow the exception at times, or change it into their own

    def _install(self) -> dict[signal.Signals, Any]:
        if threading.current_thread() is not threading.main_thread():
            return {}
        return {number: signal.signal(number, self._handle) for number in _SIGNALS}

    def _handle(self, number: int, frame: object) -> None:
        self._received = number
        if not self._deferred:
            self.check()

    def check(self) -> None:
        if self._received is not None:
            raise Interrupted(self._received) from None

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Let a block finish first. Ray leaves processes behind if it is stopped while starting."""
        self._deferred = True
        try:
            yield
        finally:
            self._install()  # Ray's core puts its own handlers over ours
            self._deferred = False
        self.check()
