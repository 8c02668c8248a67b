import math

import mpmath
import numpy as np
import pytest
from scipy import optimize, stats

from algorithms.simulation.trials import simulate
from tests.algorithms.histories import trace
from tests.algorithms.learners.naive_bisection import Density
from tests.algorithms.settings import assert_mean, setting

# On BSC(0.1), by enumerating every label sequence: n, then pba's mean error, mean log2 error and
# mean regret, then tempered_pba's mean error.
EXACT = [
    (1, 0.161111111, -3.20603692, 0.252417114, 0.1611111),
    (5, 0.0527481285, -5.67951705, 0.0924422446, 0.0498537),
    (10, 0.0188188282, -8.41867872, 0.0347257815, 0.01471227),
    (15, 0.00786237432, -11.088476, 0.0146542932, 0.004654455),
    (20, 0.00342441191, -13.7500814, 0.00650183082, None),
]
CAPACITY = 0.5310044


@pytest.mark.slow
def test_exact_values_on_bsc():
    budgets = [row[0] for row in EXACT]
    plain = simulate(setting("pba", "bsc", p=0.1), budgets, range(200_000), regret=True)
    tempered = simulate(setting("tempered_pba", "bsc", p=0.1), budgets, range(200_000))
    for row, (_, error, log_error, regret, tempered_error) in enumerate(EXACT):
        assert_mean(plain.error[row], error)
        assert_mean(np.log2(plain.error[row]), log_error)
        assert_mean(plain.regret[row], regret)
        if tempered_error:
            assert_mean(tempered.error[row], tempered_error)
    np.testing.assert_allclose(plain.excess_risk, 0.8 * plain.error, rtol=1e-14)


@pytest.mark.parametrize("p", [0.0, 0.3])
def test_closed_forms_on_bec(p):
    budgets, rho = [1, 4, 12], (1 + p) / 2
    scores = simulate(setting("pba", "bec", p=p), budgets, range(100_000), regret=True)
    for row, n in enumerate(budgets):
        assert_mean(scores.error[row], rho**n / 4)
        assert_mean(np.log2(scores.error[row]), -n * (1 - p) - 1 - math.log2(math.e))
        assert_mean(scores.regret[row], (1 - p) * rho**n / (2 * math.log(2)))
    np.testing.assert_allclose(scores.excess_risk, (1 - p) * scores.error, rtol=1e-14)


@pytest.mark.parametrize("target", [None, 0.0, 1.0])
@pytest.mark.parametrize(("learner", "power"), [("pba", 1), ("tempered_pba", 0.5)])
@pytest.mark.slow
def test_takes_the_steps_of_an_mpmath_version(learner, power, target):
    run = trace(setting(learner, "bsc", p=0.1, target=target), 160, trial=1)
    with mpmath.workdps(80):
        density, queries = Density(run.lo, run.hi), []
        for label in run.labels:
            queries.append(density.quantile(0.5, power))
            density.update(queries[-1], label, 0.1, 0.1)
        steps = np.array(np.diff(queries), dtype=float)
        answer = float(density.quantile(0.5) - queries[-1])
    assert abs(steps[-1]) < 2.0**-53  # past where a textbook version stops
    np.testing.assert_allclose(np.diff(run.queries), steps, rtol=1e-10)
    assert run.answers[-1] - run.queries[-1] == pytest.approx(answer, rel=1e-9, abs=0)


def test_asks_at_the_capacity_achieving_quantile_on_bac():
    p0, p1 = 0.02, 0.3

    def information(ones):
        entropy = stats.bernoulli.entropy
        output = entropy(ones * (1 - p1) + (1 - ones) * p0)
        return (output - ones * entropy(p1) - (1 - ones) * entropy(p0)) / math.log(2)

    best = optimize.minimize_scalar(
        lambda ones: -information(ones), bounds=(0.1, 0.9), options={"xatol": 1e-12}
    )
    chosen = setting("pba", "bac", p0=p0, p1=p1)
    assert chosen.cell(1).channel.capacity == pytest.approx(-best.fun, rel=1e-10)
    run = trace(chosen, 20, trial=0)
    density = Density(run.lo, run.hi)
    for x, label, estimate in zip(run.queries, run.labels, run.answers):
        assert x == pytest.approx(float(density.quantile(best.x)), abs=1e-7)
        density.update(mpmath.mpf(x), label, p0, p1)
        assert estimate == pytest.approx(float(density.quantile(0.5)), abs=1e-12)
    logs = np.log2(simulate(chosen, [400, 800], range(2000)).error)
    assert_mean((logs[1] - logs[0]) / 400, best.fun)


@pytest.mark.parametrize("target", [None, 0.0, 1.0, 1e-30, 0.5])
def test_no_floor_until_1e_300(target):
    scores = simulate(setting("pba", "bsc", p=0.1, target=target), [500, 1000, 1800], range(2000))
    logs = np.log2(np.maximum(scores.error, 1e-320))
    assert_mean((logs[1] - logs[0]) / 500, -CAPACITY)
    standard_error = logs[1].std() / math.sqrt(2000)
    assert abs(logs[1].mean() + 534) < 4 * standard_error + 1  # the reference is a whole number
    assert abs(np.median(logs[2]) + 958) < 4 * 1.25 * math.sqrt(1.8) * standard_error + 1
    assert logs[1].max() < -400
    np.testing.assert_array_equal(scores.error_floored, scores.error <= 1e-300)


@pytest.mark.parametrize("learner", ["pba", "tempered_pba"])
def test_every_row_past_the_floor_is_flagged(learner):
    scores = simulate(setting(learner, "bsc", p=0.1), [4000, 20_000], range(20))
    assert scores.error_floored.all()
    assert scores.excess_risk_floored.all()


def test_exact_halving_never_lands_on_the_truth():
    scaled = simulate(setting("pba", "noiseless"), [200], range(20_000)).error[0] * 2.0**200
    assert scaled.min() > 0
    assert stats.kstest(scaled, stats.uniform(0, 0.5).cdf).pvalue > 1e-4


@pytest.mark.parametrize("kappa", [1.5, 2, 3])
@pytest.mark.slow
def test_attains_the_minimax_slope_on_tsybakov(kappa):
    budgets = [300, 950, 3000, 9500, 30_000]
    chosen = setting("pba", "tsybakov", kappa=kappa, mu=0.5)
    risk = simulate(chosen, budgets, range(600)).excess_risk.mean(axis=1)
    slope = np.polyfit(np.log(budgets), np.log(risk), 1)[0]
    assert slope == pytest.approx(-kappa / (2 * kappa - 2), abs=0.1)
