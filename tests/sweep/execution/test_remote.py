"""A running cluster of several nodes, all on this machine's loopback interface."""

import json
import os
import shutil
import signal
import socket
import threading
from pathlib import Path

import pytest

import sweep
from sweep.commands import cli
from tests.sweep.harness import ROOT, inline, rows, write

SMALL = ("grid.p=[0.1,0.2]", "grid.n=[10,20]", "trials=200")


@pytest.fixture(scope="module")
def head(tmp_path_factory):
    """A head node with no CPU. Ray's processes get a HOME that keeps them from reaching out."""
    from ray.cluster_utils import Cluster

    home = tmp_path_factory.mktemp("home")
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    quick_to_miss_a_node = {"health_check_period_ms": 500, "health_check_initial_delay_ms": 0}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(home))
        patch.delenv("XDG_CACHE_HOME", raising=False)
        cluster = Cluster()
        try:
            cluster.add_node(
                num_cpus=0, include_dashboard=False, _system_config=quick_to_miss_a_node
            )
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture(scope="module")
def node(head):
    return head.add_node(num_cpus=1)


def remote(head, *arguments):
    place = ("cluster=remote", f"cluster.address={head.address}")
    return (*place, "analysis.figures=0", *map(str, arguments))


def test_a_cluster_with_no_free_cpu(head, capsys):
    assert not head.worker_nodes  # this test comes first
    assert cli.main(remote(head, "cluster.timeout=2")) == 1
    assert "the cluster has 0 CPUs, 0 free" in capsys.readouterr().err


def test_a_node_that_joins_is_used_and_one_that_is_lost_is_survived(head, node, gate, spawn):
    arguments = (*gate.arguments, *SMALL, "grid.p=[0.1,0.2,0.3]")
    expected = rows(inline(*arguments, "out=undisturbed"))
    gate.close(0.1, 0.2, 0.3)
    process = spawn("-m", "sweep", *remote(head, *arguments, "out=a"))
    process.until(gate.held)
    shutil.rmtree(gate.folder / "conf")  # the newcomer can get the channel only from the driver
    newcomer = head.add_node(num_cpus=1)
    process.until(lambda: len(gate.held()) == 2)
    head.remove_node(newcomer, allow_graceful=False)
    process.until(lambda: "its node left" in process.output)
    gate.open()
    process.ends_with(0)
    assert rows("a") == expected


def test_workers_run_the_drivers_own_code_and_refuse_another_release(head, node, spawn, tmp_path):
    edited = tmp_path / "edited"
    for package in ("algorithms", "analysis", "conf", "sweep"):
        shutil.copytree(ROOT / package, edited / package, ignore=shutil.ignore_patterns("*.nb?"))
    with (edited / "sweep/execution/worker.py").open("a") as file:
        file.write("\nwork = lambda batch: Report(fault=Fault((10,), range(1), __file__))\n")
    arguments = ("-m", "sweep", *remote(head, "grid.n=10"))
    output = spawn(*arguments, env={"PYTHONPATH": str(edited)}).ends_with(1)
    assert f"trial 0: {os.environ['HOME']}/.cache/minimax-sweep/" in output

    write(edited / "minimax_sweep-9.9.dist-info/METADATA", "Name: minimax-sweep\nVersion: 9.9\n")
    output = spawn(*arguments, env={"PYTHONPATH": str(edited)}).ends_with(1)
    assert "and this process has 9.9: install the same release on every node" in output


def test_a_cell_that_keeps_killing_its_worker_is_reported_and_the_others_finish(head, node, capsys):
    write(Path("mine/fatal.yaml"), "code: fatal.py\naxes: [p]\n")
    write(
        Path("mine/fatal.py"),
        f"""
        import os
        from algorithms.channel import Channel

        def build(n, p):
            if p == 0.1 and os.getpid() != {os.getpid()}:
                os.kill(os.getpid(), {signal.SIGKILL.value})
            return Channel.flipping(p, p)
        """,
    )
    arguments = ("-cd", "mine", "grid.channel=fatal", *SMALL, "trials=8", "cluster.workers=1")
    assert cli.main(remote(head, *arguments, "out=a")) == 1
    assert (
        "fatal(p=0.1), d=1, seed=0, n=10,20, trial 0: it failed 3 times" in capsys.readouterr().err
    )
    assert rows("a")["p"].to_pylist() == [0.2] * 16


def test_in_a_job_the_sweep_joins_its_cluster_and_refuses_an_out_that_would_be_lost(
    head, node, monkeypatch, tmp_path
):
    expected = rows(inline(*SMALL, "out=undisturbed"))
    # The two variables through which `ray job submit` speaks to a job.
    monkeypatch.setenv("RAY_ADDRESS", head.address)
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps({"runtime_env": {}}))
    for out in ("null", "here", tmp_path / "runtime_resources/working_dir_files/x"):
        with pytest.raises(sweep.SweepError, match="Ray deletes a job's working folder"):
            sweep.run(*SMALL, f"out={out}")
    assert rows(sweep.run(*SMALL, "cluster=remote", f"out={tmp_path / 'kept'}")) == expected


@pytest.mark.parametrize(
    ("port", "message"),
    [("closed", "no Ray cluster answers"), ("silent", "timed out"), ("web", "another server")],
)
def test_an_unreachable_address(port, message):
    def answer():
        with server.accept()[0] as connection:
            connection.recv(100)
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if port != "closed":
            server.listen()
        if port == "web":
            threading.Thread(target=answer, daemon=True).start()
        address = f"127.0.0.1:{server.getsockname()[1]}"
        timeout = 0.2 if port == "silent" else 60
        with pytest.raises(sweep.SweepError, match=f"cluster.address={address}: .*{message}"):
            sweep.run("cluster=remote", f"cluster.address={address}", f"cluster.timeout={timeout}")
    assert not Path("results").exists()
