"""Learners and channels as their YAML files describe them. Ours and users' are alike.

A learner's module has `allocate(problem, **parameters) -> (tuning, memory)` in plain Python and
these steps, where `key` is a fresh random stream for each query:

    thresholds, d = 1                            halfspaces, d ≥ 2
    start(tuning, memory, lo, hi) -> state       start(tuning, memory, axes) -> state
    ask(state, tuning, memory, key) -> x         ask(state, tuning, memory, key, x)
    tell(state, tuning, memory, x, label) -> state
    estimate(state, tuning, memory) -> θ         estimate(state, tuning, memory, w)

and, for regret and resampling, optionally

    posterior(state, tuning, memory, out) -> k   sample(state, tuning, memory, draws)
    forecast(state, tuning, memory, scratch) -> (P(θ < next query), E(θ̂ − θ)⁺, E(θ − θ̂)⁺)

A channel's module has `build(n, **parameters) -> Channel`. docs/extending.md has the details.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any

from algorithms.errors import Unsupported

REQUIRED = ("allocate", "start", "ask", "tell", "estimate")
"""The functions that every learner's module has."""

ASSUMPTIONS = ("assumed_p", "assumed_kappa", "assumed_mu")
"""Parameters of every learner that knows something: they replace what it is told."""


@dataclass(frozen=True, eq=False)
class Learner:
    name: str
    threshold: ModuleType | None = None
    halfspace: ModuleType | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The keyword arguments of `allocate`, with their defaults."""
    about: str = ""
    version: str = "1"
    knows: str = "nothing"
    """nothing, level or shape: see `Problem`."""
    active: bool = True
    anytime: bool = False
    """Whether n reaches the steps through `tuning` alone, so that budgets with equal tunings can
    share a run."""
    floor: float = 1e-14
    """Errors at or below this are rounding, and are flagged."""
    guarantee: str | None = None
    """The name of the theorem that covers this learner, if any."""

    @property
    def defaults(self) -> dict[str, Any]:
        """Every parameter that a user can set."""
        assumptions = () if self.knows == "nothing" else ASSUMPTIONS
        return {**self.parameters, **dict.fromkeys(assumptions)}

    def steps(self, d: int) -> ModuleType:
        """The module that serves dimension `d`."""
        module = self.threshold if d == 1 else self.halfspace
        if module is None:
            raise Unsupported(f"{self.name} needs {'d ≥ 2' if d == 1 else 'd = 1'}")
        return module


@dataclass(frozen=True, eq=False)
class ChannelFamily:
    name: str
    module: ModuleType
    axes: tuple[str, ...] = ()
    """Which of the grid's p, kappa and mu `build` takes."""
    parameters: Mapping[str, Any] = field(default_factory=dict)
    """The further keyword arguments of `build`, with their defaults."""
    about: str = ""
    version: str = "1"
    targets: tuple[str, ...] = ()
    """Names of the targets, for a channel that sets its own; `build` then takes `target`."""
