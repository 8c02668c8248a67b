"""The embedded Ray, in real processes."""

import os
import re
import signal
import sys
from ipaddress import ip_address
from pathlib import Path

import pytest

import sweep
from analysis.store.folder import Folder
from sweep.execution import cluster, cpus
from tests.sweep.harness import NO_REPORT, inline, parts, psutil, rows, running, wait_for, write

GRID = ("grid.algorithm=[pba,spm]", "grid.d=[1,3]", "grid.p=[0.1,0.2]", "grid.n=[10,50]")


@pytest.mark.slow
def test_rows_are_the_same_inline_and_on_any_number_of_workers_twice_in_one_script(spawn, tmp_path):
    expected = rows(inline(*GRID, "trials=600", "out=inline"))
    for name in ("conf.py", "algorithms/__init__.py"):
        write(tmp_path / name, "raise RuntimeError('this is the user\\'s own')")
    script = write(
        tmp_path / "analysis.py",
        f"""
        import os
        import ray, sweep, analysis
        from sweep.commands import session
        from sweep.execution import actors, schedule

        analysis.analyze = session._load_analysis = lambda _: None
        schedule.PART_ROWS = 200
        before = dict(os.environ)
        close = actors.ActorPool.close
        actors.ActorPool.close = lambda pool: (print(ray.cluster_resources()), close(pool))
        cpus = os.sched_getaffinity(0)
        os.sched_setaffinity(0, [min(cpus)])  # as taskset or SLURM would
        sweep.run(*{GRID}, "trials=100", "out=ray")
        os.sched_setaffinity(0, cpus)
        sweep.run(*{GRID}, "trials=600", "out=ray", "cluster.workers=2")
        assert not ray.is_initialized()
        assert {{name: os.environ[name] for name in before}} == before
        """,
    )
    places = {"HOME": tmp_path / "home", "TMPDIR": tmp_path / ("too long for a socket" * 4)}
    for place in places.values():
        place.mkdir()
    output = spawn(script, env={name: str(place) for name, place in places.items()}).ends_with(0)
    assert re.findall(r"'CPU': (\d+)", output) == ["1", str(min(2, cpus.usable()))]
    assert rows("ray") == expected
    digests = [
        {part.footer.code for part in Folder(out).listing().parts} for out in ("ray", "inline")
    ]
    assert digests[0] == digests[1]
    assert not (tmp_path / "home/ray_bootstrap_config.yaml").exists()


@pytest.mark.slow
def test_signals_and_a_killed_actor_then_the_same_command(spawn, gate):
    levels = [0.1, 0.2, 0.3, 0.4, 0.45]
    arguments = (*gate.arguments, f"grid.p={levels}", "grid.n=[10,20]", "trials=500")
    expected = rows(inline(*arguments, "out=undisturbed"))

    def start_and_hold(finished):
        gate.close(*levels[finished:])
        process = spawn("-c", NO_REPORT, *arguments, "out=a", "cluster.workers=1")
        process.until(lambda: gate.held() and len(parts("a")) >= finished)
        return process

    for finished, number in [(1, signal.SIGINT), (3, signal.SIGTERM), (4, signal.SIGKILL)]:
        process = start_and_hold(finished)
        assert set(gate.held()) <= {child.pid for child in process.descendants()}
        if number == signal.SIGINT:
            kill_the_actor(process, gate)
        family = process.descendants()
        if number == signal.SIGINT:
            assert_loopback_only(family)
            os.killpg(process.pid, number)  # as a terminal does
        else:
            process.send_signal(number)
        # The gate stays closed, so it cannot have waited for its workers.
        process.ends_with(-number if number == signal.SIGKILL else 128 + number)
        wait_for(lambda family=family: not any(map(running, family)))
        assert "run the same command again" in process.output
    gate.open()
    assert rows(inline(*arguments, "out=a")) == expected


def kill_the_actor(process, gate):
    """Its batch runs again, on a new actor."""
    [actor] = gate.held()
    assert psutil().Process(actor).nice() == psutil().Process().nice()
    os.kill(actor, signal.SIGKILL)
    process.until(lambda: len(gate.held()) == 2)
    (gate.folder / "closed-0.2").unlink()
    process.until(lambda: len(parts("a")) == 2)
    assert "a worker died" in process.output
    assert ".cc:" not in process.output  # Ray's own log lines


def assert_loopback_only(processes):
    sockets = [
        found for process in processes if running(process) for found in process.net_connections()
    ]
    addresses = [
        ip_address(end.ip) for found in sockets for end in (found.laddr, found.raddr) if end
    ]
    assert addresses
    assert all((getattr(a, "ipv4_mapped", None) or a).is_loopback for a in addresses), addresses


def test_the_embedded_ray_is_told_to_contact_nothing(monkeypatch):
    """Ray is not started here: were a setting missing, it would reach out."""
    import ray

    settings = {**cluster.QUIET, **cluster.LOOPBACK}
    constants, seen = sys.modules["ray._private.ray_constants"], {}

    def init(**options):
        seen.update(options, environment=dict(os.environ))
        seen["flags"] = constants.ENABLE_RAY_CLUSTER, constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV
        seen["entrypoint"] = ray._private.utils.get_entrypoint_name()
        raise OSError("not today")

    monkeypatch.setattr(ray, "init", init)
    for name in settings:
        monkeypatch.delenv(name)
    for flag in ("ENABLE_RAY_CLUSTER", "RAY_ENABLE_UV_RUN_RUNTIME_ENV"):
        monkeypatch.setattr(constants, flag, True)  # as after a notebook's plain `import ray`
    with pytest.raises(sweep.SweepError, match=r"cannot start Ray.*not today"):
        sweep.run("out=a")
    assert {
        name: seen["environment"][name] for name in seen["environment"] if name in settings
    } == {
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_ENABLE_AUTO_CONNECT": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    }
    assert (seen["address"], seen["include_dashboard"]) == ("local", False)
    assert seen["entrypoint"] == "minimax-sweep"  # the command line may hold S3's keys
    assert seen["flags"] == (False, False)
    assert Path(seen["environment"]["HOME"], "ray_bootstrap_config.yaml").read_text() == "{}\n"
    assert not settings.keys() & os.environ.keys()
    assert not Path("a").exists()


@pytest.mark.parametrize(
    "name",
    [
        "ray_constants.ENABLE_RAY_CLUSTER",
        "node.Node.start_api_server",
        "services.start_ray_process",
    ],
)
def test_ray_is_not_started_if_a_private_name_is_gone(name, monkeypatch):
    monkeypatch.delattr(f"ray._private.{name}")
    monkeypatch.setattr("ray.init", lambda **options: pytest.fail("Ray was started"))
    with pytest.raises(sweep.SweepError, match=f"has no ray._private.{name}"):
        sweep.run("out=a")
