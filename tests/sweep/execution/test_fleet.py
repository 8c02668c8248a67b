"""Our calls of Ray, with no Ray running. `ray.init` fails the test, so none can start."""

import sys

import pytest
import ray

from sweep.execution import fleet
from sweep.execution.link import Order

HOOK = "ray._private.auto_init_hook"


@pytest.fixture(autouse=True)
def _ray_would_connect_by_itself(monkeypatch):
    """As after a user's plain `import ray`."""
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.setattr(f"{HOOK}.enable_auto_connect", True)


def served(order):
    answers = []
    fleet.serve_borrowed([order], answers.append)
    return answers


@pytest.mark.parametrize("private_switch", [True, False])
def test_no_ray_is_started_once_the_connection_is_gone(private_switch, monkeypatch):
    if not private_switch:
        monkeypatch.delitem(sys.modules, HOOK)
    assert served(Order(1, "share", ("a", 1))) == [(None, ("link", "Ray is no longer connected"))]


def test_nor_if_it_goes_just_after_it_was_checked(monkeypatch):
    connected = iter([True])
    monkeypatch.setattr(ray, "is_initialized", lambda: next(connected, False))
    [(_, failure)] = served(Order(1, "share", ("a", 1)))
    assert failure.kind == "link"
    assert sys.modules[HOOK].enable_auto_connect  # the user's setting is back


def test_an_autoscaler_that_cannot_be_asked_counts_no_nodes(monkeypatch):
    for module in ("ray.experimental.internal_kv", "ray.autoscaler.v2.sdk"):
        monkeypatch.setitem(sys.modules, module, None)
    assert fleet._nodes_coming() == 0
