"""Results folders for tests: of real trials, or of values that the test makes up."""

from dataclasses import replace

import numpy as np
import polars as pl

from algorithms.simulation.resampling import resample
from algorithms.simulation.stopping import search
from algorithms.simulation.trials import Outcomes, simulate
from algorithms.spec import Stop
from analysis.store.folder import Folder
from analysis.store.parts import encode
from tests.algorithms.settings import setting

__all__ = ["invent", "only", "renamed", "run", "run_populations", "run_searches", "setting"]


def run(out, chosen, budgets, trials, regret=False):
    """Simulate and store. `trials` is a count or a range."""
    trials = range(trials) if isinstance(trials, int) else trials
    outcomes = simulate(chosen, budgets, trials, regret)
    return Folder.create(out).publish(encode(chosen, budgets, trials, outcomes))


def run_searches(out, chosen, stop, cap, trials):
    chosen = replace(chosen, stop=Stop(*stop))
    part = encode(chosen, [cap], range(trials), search(chosen, [cap], range(trials)))
    return Folder.create(out).publish(part)


def run_populations(out, chosen, budgets, populations, size):
    outcomes = resample(chosen, budgets, range(populations), size)
    part = encode(replace(chosen, population=size), budgets, range(populations), outcomes)
    return Folder.create(out).publish(part)


def invent(out, chosen, budgets, error, *, risk=None, regret=None, first=0):
    """Store `error`, of the shape (budgets, trials), as if the setting had given it."""
    error = np.array(error, dtype=float)
    risk = error if risk is None else risk
    outcomes = Outcomes.flagged(chosen.learner.floor, error, risk, regret)
    trials = range(first, first + error.shape[1])
    return Folder.create(out).publish(encode(chosen, list(budgets), trials, outcomes))


def renamed(chosen, name, **facts):
    """The setting of a user's learner with this name, and these entries in its YAML file."""
    return replace(chosen, learner=replace(chosen.learner, name=name, guarantee=None, **facts))


def only(table, **values):
    """The one row with these values, as a dict."""
    rows = table.filter(*(pl.col(name).eq_missing(value) for name, value in values.items()))
    assert rows.height == 1, rows
    return rows.row(0, named=True)
