"""Start or join a Ray cluster. Ray is imported only here, once the config says how."""

import atexit
import logging
import math
import os
import secrets
import shutil
import site
import socket
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from analysis.store.files import Files
from sweep import console
from sweep.config.schema import Cluster
from sweep.errors import SweepError, refusal
from sweep.execution import cpus, ray_private
from sweep.execution.pool import InlinePool, Pool
from sweep.interrupts import Interrupts
from sweep.last_words import last_words

QUIET = {
    "RAY_ENABLE_AUTO_CONNECT": "0",  # else a call with no connection starts a default Ray
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    # Under `uv run`, Ray would upload the working folder and build an environment for it.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
"""On any system, this gives a node the loopback address, in place of probing for a public one."""
IDLE_AGENTS = {
    "RAY_enable_metrics_collection": "0",
    "RAY_enable_pipe_based_agent_to_parent_health_check": "1",
}
"""What the stand-ins of `ray_private` need: no metrics to serve, and a pipe to wait on."""

_STORE_BYTES_PER_CPU = 64 * 2**20
_LONGEST_SCRATCH = 35
"""A socket's path has at most 103 bytes on any system, and Ray adds 68 to its scratch folder."""
_ENDED = (
    "the sweep's process was ended. Unless it was killed, the Ray cluster's head node was lost:"
    f" Ray then ends every program that uses the cluster. {console.CONTINUE}"
)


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
def open_pool(cluster: Cluster, interrupts: Interrupts) -> Iterator[Pool]:
    if cluster.kind == "inline":
        with closing(InlinePool()) as inline:
            yield inline
        return
    cleanup, home = ExitStack(), None
    try:
        cleanup.enter_context(last_words(_ENDED))
        if "ray" in sys.modules and sys.modules["ray"].is_initialized():
            console.note("using the Ray cluster that this process is already connected to.")
        elif cluster.kind == "remote" or in_job():
            address = _address(cluster)
            with _environment(QUIET), interrupts.deferred():
                _init(cleanup, f"cannot join the Ray cluster at {address}", address=address)
        else:
            home = str(Path.home())
            with _environment(_embedded_environment()), interrupts.deferred():
                _init(cleanup, "cannot start Ray (cluster=inline needs none)", **_embedded(cluster))
        from sweep.execution.actors import ActorPool

        yield cleanup.enter_context(closing(ActorPool(cluster, home)))
    finally:
        with interrupts.deferred():
            cleanup.close()


def _embedded(cluster: Cluster) -> dict[str, Any]:
    workers = min(cluster.workers or math.inf, cpus.usable())
    return {
        "address": "local",
        "include_dashboard": False,
        "num_cpus": workers,
        "num_gpus": 0,
        "object_store_memory": _STORE_BYTES_PER_CPU * max(workers, 4),
        "_skip_env_hook": True,  # there is no agent to build a runtime environment
    }


def _embedded_environment() -> dict[str, str]:
    scratch = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    fits = os.name != "posix" or len(os.fsencode(scratch)) <= _LONGEST_SCRATCH
    return {
        **QUIET,
        **LOOPBACK,
        **IDLE_AGENTS,
        "PYTHONUSERBASE": site.getuserbase(),
        "HOME": _private_home(),
        "RAY_TMPDIR": scratch if fits else "/tmp",
        # At Ray's default of 15, any other busy program all but stops the sweep.
        "RAY_worker_niceness": os.environ.get("RAY_worker_niceness", "0"),  # noqa: SIM112
    }


@cache
def _private_home() -> str:
    """Ray asks the clouds' metadata addresses where it runs, unless its HOME has this file."""
    home = tempfile.mkdtemp(prefix="minimax-sweep-")
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
    # Ray reads a token once in a process, so this cluster shares the user's, if there is one.
    token = Path(home, ".ray", "auth_token")
    token.parent.mkdir(mode=0o700)
    token.touch(mode=0o600)
    token.write_text(secrets.token_hex(32))
    with suppress(OSError):
        shutil.copy(Path.home() / ".ray" / "auth_token", token)
    return home


@contextmanager
def _environment(settings: Mapping[str, str]) -> Iterator[None]:
    """Settings for the processes that Ray starts, and for Ray in this one; undone afterwards."""
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        ray_private.read_flags_again()
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
        ray_private.read_flags_again()


def _init(cleanup: ExitStack, failure: str, **options: Any) -> None:
    import ray

    with ray_private.adjusted(embedded=options["address"] == "local"):
        cleanup.callback(ray.shutdown)
        try:
            ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)
        except Exception as error:
            raise SweepError(f"{failure}: {error}") from None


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
