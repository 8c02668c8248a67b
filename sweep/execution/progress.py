"""Trials, speed and time left: a bar on a terminal, one line in a notebook, else plain lines."""

import sys
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar

from sweep.console import counted, duration

_LINE_SECONDS = (5.0, 300.0)
"""Lines come a tenth of the elapsed time apart, within these bounds."""
_NOTEBOOK_SECONDS, _NOTEBOOK_WIDTH = 0.25, 79


class Progress:
    """Counts rows, which it calls `noun`: a trial that is read at three n counts three times."""

    def __init__(self, total: int, noun: str = "cell-trials") -> None:
        self.total, self.done, self._noun = total, 0, noun
        self._began = self._printed = monotonic()
        self._bar, self._in_notebook = None, "ipykernel" in sys.modules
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
        self._print(f"{self._state(elapsed)}, in {duration(elapsed)}", last=True)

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
        gap = (
            _NOTEBOOK_SECONDS
            if self._in_notebook
            else min(max((now - self._began) / 10, low), high)
        )
        if self._bar is not None:
            self._bar.update(self._task, completed=self.done, description=text)
        elif self.done < self.total and now - self._printed >= gap:
            self._printed = now
            self._print(text)

    def _print(self, text: str, *, last: bool = False) -> None:
        if self._in_notebook:
            text = f"\r{text:<{_NOTEBOOK_WIDTH}}"
        print(text, end="" if self._in_notebook and not last else "\n", file=sys.stderr, flush=True)

    def _state(self, elapsed: float) -> str:
        speed = self.done / max(elapsed, 1e-3)
        count = f"{self.done:,}/{self.total:,} {self._noun}"
        return f"{count}, {speed:,.0f}/s" if speed >= 1 else count
