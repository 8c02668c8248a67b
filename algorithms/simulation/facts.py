"""What the analysis needs to know of a setting, as plain data, so that it needs no plug-in."""

from typing import Any

from algorithms.dataset import Dataset
from algorithms.simulation.plugins import ASSUMPTIONS
from algorithms.simulation.setting import Setting


def curve_facts(setting: Setting, n: int) -> dict[str, Any]:
    """Facts that hold along the whole curve; `n` is any budget at which it runs."""
    learner, cell = setting.learner, setting.cell(n)
    channel, flips = cell.channel, None if cell.channel.sees_x else cell.channel.flips
    rates = [rate._asdict() for rate in cell.task.rates if rate.active == learner.active]
    return {
        "active": learner.active,
        "knows": learner.knows,
        "floor": setting.floor(cell),
        "guarantee": learner.guarantee,
        "overrides": sorted(set(learner.changed) - set(ASSUMPTIONS)),
        "misspecified": _misspecified(setting, n),
        "kappa": channel.kappa,
        "mu": channel.mu,
        "erasure": channel.erasure,
        "p0": None if flips is None else flips.p0,
        "p1": None if flips is None else flips.p1,
        "capacity": channel.capacity,
        "flat": channel.flat,
        "own_targets": bool(setting.channel.targets),
        "margin_only": not channel.sees_x,
        "linear": cell.task.linear,
        "rates": rates,
        "table": next((one.name for one in cell.task_inputs if isinstance(one, Dataset)), None),
    }


def cell_facts(setting: Setting, n: int) -> dict[str, float]:
    """Facts of one budget: `bin_width` and `alpha` where the tuning has them, and the task's."""
    cell = setting.cell(n)
    facts = dict(cell.task.facts)
    if hasattr(setting.task.module, "measured_facts"):  # too costly for `build`
        facts |= setting.task.module.measured_facts(setting, cell)
    if hasattr(cell.tuning, "bins"):
        facts["bin_width"] = 1 / float(cell.tuning.bins)
    if hasattr(cell.tuning, "alpha"):
        facts["alpha"] = float(cell.tuning.alpha)
    return facts


def _misspecified(setting: Setting, n: int) -> bool:
    channel = setting.build_channel(n)
    p, kappa, mu = (setting.learner.parameters.get(name) for name in ASSUMPTIONS)
    if p is not None:
        return channel.flips != (p, p)
    if kappa is None and mu is None:
        return False
    symmetric = channel.flips is None or channel.flips.p0 == channel.flips.p1
    return not (symmetric and kappa in (None, channel.kappa) and mu in (None, channel.mu))
