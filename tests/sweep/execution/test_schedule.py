"""The scheduler against simulated workers and a simulated clock."""

import heapq
import itertools
import random
from collections import Counter
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweep.execution.schedule import PART_ROWS, Schedule, Work
from sweep.execution.worker import Fault, Report
from sweep.plan.expansion import Planned


def curve(name, trials, budgets=(10, 20)):
    planned = Planned(SimpleNamespace(id=name), None, budgets, trials, False)
    return Work(planned, budgets, range(trials))


def play(works, costs, workers, mishap=lambda work: None):
    """Returns the schedule, the time that it took, and the work that was stored."""
    schedule, clock, order = Schedule(works), 0.0, itertools.count()
    busy, stored = [], []
    while not schedule.finished:
        while len(busy) < workers and (lease := schedule.take(workers)):
            cost = costs[lease.work.planned.curve.id]
            done = min(len(lease.work.trials), 1 + int(lease.seconds / cost))
            report = mishap(lease.work) or Report(done, cost)
            heapq.heappush(busy, (clock + done * cost, next(order), lease, report))
        if busy:
            clock, _, lease, report = heapq.heappop(busy)
            schedule.settle(lease, report)
            if report.done:
                work = lease.work
                stored.append(Work(work.planned, work.budgets, work.trials[: report.done]))
    return schedule, clock, stored


def cells(works):
    return Counter((w.planned.curve.id, n, t) for w in works for n in w.budgets for t in w.trials)


@pytest.mark.parametrize("workers", [2, 16])
def test_cells_a_thousand_times_apart_keep_every_worker_busy_with_few_files(workers):
    costs = {f"cheap{index}": 1e-5 for index in range(20)} | {"middling": 3e-4, "dear": 1e-2}
    _, clock, stored = play([curve(name, 100_000) for name in costs], costs, workers)
    assert clock <= 1.03 * 100_000 * sum(costs.values()) / workers
    files = Counter(work.planned.curve.id for work in stored)
    assert files["cheap0"] == 1
    assert files.total() <= 400


def test_a_long_sweep_does_not_make_more_and_more_files():
    _, clock, stored = play([curve("a", 10**7)], {"a": 4e-3}, 4)
    assert clock > 9000
    assert len(stored) < 500


def test_a_curve_that_is_slow_to_set_up_is_not_cut_into_ever_smaller_batches():
    schedule, batches = Schedule([curve("a", 100_000)]), 0
    while lease := schedule.take(2):
        done = min(len(lease.work.trials), int(lease.seconds / 1e-4))
        schedule.settle(lease, Report(done, cost=1e-4 + 3 / done, setup=1.0))
        batches += 1
    assert batches <= 5


def test_no_part_exceeds_the_row_limit():
    _, _, stored = play([curve("a", 10**7, (1, 2, 3))], {"a": 1e-8}, 3)
    assert max(work.rows for work in stored) <= PART_ROWS
    assert sum(work.rows for work in stored) == 3 * 10**7


@given(
    st.lists(st.tuples(st.integers(1, 300), st.floats(1e-4, 3)), min_size=1, max_size=5),
    st.integers(1, 6),
    st.integers(0, 10**6),
)
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
def test_every_row_is_stored_once_though_workers_die(curves, workers, seed):
    works = [curve(name, trials) for name, (trials, _) in enumerate(curves)]
    chance = random.Random(seed)

    def mishap(work):
        if work.losses < 2 and chance.random() < 0.3:
            return chance.choice([Report(lost="died"), Report()])
        return None

    schedule, _, stored = play(works, dict(enumerate(c for _, c in curves)), workers, mishap)
    assert cells(stored) == cells(works)
    assert not schedule.faults


def test_a_trial_that_kills_its_worker_is_found_in_a_few_deaths():
    deaths = []

    def mishap(work):
        if work.planned.curve.id == "bad" and 54_321 in work.trials:
            deaths.append(work)
            return Report(lost="died")
        return None

    works = [curve("bad", 100_000), curve("good", 1000)]
    schedule, _, stored = play(works, {"bad": 1e-6, "good": 1e-2}, 2, mishap)
    [(planned, fault)] = schedule.faults
    assert (planned.curve.id, fault.trials) == ("bad", range(54_321, 54_322))
    assert len(deaths) <= 8
    assert cells(w for w in stored if w.planned.curve.id == "good") == cells(works[1:])


def test_a_failing_cell_is_reported_once_and_the_rest_of_its_curve_finishes():
    def mishap(work):
        return Report(fault=Fault((20,), work.trials[:1], "NaN")) if 20 in work.budgets else None

    schedule, _, stored = play([curve("a", 2 * PART_ROWS)], {"a": 1e-6}, 3, mishap)
    assert [fault.budgets for _, fault in schedule.faults] == [(20,)]
    assert {work.budgets for work in stored} == {(10,)}
    assert sum(work.rows for work in stored) == 2 * PART_ROWS


def test_time_left_follows_the_measured_cost():
    schedule = Schedule([curve("a", 1000), curve("b", 1000, (10, 60))])
    assert schedule.seconds_left is None
    schedule.settle(schedule.take(1), Report(100, 0.01))
    assert schedule.seconds_left == pytest.approx(900 * 0.01 + 1000 * 0.03)
