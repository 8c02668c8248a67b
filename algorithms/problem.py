"""What a learner is told before its first query."""

from typing import NamedTuple

from algorithms.channel import Channel
from algorithms.errors import BadParameter
from algorithms.noise import Flips, Noise

KNOWLEDGE = ("nothing", "level", "shape")


class NoiseLevel(NamedTuple):
    """How noisy the labels are. `flips` are those beside the boundary; None at kappa > 1."""

    kappa: float
    mu: float
    erasure: float
    flips: Flips | None


Level = NoiseLevel
"""Its name in release 0.1.0, which stored plug-ins may import."""


class Problem:
    """The budget `n`, the dimension `d`, and as much of the channel as the learner `knows`."""

    tolerance: float | None = None
    """The width of interval at which the trial stops; None on a fixed budget."""
    delta: float | None = None
    """How often that interval may miss the truth; None on a fixed budget."""

    def __init__(self, n: int, d: int, channel: Channel, knows: str = "shape") -> None:
        self.n, self.d, self._knows = n, d, knows
        self._level = NoiseLevel(channel.kappa, channel.mu, channel.erasure, channel.flips)
        self._noise = channel.noise if channel.disclosed is None else channel.disclosed

    @property
    def level(self) -> NoiseLevel:
        """The noise level, for a learner with `knows: level` or `knows: shape`."""
        if self._knows == "nothing":
            raise BadParameter("knows", self._knows, "level or shape, to read problem.level")
        return self._level

    @property
    def noise(self) -> Noise:
        """The likelihood, for a learner with `knows: shape`. Steps may call its `probability`."""
        if self._knows != "shape":
            raise BadParameter("knows", self._knows, "shape, to read problem.noise")
        return self._noise
