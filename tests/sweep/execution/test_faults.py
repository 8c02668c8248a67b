"""Drivers that are killed, run out of disk or race each other, in real processes."""

import random
import resource
import signal
import time

from tests.sweep.harness import inline, parts, rows

SWEEP = """if True:
    import sys, analysis, sweep.commands.cli, sweep.execution.schedule
    analysis.analyze = lambda out: None
    sweep.execution.schedule.PART_ROWS = int(sys.argv[1])
    sys.exit(sweep.commands.cli.main(["cluster=inline", *sys.argv[2:]]))"""
"""The command with small parts, so that most of its time goes into writing them."""


def test_sigkill_at_random_moments(spawn, gate):
    arguments = (*gate.arguments, "grid.p=[0.1,0.2,0.3]", "grid.n=[10,20]", "trials=1000")
    expected = rows(inline(*arguments, "out=undisturbed"))
    chance = random.Random(0)
    gate.close(0.3)
    for _ in range(4):
        enough = len(parts("a")) + chance.randint(1, 20)
        process = spawn("-c", SWEEP, 14, *arguments, "out=a")
        process.until(lambda n=enough, pid=process.pid: len(parts("a")) >= n or pid in gate.held())
        time.sleep(chance.uniform(0, 0.01))
        process.kill()
        process.ends_with(-signal.SIGKILL)
    gate.open()
    assert rows(inline(*arguments, "out=a")) == expected


def test_ctrl_c_inline(spawn, gate):
    gate.close(0.2)
    process = spawn("-c", SWEEP, 10**6, *gate.arguments, "grid.p=[0.1,0.2]", "out=a")
    process.until(gate.held)
    process.send_signal(signal.SIGINT)
    assert "run the same command again" in process.ends_with(130)
    assert len(rows("a")) == 20 * 1000


def test_a_full_disk(spawn):
    arguments = ("grid.p=[0.1,0.2]", "grid.n=[10,20]")
    expected = rows(inline(*arguments, "trials=20000", "out=undisturbed"))
    stored = rows(inline(*arguments, "trials=10", "out=a"))
    process = spawn(
        *("-c", SWEEP, 10**6, *arguments, "trials=20000", "out=a"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500)),
    )
    output = process.ends_with(1)
    assert "cannot store results in a" in output
    assert "run the same command again" in output
    assert rows("a") == stored
    assert not list(parts("a")[0].parents[1].rglob("*.tmp"))
    assert rows(inline(*arguments, "trials=20000", "out=a")) == expected


def test_two_sweeps_on_one_folder(spawn, gate):
    arguments = (*gate.arguments, "grid.p=[0.1,0.2]", "grid.n=[10,20]", "trials=300")
    expected = rows(inline(*arguments, "out=undisturbed"))
    gate.close(0.1)
    rivals = [spawn("-c", SWEEP, size, *arguments, "out=a") for size in (34, 58)]
    for process in rivals:  # both have planned all the work
        process.until(lambda pid=process.pid: pid in gate.held())
    gate.open()
    for process in rivals:
        process.ends_with(0)
    assert rows("a") == expected
