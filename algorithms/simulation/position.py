"""Which trial each thread is in, so that another thread can name one that never ends."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Position(NamedTuple):
    trial: int
    budgets: tuple[int, ...]
    """The n that this pass of the trial has yet to reach."""
    metric: str | None = None
    """The metric that is measuring the trial, if one is."""


_readers: dict[int, Callable[[], Position] | None] = {}


@contextmanager
def announced(reader: Callable[[], Position]) -> Iterator[None]:
    """Within this block, `reader` tells where the calling thread is."""
    thread = threading.get_ident()
    outer, _readers[thread] = _readers.get(thread), reader
    try:
        yield
    finally:
        _readers[thread] = outer


def position(thread: int | None) -> Position | None:
    """None while the thread is in no trial, as when it compiles."""
    reader = _readers.get(thread or 0)
    return reader() if reader else None
