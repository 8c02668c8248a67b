"""Every use of Ray's private names. pyproject.toml caps Ray at the versions that this was run on.

Nothing here creates a name that Ray lacks. If one is gone, the sweep is refused before Ray starts,
since some of them are what keeps the embedded Ray from contacting other machines.
"""

import json
import pkgutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from sweep.errors import SweepError

_FLAGS = {
    "ENABLE_RAY_CLUSTER": "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "RAY_ENABLE_UV_RUN_RUNTIME_ENV",
}
"""Constants that Ray takes from these variables on import, which a notebook may have done."""
_IDLE_AGENT = subprocess.list2cmdline([sys.executable, "-IS", "-c", "import os; os.read(0, 1)"])
"""A raylet insists on two agents, and closes their input when it ends."""
_WITHOUT_AGENTS = [
    *(f"--{agent}_agent_command={_IDLE_AGENT}" for agent in ("dashboard", "runtime_env")),
    *(f"--{name}_port=-1" for name in ("metrics_agent", "metrics_export")),
    *(f"--{name}_port=-1" for name in ("dashboard_agent_listen", "runtime_env_agent")),
]


def _find(name: str) -> Any:
    try:
        return pkgutil.resolve_name(f"ray.{name}")
    except (ImportError, AttributeError):
        import ray

        raise SweepError(
            f"Ray {ray.__version__} has no ray.{name}, which minimax-sweep relies on: install the"
            " Ray that it requires, or use cluster=inline"
        ) from None


@contextmanager
def _replaced(name: str, value: object) -> Iterator[None]:
    original, (owner, _, attribute) = _find(name), name.rpartition(".")
    setattr(_find(owner), attribute, value)
    try:
        yield
    finally:
        setattr(_find(owner), attribute, original)


def _nothing(*_: object, **__: object) -> None:
    pass


def _lean(start: Callable[..., Any]) -> Callable[..., Any]:
    """The agents serve metrics and runtime environments, and take two seconds of CPU to start."""

    def lean(command: list[str], process_type: str, **options: Any) -> Any:
        extra = _WITHOUT_AGENTS if process_type == "raylet" else []
        return start([*command, *extra], process_type, **options)

    return lean


@contextmanager
def adjusted(embedded: bool) -> Iterator[None]:
    """Call `ray.init` within this block."""
    changes: dict[str, object] = {
        # Ray's own handler would exit half way through starting, and leave processes behind.
        "_private.utils.set_sigterm_handler": _nothing,
        # Ray would log the command line, with any keys that `out` holds.
        "_private.utils.get_entrypoint_name": lambda: "minimax-sweep",
    }
    if embedded:
        # The first of these asks the clouds' metadata addresses. The others only cost time.
        for server in ("api_server", "monitor", "log_monitor"):
            changes[f"_private.node.Node.start_{server}"] = _nothing
        changes["_private.utils.get_dashboard_dependency_error"] = ImportError
        starter = "_private.services.start_ray_process"
        changes[starter] = _lean(_find(starter))
    with ExitStack() as stack:
        for name, value in changes.items():
            stack.enter_context(_replaced(name, value))
        yield


def read_flags_again() -> None:
    """Give Ray's constants the values that the environment now asks for, as on a first import."""
    constants = _find("_private.ray_constants")
    for (flag, variable), default in zip(_FLAGS.items(), (sys.platform == "linux", True)):
        _find(f"_private.ray_constants.{flag}")
        setattr(constants, flag, constants.env_bool(variable, default))


def nodes_coming() -> int:
    """How many nodes the cluster's autoscaler has asked for, and has not yet got."""
    import ray

    key = _find("_private.ray_constants.DEBUG_AUTOSCALING_STATUS")
    status = json.loads(_find("experimental.internal_kv._internal_kv_get")(key) or "{}")
    report = status.get("autoscaler_report") or {}  # the first autoscaler's
    coming = len(report.get("pending_nodes", ())) + sum(report.get("pending_launches", {}).values())
    if not _find("util.client.ray").is_connected():  # Ray Client cannot ask the second one
        address = ray.get_runtime_context().gcs_address
        second = _find("autoscaler.v2.sdk.get_cluster_status")(address)
        coming += len(second.pending_nodes) + sum(asked.count for asked in second.pending_launches)
    return coming
