"""What a sweep says to its user."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

CONTINUE = "Stored trials are kept: run the same command again to continue."

_noted: set[str] = set()


def say(text: str) -> None:
    print(text, flush=True)


def note(text: str) -> None:
    """Say this on standard error, once in a sweep."""
    if text not in _noted:
        _noted.add(text)
        print(f"note: {text}", file=sys.stderr, flush=True)


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def forget_notes() -> None:
    _noted.clear()


@contextmanager
def caught_warnings(subject: str) -> Iterator[list[str]]:
    """Turn the warnings of a plug-in's code into lines for `note`, listed when the block ends."""
    lines: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default", UserWarning)
        try:
            yield lines
        finally:
            lines.extend({f"{subject}: {warning.message}." for warning in caught})


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(seconds, 1):.0f} s"
