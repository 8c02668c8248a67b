"""Ctrl-C and SIGTERM, both as an exception that unwinds the sweep in good order."""

import signal
import threading

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interrupted(KeyboardInterrupt):
    def __init__(self, number: int) -> None:
        super().__init__(f"stopped by {signal.Signals(number).name}")
        self.status = 128 + number


class Interrupts:
    """Handles the signals within a `with` block, if that is on the main thread."""

    def __init__(self) -> None:
        self._received: int | None = None

    def __enter__(self) -> "Interrupts":
        handled = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
        self._previous = {number: signal.signal(number, self._handle) for number in handled}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)
        self.check()  # libraries swallow the exception at times, or change it into their own

    def _handle(self, number: int, frame: object) -> None:
        self._received = number
        self.check()

    def check(self) -> None:
        if self._received is not None:
            raise Interrupted(self._received) from None
