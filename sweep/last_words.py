"""A message for the user if this process dies with no chance to speak, as on a segfault."""

import atexit
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

_LISTENER = """
import os, time
last = b"\\n"
while heard := os.read(0, 65536):
    last = (last + heard).splitlines(keepends=True)[-1]
    time.sleep(0.01)  # waking for every line would slow a sweep of many small batches
os.write(2, last.lstrip())
"""
"""It repeats the last line that it heard, once its input closes."""

_standing: list[str] = []


@cache
def _listener() -> "subprocess.Popen[bytes]":
    command = [sys.executable, "-IS", "-c", _LISTENER]
    process = subprocess.Popen(
        command, 0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    )
    atexit.register(process.communicate, b"\n")
    return process


def _tell() -> None:
    line = f"error: {' '.join(_standing[-1].split())}\n" if _standing else "\n"
    with suppress(OSError):
        _listener().stdin.write(line.encode())  # type: ignore[union-attr]


@contextmanager
def last_words(message: str) -> Iterator[None]:
    """Have `message` printed if the process dies within this block."""
    _standing.append(message)
    _tell()
    try:
        yield
    finally:
        _standing.remove(message)
        _tell()
