"""A setting is a curve's worth of choices; with a budget n it makes a cell that can run."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from algorithms.channel import Channel
from algorithms.errors import BadParameter, Unsupported, number
from algorithms.problem import Problem
from algorithms.simulation.law import Law
from algorithms.simulation.plugins import ASSUMPTIONS, ChannelFamily, Learner

Target = None | float | Law | tuple[float, ...] | str
"""Uniform; a threshold; a threshold that moves with n; a normal; one of a channel's own."""

_GRID_FLOOR = 1e-15


class Cell(NamedTuple):
    """Everything that the trial loop needs for one budget."""

    channel: Channel
    target: float | tuple[float, ...] | None
    tuning: Any
    memory: Any

    @property
    def memory_bytes(self) -> int:
        tables = self.memory if isinstance(self.memory, tuple) else (self.memory,)
        return sum(table.nbytes for table in tables if isinstance(table, np.ndarray))


@dataclass(frozen=True, eq=False)
class Setting:
    learner: Learner
    channel: ChannelFamily
    learner_parameters: Mapping[str, Any] = field(default_factory=dict)
    """Values that replace the learner's defaults. A number may be a `Law`."""
    channel_parameters: Mapping[str, Any] = field(default_factory=dict)
    """A value for each of the channel's axes, and values that replace its defaults."""
    d: int = 1
    target: Target = None
    seed: int = 0

    def cell(self, n: int) -> Cell:
        """Tune for budget `n`. Raises `BadParameter` or `Unsupported`; compiles nothing."""
        channel = self.build_channel(n)
        steps = self.learner.steps(self.d)
        parameters = {**self.learner.defaults, **self.learner_parameters}
        resolved = _at(n, parameters)
        try:
            told = _assumed(channel, *(resolved.pop(name, None) for name in ASSUMPTIONS))
            problem = Problem(n, self.d, told, self.learner.knows)
            allocated = steps.allocate(problem, **resolved)
        except BadParameter as error:
            if isinstance(parameters.get(error.name), Law):  # it may be in range at another n
                law = parameters[error.name]
                raise Unsupported(f"{error.name} = {law} must be {error.allowed}") from None
            raise
        if type(allocated) is not tuple or len(allocated) != 2:
            raise TypeError(f"{self.learner.name}'s allocate must return (tuning, memory)")
        return Cell(channel, self._target(n, channel), *allocated)

    def floor(self, cell: Cell) -> float:
        """The error at or below which a value is rounding."""
        # A fixed threshold is placed to 2^-52, so where it lies on a grid is known only that well.
        inside = isinstance(self.target, Law) or (
            isinstance(self.target, int | float) and 2.0**-53 < self.target < 1
        )
        on_grid = inside and hasattr(cell.tuning, "bins")
        return max(self.learner.floor, _GRID_FLOOR if on_grid else 0.0)

    def build_channel(self, n: int) -> Channel:
        parameters = {**self.channel.parameters, **self.channel_parameters}
        for name, value in parameters.items():
            if isinstance(value, Law):
                raise BadParameter(name, str(value), "the same at every n: a curve has one noise")
        if self.channel.targets:
            if self.d != 1:
                raise Unsupported(f"{self.channel.name} needs d = 1")
            if self.target not in self.channel.targets:
                raise BadParameter("target", self.target, " or ".join(self.channel.targets))
            parameters["target"] = self.target
        channel = self.channel.module.build(n, **parameters)
        if not isinstance(channel, Channel):
            raise TypeError(f"{self.channel.name}'s build must return a Channel")
        return channel

    @property
    def overrides(self) -> list[str]:
        """The learner's parameters that differ from its defaults."""
        defaults = self.learner.defaults
        return sorted(k for k, value in self.learner_parameters.items() if value != defaults[k])

    def _target(self, n: int, channel: Channel) -> float | tuple[float, ...] | None:
        target = self.target
        if channel.threshold is not None or target is None:
            return channel.threshold
        if isinstance(target, tuple):
            vector = [number("target", value, "finite", math.isfinite) for value in target]
            length = math.hypot(*vector)
            if len(vector) < 2 or length == 0:
                raise BadParameter("target", target, "a nonzero vector of at least 2 numbers")
            if len(vector) != self.d:
                raise Unsupported(f"a target of {len(vector)} numbers needs d = {len(vector)}")
            return tuple(value / length for value in vector)
        if isinstance(target, Law):
            threshold = target(n)
            if not 0 <= threshold <= 1:
                raise Unsupported(f"the target {target} must lie in [0, 1]")
        else:
            threshold = number("target", target, "from 0 to 1", lambda value: 0 <= value <= 1)
        if self.d != 1:
            raise Unsupported("a target that is one number needs d = 1")
        return threshold


def _at(n: int, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {k: value(n) if isinstance(value, Law) else value for k, value in parameters.items()}


def _assumed(channel: Channel, p: Any, kappa: Any, mu: Any) -> Channel:
    """The channel that the learner is told of."""
    if p is not None:
        if kappa is not None or mu is not None:
            raise BadParameter("assumed_p", p, "null when assumed_kappa or assumed_mu is set")
        p = number("assumed_p", p, "at least 0 and below 0.5", lambda p: 0 <= p < 0.5)
        return Channel.flipping(p, p, channel.erasure)
    if kappa is None and mu is None:
        return channel
    if kappa is not None:
        kappa = number("assumed_kappa", kappa, "at least 1", lambda kappa: kappa >= 1)
    if mu is not None:
        mu = number("assumed_mu", mu, "above 0", lambda mu: mu > 0)
    kappa, mu = kappa or channel.kappa, mu or channel.mu
    if mu == 0 or (kappa == 1 and mu > 0.5):
        raise Unsupported("the assumed mu must be above 0, and at most 0.5 at kappa = 1")
    return replace(Channel.power_law(kappa, mu), erasure=channel.erasure)
