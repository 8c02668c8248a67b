"""The reference line: the error of the default logistic model with the whole pool labelled."""

from dataclasses import replace
from typing import Any

from algorithms.learners.pool import logistic, passive
from algorithms.simulation.plugins import Learner
from algorithms.simulation.setting import Cell, Setting
from algorithms.simulation.trials import simulate

_FEWEST_TRIALS, _MOST_TRIALS = 8, 400
_WORK = 5e8  # about half a second
_known: dict[str, dict[str, float]] = {}


def measured_facts(setting: Setting, cell: Cell) -> dict[str, float]:
    """The mean over the sweep's first trials, as many as are cheap, and its standard error."""
    size, d = cell.task.world.pool.shape
    if d > logistic.MOST_FEATURES:
        return {}
    names = [*setting.task.parameters]
    target, *values = cell.task_inputs
    parameters: dict[str, Any] = dict(zip(names, values)) | {"initial": 0, "batch": 1}
    key = repr((setting.task.name, parameters, target, cell.channel, d, setting.seed))
    if key not in _known:
        reference = replace(
            setting,
            learner=Learner(
                "passive", {setting.task.name: passive}, parameters={"ridge": 1, "intercept": None}
            ),
            task=setting.task.using(**parameters),
            target=setting.target if setting.channel.targets else target,
        )
        trials = int(min(max(_WORK / (size * d * (20 + 2 * d)), _FEWEST_TRIALS), _MOST_TRIALS))
        errors = simulate(reference, [size], range(trials)).error
        _known[key] = {
            "whole_pool_error": float(errors.mean()),
            "whole_pool_stderr": float(errors.std(ddof=1) / trials**0.5),
        }
    return _known[key]
