"""The embedded Ray, in real processes."""

import os
import signal
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import pytest

import sweep
from analysis.store.folder import Folder
from sweep.execution import cluster
from tests.sweep.harness import inline, parts, psutil, rows, running, write

GRID = ("grid.algorithm=[pba,spm]", "grid.d=[1,3]", "grid.p=[0.1,0.2]", "grid.n=[10,50]")


def test_rows_are_the_same_inline_and_on_any_number_of_workers_twice_in_one_script(spawn, tmp_path):
    expected = rows(inline(*GRID, "trials=3000", "out=inline"))
    for name in ("conf.py", "algorithms/__init__.py"):
        write(tmp_path / name, "raise RuntimeError('this is the user\\'s own')")
    script = write(
        tmp_path / "analysis.py",
        f"""
        import os
        import ray, sweep, analysis
        from sweep.execution import schedule

        analysis.analyze = lambda out: None
        schedule.PART_ROWS = 500
        before = dict(os.environ)
        sweep.run(*{GRID}, "trials=1000", "out=ray", "cluster.workers=1")
        sweep.run(*{GRID}, "trials=3000", "out=ray", "cluster.workers=2")
        assert not ray.is_initialized()
        assert {{name: os.environ[name] for name in before}} == before
        """,
    )
    (tmp_path / "home").mkdir()
    spawn(script, env={"HOME": str(tmp_path / "home")}).ends_with(0)
    assert rows("ray") == expected
    digests = [
        {part.footer.code for part in Folder(out).listing().parts} for out in ("ray", "inline")
    ]
    assert digests[0] == digests[1]
    assert not (tmp_path / "home/ray_bootstrap_config.yaml").exists()


def test_signals_and_a_killed_actor_then_the_same_command(spawn, gate):
    levels = [0.1, 0.2, 0.3, 0.4, 0.45]
    arguments = (*gate.arguments, f"grid.p={levels}", "grid.n=[10,20]", "trials=500")
    expected = rows(inline(*arguments, "out=undisturbed"))

    def start_and_hold(finished):
        gate.close(*levels[finished:])
        process = spawn("-m", "sweep", *arguments, "out=a", "analysis.figures=0")
        process.until(lambda: gate.held() and len(parts("a")) >= finished)
        return process

    for finished, number in enumerate([signal.SIGINT, signal.SIGTERM, signal.SIGKILL], 1):
        process = start_and_hold(finished)
        family = process.descendants()
        assert set(gate.held()) <= {child.pid for child in family}
        if number == signal.SIGINT:
            assert_loopback_only(family)
            os.killpg(process.pid, number)  # as a terminal does
        else:
            process.send_signal(number)
        if number == signal.SIGKILL:
            process.ends_with(-number)
            for orphan in family:  # Ray's agents take a minute to notice
                with suppress(psutil().NoSuchProcess):
                    orphan.kill()
        else:  # the gate stays closed, so it cannot have waited for its workers
            assert "run the same command again" in process.ends_with(128 + number)
            _, left = psutil().wait_procs(list(filter(running, family)), timeout=20)
            assert not any(map(running, left))

    process = start_and_hold(4)
    [actor] = gate.held()
    assert psutil().Process(actor).nice() == psutil().Process().nice()
    os.kill(actor, signal.SIGKILL)
    gate.open()
    output = process.ends_with(0)
    assert "a worker died" in output
    assert ".cc:" not in output  # Ray's own log lines
    assert rows("a") == expected
    assert Path("a/report.html").exists()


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
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "disabled",
        "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
    }
    assert (seen["address"], seen["include_dashboard"]) == ("local", False)
    assert seen["flags"] == (False, False)
    assert Path(seen["environment"]["HOME"], "ray_bootstrap_config.yaml").read_text() == "{}\n"
    assert not settings.keys() & os.environ.keys()
    assert not Path("a").exists()
