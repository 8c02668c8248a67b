"""Trials, speed and time left: a bar on a terminal, and plain lines elsewhere."""

import sys
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar

from sweep.console import counted, duration

_LINE_SECONDS = (5.0, 300.0)
"""Lines come a tenth of the elapsed time apart, within these bounds."""


class Progress:
    """Counts cell-trials, or rows: a trial that is read at three n counts three times."""

    def __init__(self, total: int) -> None:
        self.total, self.done = total, 0
        self._began = self._printed = monotonic()
        self._bar = None
        if sys.stderr.isatty():
            columns = (
                BarColumn(20),
                TaskProgressColumn(),
                TextColumn("{task.description}", markup=False),
            )
            self._bar = Bar(*columns, console=Console(stderr=True), transient=True)
            self._task = self._bar.add_task("starting", total=total)

    def __enter__(self) -> "Progress":
        if self._bar is not None:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
        elapsed = monotonic() - self._began
        print(f"{self._state(elapsed)}, in {duration(elapsed)}", file=sys.stderr, flush=True)

    def update(
        self, rows: int, workers: int, seconds_left: float | None, overdue: str | None = None
    ) -> None:
        """`seconds_left` is for one worker. It means nothing while a trial is `overdue`."""
        self.done += rows
        now = monotonic()
        crew = counted(workers, "worker") if workers else "waiting for a worker"
        text = f"{self._state(now - self._began)}, {crew}"
        if overdue:
            text += f", {overdue}"
        elif seconds_left is not None and workers:
            text += f", {duration(seconds_left / workers)} left"
        low, high = _LINE_SECONDS
        gap = min(max((now - self._began) / 10, low), high)
        if self._bar is not None:
            self._bar.update(self._task, completed=self.done, description=text)
        elif self.done < self.total and now - self._printed >= gap:
            self._printed = now
            print(text, file=sys.stderr, flush=True)

    def _state(self, elapsed: float) -> str:
        return f"{self.done:,}/{self.total:,} cell-trials, {self.done / max(elapsed, 1e-3):,.0f}/s"
