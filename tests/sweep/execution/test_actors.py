"""The pool's decisions, on a simulated cluster."""

from dataclasses import dataclass

import numpy as np
import pytest

from algorithms.dataset import Dataset
from sweep import console
from sweep.config.schema import Cluster
from sweep.errors import Incomplete
from sweep.execution import actors, parcel
from sweep.execution.link import Answer, Failure
from sweep.execution.worker import Report
from tests.sweep.simulated import SimulatedLink


@dataclass(eq=False)
class Job:
    """All that the pool knows of a lease. The batch is its seconds, then anything else."""

    batch: tuple


@pytest.fixture
def simulate(monkeypatch):
    def make(workers, cpus_per_node=2, timeout=60.0):
        link = SimulatedLink(workers, lambda batch: (batch[0], Report()), cpus_per_node)
        monkeypatch.setattr(actors, "time", link)
        monkeypatch.setattr(actors, "_setup", lambda embedded: {})
        pool = actors.ActorPool(Cluster(kind="remote", timeout=timeout), link)
        while pool.size < workers:
            pool.collect(workers)
        return pool, link

    console.forget_notes()
    return make


def run(pool, link, jobs):
    """Run each job until it gives a report, and return the causes of the losses."""
    waiting, left, losses = list(jobs), len(jobs), []
    while left:
        assert link.now < 1000
        while waiting and pool.has_room:
            pool.submit(waiting.pop())
        for job, report in pool.collect(left):
            if report.lost:
                losses.append(report.lost)
                waiting.append(job)
            else:
                left -= 1
    return losses


def test_the_batch_of_a_node_that_is_cut_off_runs_on_another(simulate, capsys):
    pool, link = simulate(4)
    link.cut.add("h0")
    # By then the pool has let the idle workers go, so it must hire, and not on that node.
    losses = run(pool, link, [Job((1.0,)) for _ in range(4)])
    assert losses == 2 * ["the node h0 does not answer: it is down, or the network to it is cut"]
    assert link.now < 35
    assert "memory" not in capsys.readouterr().err


@pytest.mark.parametrize(("cut", "cause"), [((), "a worker died on h0"), (["h0"], "it is down")])
def test_a_dead_worker_is_blamed_on_memory_only_if_its_node_lives(simulate, cut, cause):
    pool, link = simulate(2, cpus_per_node=1)
    work = link._on_work

    def die(ticket, *_):
        link._on_work = work
        link.cut.update(cut)
        link._answer(ticket, "head", Failure("died", "Socket closed"))

    link._on_work = die
    [loss] = run(pool, link, [Job((1.0,))])
    assert cause in loss
    assert ("memory" in loss) == (not cut)


def test_a_worker_that_only_holds_the_gil_keeps_its_batch(simulate):
    pool, link = simulate(2)
    link.busy.add("h0")
    assert run(pool, link, [Job((200.0,))]) == []
    assert link.orders["probe"] > 0


def test_a_silent_head_is_named_then_given_up_and_no_worker_is_blamed(simulate, capsys):
    pool, link = simulate(2, timeout=40)
    link.cut |= {"head", "h0"}
    with pytest.raises(Incomplete, match=r"link to the Ray cluster was lost.*timeout=40 s"):
        run(pool, link, [Job((1.0,))])
    assert 40 <= link.now < 45
    [note] = capsys.readouterr().err.splitlines()
    assert "head node does not answer" in note


def test_a_pause_of_the_sweep_itself_is_blamed_on_nobody(simulate, capsys):
    pool, link = simulate(2)
    pool.submit(Job((1000.0,)))
    for _ in range(20):
        link.now += 30  # as while S3 is down
        assert pool.collect(1) == []
    assert not capsys.readouterr().err


def test_a_lost_link_is_said_in_words(simulate):
    pool, link = simulate(1)
    link.receive = lambda seconds: [Answer(None, Failure("link", "Ray Client gave up"))]
    with pytest.raises(Incomplete, match=r"(?s)was lost \(Ray Client gave up\).*same command"):
        pool.collect(1)


def test_a_thousand_workers_are_asked_in_turn_a_hundred_a_second(simulate):
    pool, link = simulate(1000, cpus_per_node=50)
    jobs = {Job((100.0,)) for _ in range(1000)}
    for job in jobs:
        pool.submit(job)
    assert not pool.has_room
    began, located = link.now, set()
    while located != jobs:
        pool.collect(1000)
        located |= {job for job, _ in pool.positions()}
    assert link.orders["position"] == 1000
    assert 9 <= link.now - began <= 13


def test_a_table_is_shared_once_and_its_batches_stay_small(simulate):
    pool, link = simulate(8)
    table = Dataset(np.random.default_rng(0).random((500, 20)), np.arange(500) % 2, "mine")
    before = link.orders["share"]
    run(pool, link, [Job((1.0, table)) for _ in range(20)])
    assert link.orders["share"] == before + 1

    batch, tables = parcel.pack([table])
    assert len(batch) < 200
    parcel.forget_tables()
    [received] = parcel.unpack(batch, map(parcel.wrapped, tables.values()))
    assert received.name == "mine"
    np.testing.assert_array_equal(received.features, table.features)
    np.testing.assert_array_equal(received.labels, table.labels)
