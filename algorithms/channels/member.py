"""Any member of a class of noise: see `algorithms.member`."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from algorithms import vectors
from algorithms.channel import Channel
from algorithms.channels.uneven import draw_lean
from algorithms.member import Member, NoiseClass
from algorithms.noise import Flips, power
from algorithms.steps import Table, compiled_as, step
from algorithms.stream import Key

_OCTAVES = 2048
_OCTAVE_STARTS = (np.arange(_OCTAVES, dtype=np.uint64) << np.uint64(52)).view(np.float64)


class Pieces(NamedTuple):
    """|η − ½| = min(slope·min(|margin|, reach)^(kappa − 1), ½), with a slope for each piece."""

    kappa: float
    reach: float
    edges: Table
    """Where each piece ends: those above the boundary, and then those below it."""
    slopes: Table
    first: np.ndarray
    """For the sign and the exponent of a margin, the first piece that reaches into its octave."""

    @classmethod
    def of(cls, noises: NoiseClass, member: Member) -> "Pieces":
        factors, edges = np.array(member.above + member.below).T.copy()
        split = len(member.above)
        above, below = (
            side.searchsorted(_OCTAVE_STARTS) for side in (edges[:split], edges[split:])
        )
        first = np.concatenate([above, split + below]).astype(np.uint16)
        return cls(noises.kappa, noises.epsilon0, edges, noises.mu * factors, first)

    def probability(self, margin: float) -> float:
        bias = _strength(self, margin)
        return 0.5 + bias if margin > 0.0 else 0.5 - bias

    def risk(self, offset: float) -> float:
        piece = np.int64(self.first[0 if offset > 0.0 else _OCTAVES])
        total = inner = 0.0
        while inner < abs(offset):
            outer, slope = min(self.edges[piece], abs(offset)), self.slopes[piece]
            total += _area(self, slope, outer) - _area(self, slope, inner)
            piece, inner = piece + 1, outer
        return total

    def __hash__(self) -> int:
        return hash((self.kappa, self.reach, self.edges.tobytes(), self.slopes.tobytes()))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pieces) and all(map(np.array_equal, self, other))


@compiled_as(lambda margin: np.float64(margin).view(np.uint64) >> np.uint64(52))
def _octave(margin: float) -> int:
    """The top 12 bits of the float, which are its sign and its exponent."""
    exponent = max(math.frexp(margin)[1] + 1022, 0) if margin else 0
    return exponent + _OCTAVES * (math.copysign(1.0, margin) < 0)


@step
def _strength(noise: Pieces, margin: float) -> float:
    """|η − ½|. The table spares a label the search through the pieces."""
    piece = noise.first[_octave(margin)]
    while abs(margin) > noise.edges[piece]:
        piece += np.uint16(1)
    bias = float(noise.slopes[piece]) * power(min(abs(margin), noise.reach), noise.kappa - 1.0)
    return bias if bias < 0.5 else 0.5  # also for NaN, which is clean times a floor of 0


@step
def _area(noise: Pieces, slope: float, distance: float) -> float:
    """The integral of |2η − 1| from 0 to `distance`, if one slope held all the way."""
    rising = min(distance, noise.reach)
    height = 2.0 * float(slope) * power(rising, noise.kappa - 1.0)
    if not height < 1.0:  # it reaches 1 on the way
        rising = math.pow(0.5 / slope, 1.0 / (noise.kappa - 1.0)) if noise.kappa > 1.0 else 0.0
        height = 1.0
    return height * (rising / noise.kappa + (distance - rising))


class Leaning(NamedTuple):
    """A member for halfspaces, whose risk the trial loop estimates."""

    pieces: Pieces
    lean: bool

    def draw(self, key: Key, truth: Table, drawn: Table) -> None:
        draw_lean(key, truth, drawn)

    def probability_at(self, margin: float, x: Table, index: int, drawn: Table) -> float:
        swapped = self.lean and vectors.dot(x, drawn) <= 0.0
        bias = _strength(self.pieces, -margin if swapped else margin)
        return 0.5 + bias if margin > 0.0 else 0.5 - bias


def channel(noises: NoiseClass, member: Member) -> Channel:
    """The channel of a member. Learners are told the level of its class."""
    member.require_in(noises)
    kappa, mu, epsilon0, _ = noises
    found = Channel(
        Pieces.of(noises, member),
        kappa,
        mu,
        bound=Flips(0.5 - mu, 0.5 - mu) if kappa == 1 else None,
        epsilon0=epsilon0 if epsilon0 < math.inf else None,
        known={"in_class": True},
    )
    if member.lean:
        return replace(found, noise=Leaning(found.noise, True), needs_normal=True)
    return found


def build(n: int, kappa: float, mu: float, epsilon0: float | None, **columns: Any) -> Channel:
    return channel(NoiseClass.checked(kappa, mu, epsilon0), Member.parse(columns))
