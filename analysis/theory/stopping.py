"""Judge searches that stop: how often they miss, and their labels against the two limits.

An interval of width ε that is right with probability 1 − δ takes about
log₂(1/ε)/C + 2·log₂(1/δ)/C₁ labels. The rest of the total depends on the learner, so the two slopes
are judged, each by itself.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import rel_entr

from algorithms.spec import CurveSpec
from analysis.stats.searches import Stops, combined
from analysis.stats.series import Estimate
from analysis.store.curve_info import CurveInfo

MISSES = "misses too often"
MAY_MISS = "may miss too often"
WITHIN = "within δ"
CONSISTENT = "consistent with δ"
ALL_CAPPED = "never stopped"

SUSPECT = "fewer labels than possible: suspect"
ABOVE = "above the limit"
AT_LIMIT = "attains the limit"
UNDECIDED = "not enough data"
NO_LIMIT = "no limit applies"

_FALSE_FLAG = 1e-3
"""The chance that a learner whose rate of misses is exactly δ is flagged in one cell."""
_NEAR, _FAR = 0.05, 0.10
"""A slope within the first share of its limit attains it, and one past the second is above it."""
_SMALL = 1e-3
"""The limits are slopes as ε and δ go to 0. Only from here down can a slope be called above one."""
FEWEST_TRIALS = 64


class Verdict(NamedTuple):
    words: str
    reason: str


class Slope(NamedTuple):
    """The labels that one more bit of tolerance, or of δ, costs a learner in one setting."""

    family: Sequence[Stops]
    axis: str
    """tolerance or delta."""
    fitted: Sequence[Stops]
    labels: Estimate | None
    limit: float | None
    verdict: Verdict


def coverage(stops: Stops) -> str:
    """Whether the learner keeps its promise of δ."""
    if not stops.stopped_at:
        return ALL_CAPPED
    if stops.surprise < _FALSE_FLAG:
        return MISSES
    _, low, high = stops.missed
    return MAY_MISS if low > stops.delta else WITHIN if high <= stops.delta else CONSISTENT


def family_of(curve: CurveSpec) -> CurveSpec:
    """What the curves of one learner in one setting share, whatever their tolerance and δ."""
    return replace(curve, stop=None)


def limit(info: CurveInfo, axis: str) -> float | None:
    """The fewest labels a bit, for a learner that is told the noise.

    A bit of tolerance is a bit through the channel. For δ, the thresholds just outside each end of
    the interval must be ruled out, and a label between the two tells them apart by one divergence.
    On `bsc` both divergences are C₁ = (1 − 2p)·log₂((1 − p)/p).
    """
    facts = info.facts
    if not (facts.linear and facts.flips and info.informative and facts.capacity):
        return None
    if axis == "tolerance":
        return 1 / facts.capacity
    before, past = (np.array([ones, 1 - ones]) for ones in (facts.p0 or 0, 1 - (facts.p1 or 0)))
    divergences = rel_entr(before, past).sum(), rel_entr(past, before).sum()
    return float(sum(math.log(2) / nats for nats in divergences) / (1 - facts.erasure))


def is_suspect(stops: Stops) -> bool:
    """Whether it beats Fano's bound for a uniform target, ((1 − δ)·log₂(1/ε) − 1)/C labels."""
    per_bit, mean = limit(stops.info, "tolerance"), stops.mean
    if per_bit is None or mean is None or stops.info.curve.target is not None:
        return False
    if stops.trials < FEWEST_TRIALS or coverage(stops) == MISSES:
        return False
    wrong = max(stops.delta, stops.missed[2])
    return mean.interval[1] < per_bit * ((1 - wrong) * -math.log2(stops.tolerance) - 1)


def slopes(cells: Sequence[Stops]) -> Iterator[Slope]:
    """For each learner and setting, a slope along each axis that has several values."""
    families: dict[CurveSpec, dict[CurveSpec, Stops]] = defaultdict(dict)
    for stops in sorted(cells, key=lambda stops: stops.cap):  # a curve's largest cap counts
        families[family_of(stops.info.curve)][stops.info.curve] = stops
    for key in dict.fromkeys(family_of(stops.info.curve) for stops in cells):
        family = list(families[key].values())
        for axis, other in (("tolerance", "delta"), ("delta", "tolerance")):
            if len({getattr(stops, axis) for stops in family}) > 1:
                fitted, labels = _fit(family, axis, other)
                slope = Slope(family, axis, fitted, labels, limit(family[0].info, axis), _NONE)
                yield slope._replace(verdict=next(v for rule in _RULES if (v := rule(slope))))


def _fit(family: Sequence[Stops], axis: str, other: str) -> tuple[list[Stops], Estimate | None]:
    """Least squares over the smaller half of the values, with an intercept for each `other`."""
    lines = defaultdict(list)
    for stops in family:
        if not stops.capped:
            lines[getattr(stops, other)].append(stops)
    fitted, offsets = [], []
    for line in (line for line in lines.values() if len(line) > 1):
        line = sorted(line, key=lambda stops: getattr(stops, axis))[: len(line) // 2 + 1]
        bits = -np.log2([getattr(stops, axis) for stops in line])
        fitted += line
        offsets += list(bits - bits.mean())
    if not fitted:
        return [], None
    weights = np.array(offsets) / np.square(offsets).sum()
    return fitted, combined(weights.tolist(), [stops.mean for stops in fitted if stops.mean])


_NONE = Verdict("", "")


def _cheats(slope: Slope) -> Verdict | None:
    if any(coverage(stops) == MISSES for stops in slope.family):
        return Verdict(MISSES, "Its labels buy less than the confidence that was asked for.")
    if any(map(is_suspect, slope.family)):
        return Verdict(SUSPECT, "Fano's inequality rules this out. Does it read the origin?")
    return None


def _has_no_limit(slope: Slope) -> Verdict | None:
    reason = "The limits are for informative noise that does not depend on where a label is asked."
    return Verdict(NO_LIMIT, reason) if slope.limit is None else None


def _lacks_cells(slope: Slope) -> Verdict | None:
    if slope.labels is None and any(stops.capped for stops in slope.family):
        return Verdict(UNDECIDED, "Trials were capped, so their mean is unknown. Raise grid.n.")
    if slope.labels is None:
        return Verdict(UNDECIDED, f"No two cells differ in stop.{slope.axis} alone.")
    if min(stops.trials for stops in slope.fitted) < FEWEST_TRIALS:
        return Verdict(UNDECIDED, f"Run at least {FEWEST_TRIALS} trials.")
    return None


def _against_the_limit(slope: Slope) -> Verdict | None:
    if slope.labels is None or slope.limit is None:
        return None
    # Where labels are never wrong, δ is free. That limit of 0 gives no scale, so 1/C does.
    scale = slope.limit or limit(slope.family[0].info, "tolerance") or 1.0
    low, high = slope.labels.interval
    excess, half = (slope.labels.value - slope.limit) / scale, (high - low) / 2 / scale
    if abs(excess) <= _NEAR and half <= _NEAR:
        return Verdict(AT_LIMIT, f"It is within {_NEAR:.0%} of the limit.")
    small = max(getattr(stops, slope.axis) for stops in slope.fitted) <= _SMALL
    if excess - half > _FAR and small:
        return Verdict(ABOVE, f"Its whole interval is over {_FAR:.0%} above the limit.")
    if half > _NEAR and abs(excess) - half <= _FAR:
        return Verdict(UNDECIDED, f"Run about {math.ceil((half / _NEAR) ** 2)} times the trials.")
    if small and excess > 0:
        return Verdict(UNDECIDED, f"At {excess:.0%} above the limit, it is between the verdicts.")
    advice = "smaller values" if small else f"two values of at most {_SMALL:g}"
    return Verdict(UNDECIDED, f"The limit is for small values. Add {advice} to stop.{slope.axis}.")


_RULES: list[Callable[[Slope], Verdict | None]] = [
    _cheats,
    _has_no_limit,
    _lacks_cells,
    _against_the_limit,
]
"""The first that gives a verdict decides."""

MEANINGS = {
    MISSES: "Its intervals missed the truth more often than δ, by more than chance allows once in"
    " 1,000 times. It wins no comparison in that setting.",
    MAY_MISS: "The 95% interval of its share of misses lies above δ, which chance can explain. It"
    " wins no comparison in that cell. Run more trials.",
    WITHIN: "The 95% interval of its share of misses lies at or below δ.",
    CONSISTENT: "The 95% interval of its share of misses holds δ. To show that it is within δ takes"
    " at least 4/δ trials.",
    SUSPECT: "Its mean number of labels is below Fano's bound, which no honest learner can beat.",
    ABOVE: "A further bit costs it over 10% more labels than the limit.",
    AT_LIMIT: "A further bit costs it within 5% of the fewest labels possible.",
    "capped": "A trial that reached the largest grid.n before its interval met the tolerance.",
}
