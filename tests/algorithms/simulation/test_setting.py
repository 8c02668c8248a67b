"""A setting travels to the workers as it is."""

import pickle
from dataclasses import replace

import numpy as np

from algorithms.simulation.trials import simulate
from sweep.plugins.catalog import Catalog
from sweep.plugins.loading import load
from tests.algorithms.settings import setting


def test_a_setting_that_has_run_can_be_pickled_and_gives_the_same_rows():
    chosen = replace(setting("pba", "bsc", p=0.2), task=load(Catalog().plugin("task", "threshold")))
    errors = simulate(chosen, [10], range(3), interpreted=True).error
    copy = pickle.loads(pickle.dumps(chosen))
    assert copy == chosen
    np.testing.assert_array_equal(simulate(copy, [10], range(3), interpreted=True).error, errors)
