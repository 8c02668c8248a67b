"""The scheduler against simulated workers and a simulated clock."""

import heapq
import itertools
import random
from collections import Counter
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sweep.execution.schedule import FILE_ROWS, SHARED_ROWS, Schedule
from sweep.execution.worker import Fault, Report, Result
from sweep.plan.pieces import Piece

OWN, METRIC = SimpleNamespace(measure=None), SimpleNamespace(measure=SimpleNamespace(name="m"))


def curve(name, trials, budgets=(10, 20), stores=(OWN,)):
    return Piece(SimpleNamespace(id=name), budgets, range(trials), stores)


class Played(NamedTuple):
    faults: list
    seconds: float
    files: list
    """For each batch that stored anything, the pieces as far as they were run."""

    @property
    def stored(self):
        return [piece for file in self.files for piece in file]


def play(pieces, costs, workers, mishap=lambda piece: None):
    """`mishap` may give the `Result` of a piece, or the `Report` of its whole batch."""

    def work(batch):
        results, seconds = [], 0.0
        for piece in batch.pieces:
            if seconds >= batch.seconds:
                break
            if isinstance(result := mishap(piece), Report):
                return result
            cost = costs[piece.setting.id]
            done = min(len(piece.trials), 1 + int((batch.seconds - seconds) / cost))
            results.append(result or Result(done, cost))
            seconds += done * cost
        return Report(results, seconds=seconds)

    schedule, clock, order = Schedule(pieces), 0.0, itertools.count()
    busy, files = [], []
    while not schedule.finished:
        while len(busy) < workers and (lease := schedule.take(workers)):
            report = work(lease.batch)
            heapq.heappush(busy, (clock + report.seconds, next(order), lease, report))
        if busy:
            clock, _, lease, report = heapq.heappop(busy)
            schedule.settle(lease, report)
            ran = zip(lease.batch.pieces, report.results)
            files.append(
                [piece._replace(trials=piece.trials[: r.done]) for piece, r in ran if r.done]
            )
    return Played(schedule.faults, clock, [file for file in files if file])


def cells(pieces):
    return Counter(
        (piece.setting.id, n, t) for piece in pieces for n in piece.budgets for t in piece.trials
    )


@pytest.mark.parametrize("workers", [2, 16])
def test_cells_a_thousand_times_apart_keep_every_worker_busy_with_few_files(workers):
    costs = {f"cheap{index}": 1e-5 for index in range(20)} | {"middling": 3e-4, "dear": 1e-2}
    played = play([curve(name, 100_000) for name in costs], costs, workers)
    assert played.seconds <= 1.03 * 100_000 * sum(costs.values()) / workers
    assert Counter(piece.setting.id for piece in played.stored)["cheap0"] == 1
    assert len(played.files) <= 400


def test_a_few_curves_each_get_their_own_files():
    played = play([curve(name, 100) for name in range(20)], dict.fromkeys(range(20), 1e-6), 1)
    assert list(map(len, played.files)) == [1] * 20


@pytest.mark.parametrize("dear", [0, 1000, 1999])
def test_many_small_curves_share_batches_and_a_dear_one_among_them_is_spread_out(dear):
    costs = dict.fromkeys(range(2000), 2e-5) | {dear: 0.5}
    played = play([curve(name, 100) for name in costs], costs, 4)
    assert sum(piece.rows for piece in played.stored) == 2000 * 200
    assert len(played.files) <= 80
    assert played.seconds <= 1.3 * 100 * sum(costs.values()) / 4


@pytest.mark.parametrize("curves", [5, 4000])
@pytest.mark.slow
def test_a_thousand_workers_get_few_batches_each_and_stay_busy(curves):
    trials = 10**9 // 2 // curves
    costs = {name: 1e-3 * (0.5 + name / curves) for name in range(curves)}
    played = play([curve(name, trials) for name in costs], costs, 1000)
    assert len(played.files) <= 20_000
    assert played.seconds <= 1.05 * trials * sum(costs.values()) / 1000


def test_a_long_sweep_does_not_make_more_and_more_files():
    played = play([curve("a", 10**7)], {"a": 4e-3}, 4)
    assert played.seconds > 9000
    assert len(played.files) < 500


def test_a_curve_that_is_slow_to_set_up_is_not_cut_into_ever_smaller_batches():
    schedule, batches = Schedule([curve("a", 100_000)]), 0
    while lease := schedule.take(2):
        done = min(len(lease.batch.pieces[0].trials), int(lease.batch.seconds / 1e-4))
        schedule.settle(lease, Report([Result(done, cost=1e-4 + 3 / done, setup=1.0)]))
        batches += 1
    assert batches <= 5


def test_no_file_exceeds_its_row_limit():
    pieces = [curve("big", 10**7, (1, 2, 3)), *(curve(name, 30_000) for name in range(100))]
    played = play(pieces, {piece.setting.id: 1e-8 for piece in pieces}, 3)
    for file in played.files:
        assert sum(piece.rows for piece in file) <= (FILE_ROWS if len(file) == 1 else SHARED_ROWS)
    assert sum(piece.rows for piece in played.stored) == sum(piece.rows for piece in pieces)


@given(
    st.lists(st.tuples(st.integers(1, 300), st.floats(1e-4, 3)), min_size=1, max_size=5),
    st.sampled_from([0, 50]),
    st.integers(1, 6),
    st.integers(0, 10**6),
)
@settings(derandomize=True, database=None, deadline=None, max_examples=40)
def test_every_row_is_stored_once_though_workers_die(curves, small, workers, seed):
    curves = [*curves, *[(3, 1e-3)] * small]
    pieces = [curve(name, trials) for name, (trials, _) in enumerate(curves)]
    chance = random.Random(seed)

    def mishap(piece):
        if piece.losses < 2 and chance.random() < 0.3:
            return chance.choice([Report(lost="died"), Report(), Result(lost="raised")])
        return None

    played = play(pieces, dict(enumerate(cost for _, cost in curves)), workers, mishap)
    assert cells(played.stored) == cells(pieces)
    assert not played.faults


@pytest.mark.parametrize("others", [1, 100])
def test_a_trial_that_kills_its_worker_is_found_in_a_few_deaths_and_no_other_is_blamed(others):
    deaths = []

    def mishap(piece):
        if piece.setting.id == "bad" and 54_321 in piece.trials:
            deaths.append(piece)
            return Report(lost="died")
        return None

    pieces = [curve("bad", 60_000), *(curve(name, 100) for name in range(others))]
    played = play(pieces, {"bad": 1e-6, **dict.fromkeys(range(others), 1e-3)}, 2, mishap)
    [(piece, fault)] = played.faults
    assert (piece.setting.id, fault.trial) == ("bad", 54_321)
    assert len(deaths) <= 8
    assert cells(piece for piece in played.stored if piece.setting.id != "bad") == cells(pieces[1:])


def test_a_failing_cell_is_reported_once_and_the_rest_of_its_curve_finishes():
    def mishap(piece):
        return (
            Result(faults=[Fault((20,), piece.trials[0], "NaN")]) if 20 in piece.budgets else None
        )

    played = play([curve("a", 2 * FILE_ROWS)], {"a": 1e-6}, 3, mishap)
    assert [fault.budgets for _, fault in played.faults] == [(20,)]
    assert {piece.budgets for piece in played.stored} == {(10,)}
    assert sum(piece.rows for piece in played.stored) == 2 * FILE_ROWS


def test_a_failing_metric_is_dropped_and_no_trial_is_run_for_it_alone():
    def mishap(piece):
        fault = Fault(piece.budgets, piece.trials[0], "it is stuck", metric="m")
        return Result(faults=[fault]) if METRIC in piece.stores else None

    pieces = [curve("a", FILE_ROWS, stores=(OWN, METRIC)), curve("b", FILE_ROWS, stores=(METRIC,))]
    played = play(pieces, {"a": 1e-6, "b": 1e-6}, 3, mishap)
    assert sorted(piece.setting.id for piece, _ in played.faults) == ["a", "b"]
    assert [piece.stores for piece in played.stored] == [(OWN,)] * len(played.stored)
    assert sum(piece.rows for piece in played.stored) == 2 * FILE_ROWS


def test_time_left_follows_the_measured_cost():
    schedule = Schedule([curve("a", 1000), curve("b", 1000, (10, 60))])
    assert schedule.seconds_left is None
    schedule.settle(schedule.take(1), Report([Result(100, 0.01)]))
    assert schedule.seconds_left == pytest.approx(900 * 0.01 + 1000 * 0.03)
