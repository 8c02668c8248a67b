"""The task `table`, through the trial loop."""

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from algorithms.errors import Unsupported
from algorithms.simulation.trials import simulate
from tests.algorithms.pools import on_table, watched

RNG = np.random.default_rng(0)
FEATURES = np.c_[RNG.normal(size=(101, 3)) * [1e-3, 1, 1e4] + 1e3, np.full(101, 0.1)]
LABELS = FEATURES[:, 1] - 1e3 + RNG.normal(size=101) > 0.5


class Fitted:
    """Asks in order, and answers with scikit-learn's classifier."""

    def __init__(self, problem, rng):
        self.pool, self.labels = problem.pool, []

    def ask(self):
        return len(self.labels)

    def tell(self, index, label):
        self.labels.append(label)

    def estimate(self):
        return LogisticRegression(tol=1e-8).fit(self.pool[: len(self.labels)], self.labels)


def test_the_error_is_that_of_a_scikit_learn_pipeline_on_the_same_split():
    chosen = on_table("passive", FEATURES, LABELS)
    errors = simulate(chosen, [60], range(3)).error[0]
    for trial, error in enumerate(errors):
        world, _, labels, answers = watched(chosen, 60, trial)
        pool, test = world.split.order[:60], world.split.order[60:]
        assert sorted(world.split.order) == list(range(101))
        assert np.array_equal(labels, LABELS[pool])
        model = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-10))
        model.fit(FEATURES[pool], LABELS[pool])
        assert answers[-1] == pytest.approx([*model[1].coef_[0], *model[1].intercept_], abs=1e-5)
        assert error == np.mean(model.predict(FEATURES[test]) != LABELS[test])
    assert np.array_equal(
        simulate(on_table(Fitted, FEATURES, LABELS), [60], range(3)).error[0], errors
    )


def test_every_split_is_as_likely():
    chosen = on_table("passive", [[0], [1], [2]], [0, 1, 1], test=0.3)
    orders = [tuple(watched(chosen, 1, trial)[0].split.order) for trial in range(240)]
    counts = np.unique(orders, axis=0, return_counts=True)[1]
    assert len(counts) == 6
    assert stats.chisquare(counts).pvalue > 1e-3


@pytest.mark.parametrize("sign", [1, -1])
def test_a_threshold_is_found_whichever_class_lies_above(sign):
    x = RNG.exponential(size=(200, 1))
    chosen = on_table("pba", sign * x, x[:, 0] > 1)
    assert simulate(chosen, [12], range(3), interpreted=True).error.max() < 0.06


def test_the_pool_is_what_the_test_set_leaves():
    assert on_table("passive", FEATURES[:10], LABELS[:10], test=0.7).cell(3).task.most_labels == 3
    with pytest.raises(Unsupported, match="no row for the pool"):
        on_table("passive", FEATURES, LABELS, test=0.999).cell(1)
