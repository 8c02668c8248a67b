"""Start or join a Ray cluster, as the config says."""

import math
import os
import re
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from analysis.store.files import Files
from sweep import console
from sweep.config.schema import Cluster
from sweep.errors import SweepError, refusal
from sweep.execution import cpus
from sweep.execution.actors import ActorPool
from sweep.execution.link import ChildLink, ThreadLink
from sweep.execution.pool import InlinePool, Pool
from sweep.last_words import last_words
from sweep.plan.watch import POLL_SECONDS

QUIET = {
    "RAY_ENABLE_AUTO_CONNECT": "0",  # else a call with no connection starts a default Ray
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    # Under `uv run`, Ray would upload the working folder and build an environment for it.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
EMBEDDED = {
    # On any system, this gives a node the loopback address, in place of probing for a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "token",  # older Rays let any user of the machine in
    "RAY_enable_metrics_collection": "0",
}
SHORTCUTS = {
    "ray._private.node.Node.start_api_server": None,
    "ray._private.node.Node.start_monitor": None,
    "ray._private.node.Node.start_log_monitor": None,
    "ray._private.utils.get_dashboard_dependency_error": ImportError(),  # so a lighter agent
}
"""These spare the embedded Ray servers that no sweep uses, and half of its start's CPU time.

They are private names, and only about speed: Ray runs, and contacts nothing, without them.
"""

_LONGEST_SCRATCH = 35
"""A socket's path has at most 103 bytes on any system, and Ray adds 68 to its scratch folder."""
_ENDED = "the sweep's process was ended."
_USUAL_JOIN_SECONDS = 8.0
_OFF_THE_CLUSTER = (
    "A sweep joins only from one of the cluster's nodes: run it on a node, or use"
    " cluster.address=ray://HEAD:10001."
)
_CLIENT_FAILED = "Ray Client's server fails to start at times: if it does, try again."

_keeping = False
_kept: tuple[dict[str, Any], ChildLink] | None = None
"""The last sweep's link, with the options that it gave to `ray.init`."""


def keep_ray(keep: bool = True) -> None:
    """From now on, let a sweep leave its embedded Ray, or its connection, for the next one.

    The embedded Ray keeps its idle workers too; a shared cluster gets its CPUs back. Whatever is
    kept ends with this process, with a sweep that needs another cluster, or with `keep=False`.
    """
    global _keeping
    _keeping = keep
    if not keep:
        _release()


def in_job() -> bool:
    """Whether `ray job submit` started this process."""
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def check_out(out: str, files: Files) -> None:
    """Refuse a folder that a job would lose."""
    if not (in_job() and files.local):
        return
    relative = "://" not in out and not Path(out).expanduser().is_absolute()
    if relative or "runtime_resources" in Path(files.root).parts:
        raise refusal(
            "out",
            out,
            "a URI such as s3://bucket/run, or an absolute path that outlives the job."
            " Ray deletes a job's working folder",
        )
    console.note(f"{files.shown} is a path on the node {socket.gethostname()}.")


@contextmanager
def open_pool(cluster: Cluster) -> Iterator[Pool]:
    if cluster.kind == "inline":
        with closing(InlinePool()) as inline:
            yield inline
    elif "ray" in sys.modules and sys.modules["ray"].is_initialized():
        console.note("using the Ray cluster that this process is already connected to.")
        with (
            last_words(f"{_ENDED} Ray does that when its head node is lost. {console.CONTINUE}"),
            closing(ThreadLink()) as borrowed,
            closing(ActorPool(cluster, borrowed)) as pool,
        ):
            yield pool
    else:
        embedded = cluster.kind == "local" and not in_job()
        with (
            last_words(f"{_ENDED} {console.CONTINUE}"),
            _link(cluster, embedded) as link,
            closing(ActorPool(cluster, link, embedded)) as pool,
        ):
            yield pool


@contextmanager
def _link(cluster: Cluster, embedded: bool) -> Iterator[ChildLink]:
    """The link that the last sweep kept, if it leads to the same cluster, or else a new one."""
    global _kept
    options = _embedded_options(cluster) if embedded else {"address": _address(cluster)}
    if not (_kept and _kept[0] == options and _kept[1].open):
        _release()
    link = _kept[1] if _kept else _start(options) if embedded else _join(options, cluster.timeout)
    _kept = None  # a sweep on another thread must not take it too
    try:
        yield link
    except SweepError:  # the link may be what failed
        link.close()
        raise
    finally:
        _release()
        _kept = options, link
        if not _keeping:
            _release()


def _release() -> None:
    global _kept
    if _kept:
        _kept[1].close()
    _kept = None


def _embedded_options(cluster: Cluster) -> dict[str, Any]:
    """The object store keeps Ray's own size, which fits the machine's memory and /dev/shm."""
    return {
        "address": "local",
        "include_dashboard": False,
        "num_cpus": min(cluster.workers or math.inf, cpus.usable()),
        "num_gpus": 0,
        "resources": {"TPU": 0},  # where Ray suspects a TPU, it asks Google's metadata address
    }


def _start(options: dict[str, Any]) -> ChildLink:
    scratch = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    fits = os.name != "posix" or len(os.fsencode(scratch)) <= _LONGEST_SCRATCH
    settings = {
        **QUIET,
        **EMBEDDED,
        "RAY_TMPDIR": scratch if fits else "/tmp",
        # At Ray's default of 15, any other busy program all but stops the sweep.
        "RAY_worker_niceness": os.environ.get("RAY_worker_niceness", "0"),  # noqa: SIM112
    }
    for shortcuts in (SHORTCUTS, {}):  # a later Ray may need what they skip
        with _closed_on_failure(ChildLink(options, settings, shortcuts)) as link:
            while not (answers := link.receive(POLL_SECONDS)):
                pass
        if not (failure := answers[0].value):
            return link
        link.close()
    raise SweepError(f"cannot start Ray (cluster=inline needs none): {failure.detail}")


def _join(options: dict[str, Any], timeout: float) -> ChildLink:
    address, began = options["address"], time.monotonic()
    refused = f"cannot join the Ray cluster at {address}"
    advice = _CLIENT_FAILED if "://" in address else _OFF_THE_CLUSTER
    with _closed_on_failure(ChildLink(options, QUIET, {})) as link:
        while not (answers := link.receive(POLL_SECONDS)):
            waited = time.monotonic() - began
            if waited > max(timeout, _USUAL_JOIN_SECONDS):
                raise SweepError(f"{refused} within cluster.timeout={timeout:g} s. {advice}")
            if waited > _USUAL_JOIN_SECONDS:
                console.note(f"still joining the Ray cluster at {address}. {advice}")
        if failure := answers[0].value:
            unexplained = re.search("Failed to connect|client server failed", failure.detail)
            raise SweepError(
                f"{refused}: {failure.detail}" + (f"\n{advice}" if unexplained else "")
            )
        return link


@contextmanager
def _closed_on_failure(link: ChildLink) -> Iterator[ChildLink]:
    try:
        yield link
    except BaseException:
        link.close()
        raise


def _address(cluster: Cluster) -> str:
    """The cluster's address, once something answers there. Ray itself retries for many minutes."""
    address = cluster.address or os.environ.get("RAY_ADDRESS")
    if address == "auto":
        return address
    allowed = "HOST:PORT of the cluster's head node, such as head:6379"
    try:
        parts = urlsplit(f"{address}" if "://" in f"{address}" else f"ray://{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        raise refusal("cluster.address", address, allowed) from None
    if not (address and host and port and parts.scheme == "ray"):
        raise refusal("cluster.address", address, allowed)
    try:
        with closing(HTTPConnection(host, port, cluster.timeout)) as connection:
            connection.request("HEAD", "/")
            connection.getresponse()
    except (HTTPException, ConnectionResetError):  # Ray's gRPC hangs up on plain HTTP
        return address
    except OSError as error:
        raise SweepError(f"cluster.address={address}: no Ray cluster answers ({error})") from None
    raise refusal("cluster.address", address, f"{allowed}; this is another server")
