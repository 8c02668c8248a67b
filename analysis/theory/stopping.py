"""Judge searches that stop: how often they miss, and their labels against the two limits.

An interval of width ε that is right with probability 1 − δ takes about
(1 − δ)·log₂(1/ε)/C + 2·log₂(1/δ)/C₁ labels (Gu and Xu, "Optimal bounds for noisy sorting", 2023).
The rest of the total depends on the learner, so the two slopes are judged, each by itself.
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
from analysis.theory.advice import USUAL_TRIALS, Advice, Decision, Verdict, rounded_up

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


class Slope(NamedTuple):
    """The labels that one more bit of tolerance, or of δ, costs a learner in one setting."""

    family: Sequence[Stops]
    axis: str
    """tolerance or delta."""
    fitted: Sequence[Stops]
    labels: Estimate | None
    limit: float | None
    verdict: Verdict = Verdict("", "")
    advice: Advice | None = None
    """The trials, or the larger cap, that would give it a verdict."""


def coverage(stops: Stops) -> str:
    """Whether the learner keeps its promise of δ."""
    if not stops.stopped:
        return ALL_CAPPED
    if stops.surprise < _FALSE_FLAG:
        return MISSES
    _, low, high = stops.missed
    return MAY_MISS if low > stops.delta else WITHIN if high <= stops.delta else CONSISTENT


def family_of(curve: CurveSpec) -> CurveSpec:
    """What the curves of one learner in one setting share, whatever their tolerance and δ."""
    return replace(curve, stop=None)


def limit(info: CurveInfo, axis: str) -> float | None:
    """The fewest labels a bit as δ goes to 0, for a learner that is told the noise.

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


def least_labels(stops: Stops) -> float | None:
    """The two leading terms of the fewest labels possible. It is an asymptote, and no bound: with a
    coarse tolerance or a large δ, an honest learner can need fewer."""
    width, confidence = (limit(stops.info, axis) for axis in ("tolerance", "delta"))
    if width is None or confidence is None:
        return None
    bits = (1 - stops.delta) * -math.log2(stops.tolerance)
    return bits * width - math.log2(stops.delta) * confidence


def shown_about_delta(stops: Stops) -> str:
    """What these trials can show about the share of misses, in a sentence."""
    if not stops.stopped:
        return "No trial stopped, so nothing is known about misses."
    (_, low, high), seen = stops.missed, f"{stops.misses:,} of {stops.stopped:,} searches missed"
    if low > stops.delta:
        return f"{seen}, which shows a share above {low:.2g}, and so above δ."
    if high <= stops.delta:
        return f"{seen}, which shows a share below {high:.2g}, and so within δ."
    needed = rounded_up(max(4 / stops.delta, 2 * stops.stopped))
    return (
        f"{seen}, which shows only a share below {high:.2g}. To show δ = {stops.delta:g} takes at"
        f" least {needed:,.7g} trials."
    )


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
                fitted, labels, allowed = _fit(family, axis, other)
                fewest = limit(family[0].info, axis)
                # A search may give up at once on a share δ of its targets.
                fewest = fewest and fewest * (1 - allowed * (axis == "tolerance"))
                slope = Slope(family, axis, fitted, labels, fewest)
                words, reason, advice = next(found for rule in _RULES if (found := rule(slope)))
                yield slope._replace(verdict=Verdict(words, reason), advice=advice)


def _fit(
    family: Sequence[Stops], axis: str, other: str
) -> tuple[list[Stops], Estimate | None, float]:
    """Least squares over the smaller half of the values, with an intercept for each `other`.

    It also gives the average δ, with each cell weighted as in the slope.
    """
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
        return [], None, min(stops.delta for stops in family)
    weights = np.array(offsets) / np.square(offsets).sum()
    labels = combined(weights.tolist(), [stops.mean for stops in fitted if stops.mean])
    return fitted, labels, float((weights * offsets).dot([stops.delta for stops in fitted]))


_GIVES_UP = " To reach the limit at so large a δ, a learner must give up on a share δ at once."


def _cheats(slope: Slope) -> Decision | None:
    if any(coverage(stops) == MISSES for stops in slope.family):
        return Decision(MISSES, "Its labels buy less than the confidence that was asked for.")
    if any(map(is_suspect, slope.family)):
        return Decision(SUSPECT, "Fano's inequality rules this out. Does it read the origin?")
    return None


def _has_no_limit(slope: Slope) -> Decision | None:
    reason = "The limits are for informative noise that does not depend on where a label is asked."
    return Decision(NO_LIMIT, reason) if slope.limit is None else None


def _lacks_cells(slope: Slope) -> Decision | None:
    if slope.labels is None and any(stops.capped for stops in slope.family):
        larger = Advice(n=(10 * max(stops.cap for stops in slope.family),))
        return Decision(
            UNDECIDED, "Trials were capped, so their mean is unknown. Raise grid.n.", larger
        )
    if slope.labels is None:
        return Decision(UNDECIDED, f"No two cells differ in stop.{slope.axis} alone.")
    if min(stops.trials for stops in slope.fitted) < FEWEST_TRIALS:
        return Decision(UNDECIDED, f"Run at least {FEWEST_TRIALS} trials.", Advice(USUAL_TRIALS))
    return None


def _against_the_limit(slope: Slope) -> Decision | None:
    if slope.labels is None or slope.limit is None:
        return None
    # Where labels are never wrong, δ is free. That limit of 0 gives no scale, so 1/C does.
    scale = slope.limit or limit(slope.family[0].info, "tolerance") or 1.0
    low, high = slope.labels.interval
    excess, half = (slope.labels.value - slope.limit) / scale, (high - low) / 2 / scale
    if abs(excess) <= _NEAR and half <= _NEAR:
        return Decision(AT_LIMIT, f"It is within {_NEAR:.0%} of the limit.")
    small = max(getattr(stops, slope.axis) for stops in slope.fitted) <= _SMALL
    gives_up = _GIVES_UP * (slope.axis == "tolerance" and min(s.delta for s in slope.fitted) > 0.02)
    if excess - half > _FAR and small:
        return Decision(ABOVE, f"Its whole interval is over {_FAR:.0%} above the limit.{gives_up}")
    if half > _NEAR and abs(excess) - half <= _FAR:
        times = math.ceil((half / _NEAR) ** 2)
        trials = rounded_up(2 * times * min(stops.trials for stops in slope.fitted))
        return Decision(UNDECIDED, f"Run about {times} times the trials.", Advice(trials))
    if small and excess > 0:
        reason = f"At {excess:.0%} above the limit, it is between the verdicts.{gives_up}"
        return Decision(UNDECIDED, reason)
    if small and slope.family[0].info.curve.target is not None:
        return Decision(NO_LIMIT, "This fixed target is easier than those that the limit is for.")
    advice = "smaller values" if small else f"two values of at most {_SMALL:g}"
    return Decision(UNDECIDED, f"The limit is for small values. Add {advice} to stop.{slope.axis}.")


_RULES: list[Callable[[Slope], Decision | None]] = [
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
