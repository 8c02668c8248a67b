"""Settings on a pool or a table."""

from dataclasses import replace

import numpy as np

from algorithms import Dataset
from algorithms.simulation import trials
from algorithms.simulation.classes import ClassSteps
from algorithms.simulation.plugins import Learner
from sweep.plugins.catalog import Catalog
from sweep.plugins.loading import load
from tests.algorithms.settings import setting


def on_pool(learner, d=3, *, p=0.1, task="pool", tuning=None, target=None, **parameters):
    """`learner` is a name or a class."""
    named = learner if isinstance(learner, str) else "passive"
    chosen = setting(named, "bsc", d=d, target=target, tuning=tuning, p=p)
    if named is not learner:
        chosen = replace(chosen, learner=Learner("mine", {"pool": ClassSteps(learner)}))
    family = load(Catalog().plugin("task", task))
    return replace(chosen, task=family.using(**parameters))


def on_table(learner, features, labels, **parameters):
    data = Dataset(np.array(features, dtype=float), np.array(labels, dtype=np.int8))
    return on_pool(learner, data.features.shape[1], p=0, task="table", data=data, **parameters)


def watched(chosen, n, trial=0, **options):
    """One trial: its world, picks and labels, and the answer after each label."""
    cell = chosen.cell(n)
    out = trials.run(chosen, cell, range(1, n + 1), range(trial, trial + 1), **options)
    return cell.task.world, out.queries[:, 0].astype(int).tolist(), out.labels, out.answers
