"""The child process of a `ChildLink`: it starts or joins Ray, and serves the sweep's orders."""

import logging
import os
import pkgutil
import site
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

from sweep.execution.link import Answer, Failure, Order, Shortcuts, messages, write

_SECONDS_TO_LEAVE = 2.0
"""Cut off from its cluster, Ray would take minutes. The cluster frees our CPUs either way."""
_SECONDS_TO_STOP = 60.0
"""The embedded Ray is given longer, since it has processes to end."""


def main() -> None:
    incoming, pipe = messages(os.fdopen(os.dup(0), "rb")), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):  # neither Ray nor its processes may touch the two pipes
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    orders, writing = SimpleQueue[Order | None](), threading.Lock()
    options, shortcuts = next(incoming)
    embedded = options["address"] == "local"

    def answer(message: Answer) -> None:
        with writing, suppress(OSError):  # `listen` notices that the sweep has gone
            write(message, pipe)

    def listen() -> None:
        for order in incoming:
            orders.put(order)
        orders.put(None)
        time.sleep(_SECONDS_TO_STOP if embedded else _SECONDS_TO_LEAVE)
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    with ExitStack() as stack:
        stack.callback(os._exit, 0)  # Python's own exit would wait for Ray, and for `listen`
        try:
            if embedded:
                stack.enter_context(_private_home())
            import ray

            from sweep.execution.fleet import serve

            _take(shortcuts)
            stack.callback(ray.shutdown)
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
        except Exception as error:
            answer(Answer(None, Failure("link", str(error))))
        else:
            answer(Answer(None, None))
            serve(iter(orders.get, None), answer)


def _take(shortcuts: Shortcuts) -> None:
    """Those that this Ray has."""
    for name, value in shortcuts.items():
        owner, _, function = name.rpartition(".")
        with suppress(ImportError, AttributeError):
            pkgutil.resolve_name(name)
            setattr(pkgutil.resolve_name(owner), function, lambda *_, value=value, **__: value)


@contextmanager
def _private_home() -> Iterator[None]:
    """Ray asks the clouds' metadata addresses where it runs, unless its HOME has this file.

    The token that Ray makes for the embedded cluster goes there too.
    """
    with TemporaryDirectory(prefix="minimax-sweep-") as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=home, USERPROFILE=home)
        yield
