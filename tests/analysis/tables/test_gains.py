"""Areas, labels saved and the floor of a pool, on made-up errors."""

import numpy as np
import pytest

import analysis
from algorithms.tasks import pool
from tests.algorithms.pools import on_pool
from tests.analysis.folders import invent, only

N = np.array([10, 20, 40, 70, 100])


@pytest.fixture(autouse=True)
def no_simulation(monkeypatch):
    monkeypatch.setattr(pool, "measured_facts", lambda setting, cell: {"whole_pool_error": 0.05})


def noisy(curve, trials=256, seed=0, shared=0.3, own=0.02):
    """Most of the luck of a trial is shared by all learners, as it is on real pools."""
    luck = 1 + shared * np.random.default_rng(99).uniform(-1, 1, 1000)[:trials]
    return curve[:, None] * (
        luck + own * np.random.default_rng(seed).normal(size=(len(curve), trials))
    )


def test_the_area_and_the_labels_saved(tmp_path):
    passive = 0.4 - 0.002 * N
    invent(tmp_path, on_pool("passive"), N, noisy(passive, trials=300))
    invent(tmp_path, on_pool("margin"), N, noisy(passive - 0.09, seed=1))
    invent(tmp_path, on_pool("min_capacity"), N, noisy(passive + 0.03, seed=2))
    table = analysis.gains(tmp_path)
    for name, shift, verdict in (
        ("margin", -0.09, "gains"),
        ("min_capacity", 0.03, "worse than passive"),
    ):
        row = only(table, algorithm=name)
        assert (row["verdict"], row["trials"], row["whole_pool_error"]) == (verdict, 256, 0.05)
        truths = {"area": 0.29 + shift, "area_difference": shift, "labels_saved": -shift / 0.002}
        for key, truth in truths.items():
            width = row[f"{key}_ci_high"] - row[f"{key}_ci_low"]
            assert abs(row[key] - truth) < width < 0.1 * abs(truth)
    assert only(table, algorithm="passive")["verdict"] is None
    assert only(analysis.gains(tmp_path, n_max=40), algorithm="margin")["labels_saved"] == np.inf


def test_the_intervals_are_students_on_the_trials_differences(tmp_path):
    errors = {name: noisy(1 / N, 64, seed) for seed, name in enumerate(("passive", "margin"))}
    for name, error in errors.items():
        invent(tmp_path, on_pool(name), N, error)
    areas = np.trapezoid(errors["margin"] - errors["passive"], N, axis=0) / 90
    row = only(analysis.gains(tmp_path), algorithm="margin")
    half = 1.99834 * areas.std(ddof=1) / 8
    assert row["area_difference_ci_low"] == pytest.approx(areas.mean() - half, rel=1e-4)
    assert row["area_difference_ci_high"] == pytest.approx(areas.mean() + half, rel=1e-4)


@pytest.mark.parametrize(
    ("trials", "verdict", "said"), [(256, "gains nothing", True), (8, "not enough data", False)]
)
def test_it_says_when_active_learning_gains_nothing(tmp_path, trials, verdict, said):
    for seed, name in enumerate(("passive", "margin")):
        errors = noisy(1 / N, trials, seed)
        errors[-1, :2] = 0  # a test set without a mistake
        invent(tmp_path, on_pool(name), N, errors)
    assert only(analysis.gains(tmp_path), algorithm="margin")["verdict"] == verdict
    analysis.analyze(tmp_path, figures=0)
    assert (
        "Active learning gains nothing" in (tmp_path / "report.html").read_text("utf-8")
    ) is said
    means = analysis.summarize(tmp_path).filter(metric="error", statistic="mean")
    assert "floored" not in means["flaw"].to_list()


def test_a_fit_stops_short_of_the_pools_floor(tmp_path):
    n = np.arange(1, 31)
    for size in (1000, 1_000_000):
        errors = noisy(np.hypot(2.0**-n / 4, 0.5 / size))
        invent(tmp_path, on_pool("pba", d=1, p=0, size=size), n, errors)
    rates = analysis.fit_rates(tmp_path).filter(metric="error", statistic="typical")
    assert rates["n_max"].to_list() == [4, 14]
    assert rates["exponent"].to_list() == pytest.approx([1, 1], abs=0.01)
    assert rates["verdict"].unique().to_list() == ["no bound applies"]
