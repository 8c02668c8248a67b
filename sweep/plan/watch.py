"""Keep an eye on trials that may never end.

Compiled code sees no signal, so plug-ins' code runs on a thread of its own. The main thread stays
free to take Ctrl-C, and to time the trial in hand.
"""

import ctypes
import math
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from algorithms.simulation.position import Position, position
from algorithms.simulation.setting import Setting
from sweep import console
from sweep.errors import PluginError
from sweep.last_words import last_words
from sweep.plan import rows
from sweep.plan.rows import show_budgets

T = TypeVar("T")

CRASH = "A plug-in may have crashed, or run out of memory."
POLL_SECONDS = 0.2
OVERDUE_SECONDS = 10.0
_OVERDUE_COSTS = 20
"""A trial is overdue once it has also taken this many times as long as its curve's others."""


class _Cancelled(BaseException):
    pass


class Background(Generic[T]):
    """A call on a thread of its own, or on this one if a debugger or a profiler is watching it."""

    def __init__(self, function: Callable[[], T]) -> None:
        self.future: Future[T] = Future()
        self._thread = threading.Thread(target=self._run, args=(function,), daemon=True)
        if sys.gettrace() or sys.getprofile():
            self._run(function)
        else:
            self._thread.start()

    def _run(self, function: Callable[[], T]) -> None:
        try:
            self.future.set_result(function())
        except BaseException as error:
            self.future.set_exception(error)

    @property
    def thread(self) -> int | None:
        return self._thread.ident

    def ends_soon(self) -> bool:
        """Wait briefly, and say whether it has ended."""
        return bool(wait([self.future], POLL_SECONDS).done)

    def close(self) -> bool:
        """Stop the call if it still runs. False if it is stuck in compiled code, and runs on."""
        if not self.future.done() and self._thread.ident:
            thread, error = ctypes.c_ulong(self._thread.ident), ctypes.py_object(_Cancelled)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)
            self._thread.join(1)
        return self.future.done()


class Stopwatch:
    """Times the trial that one worker is in, from the positions that it is shown."""

    def __init__(self, setting: Setting, limit: float | None, cost: float = 0.0) -> None:
        self._setting, self._limit = setting, limit or math.inf
        self._patience = max(OVERDUE_SECONDS, _OVERDUE_COSTS * cost)
        self._at: Position | None = None
        self._since = 0.0
        self._named = False
        self.overdue: str | None = None
        """A few words on the trial, while it is overdue."""

    def expired(self, at: Position | None) -> bool:
        """Whether the trial has passed the limit. One that is only overdue is named, once."""
        now = time.monotonic()
        if at is None or at != self._at:
            self._at, self._since, self.overdue = at, now, None
            return False
        seconds, setting = now - self._since, self._setting
        if seconds > self._patience:
            trial = f"{rows.unit(setting)} {at.trial}"
            if at.metric:
                trial = f"the metric {at.metric} on {trial}"
            self.overdue = f"{trial} of {setting.learner.name} has run {console.duration(seconds)}"
            if not self._named:
                self._named = True
                console.note(
                    f"{setting}, {show_budgets(at.budgets)}, {trial} is overdue. If it is stuck,"
                    " cluster.trial_timeout=SECONDS fails such a cell and lets the others finish."
                )
        return seconds > self._limit

    @property
    def cause(self) -> str:
        what = f"the metric {self._at.metric}" if self._at and self._at.metric else "it"
        return f"{what} was still running after cluster.trial_timeout={self._limit:g} s"


def watched(setting: Setting, function: Callable[[], T], limit: float | None = None) -> T:
    """Call `function`, which tries out a few trials of `setting` in the sweep's own process."""
    with last_words(f"the sweep's process died while it tried out {setting}. {CRASH}"):
        call, stopwatch = Background(function), Stopwatch(setting, limit)
        try:
            while not call.ends_soon():
                if stopwatch.expired(at := position(call.thread)) and at:
                    trial = f"{rows.unit(setting)} {at.trial}"
                    where = f"{setting}, {show_budgets(at.budgets)}, {trial}"
                    raise PluginError(f"{where}: {stopwatch.cause}")
            return call.future.result()
        finally:
            call.close()
