"""The best possible rate for a series, and the rate that its learner is known to reach.

Both follow from the facts in the footers, so a user's learner gets them as ours do. SF is
Shayovitz and Feder, and CN is Castro and Nowak.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from analysis.options import EXPONENTIAL, POWER
from analysis.stats.series import MEAN, Series
from analysis.store.curve_info import WORST
from analysis.theory import bounds, information

PASSIVE_RATE = "passive rate"
_FIRST_LABELS = 10
ONE_PAIR = (
    "Attaining it on two_point shows that the bound is tight on that pair, not that a learner is"
    " minimax optimal."
)

Form = Callable[[np.ndarray], np.ndarray]
"""log₂ of a value at each n, up to a constant."""


@dataclass(frozen=True)
class Rate:
    name: str
    exponent: float
    forms: tuple[Form, Form]
    """The slowest and the fastest way in which the theory has a curve reach this rate."""
    basis: str
    """What the bound assumes."""
    binding: bool = True
    """Whether a faster curve contradicts it. A fixed target can be easier than the bound's."""

    @property
    def symbol(self) -> str:
        """C, C/2, R₀, minimax or passive."""
        return self.name.removesuffix(" rate").split()[-1]


class NoBound(NamedTuple):
    why: str


class Guarantee(NamedTuple):
    name: str
    exponent: float


def best_rate(series: Series) -> Rate | NoBound:
    info = series.info
    curve, facts = info.curve, info.facts
    if not info.informative:
        return NoBound("The channel carries no information, so nothing is fitted.")
    if series.statistic.kind == "tail":
        return NoBound("No bound on this tail probability holds for this learner at these n.")
    if curve.channel == "two_point" and facts.own_targets:
        if curve.target != WORST:
            return NoBound("One target of the pair can be easy. The worse of the two is bound.")
        basis = f"The bound is for the worse of two targets, and binds every learner. {ONE_PAIR}"
        return _margin_rate(series, active=True, basis=basis, binding=True)
    if facts.kappa > 1 and facts.knows == "shape":
        return NoBound(
            "This learner knows the noise's shape and can read the target from distant labels,"
            " which the minimax bounds, being for a class of shapes, do not limit."
        )
    uniform = curve.target is None
    if info.law == EXPONENTIAL:
        basis = "The bound is for a uniform target"
        basis += "." if uniform else ", and a fixed one can be easier or harder."
        return _information_rate(series, basis, uniform)
    basis = "The bound is for the worst case of a class; this curve is one noise and "
    basis += "a uniform target." if uniform else "a fixed target, which can be easier."
    return _margin_rate(series, active=facts.active, basis=basis, binding=uniform)


def _information_rate(series: Series, basis: str, binding: bool) -> Rate | NoBound:
    facts, d = series.info.facts, series.info.curve.d
    if facts.capacity is None or facts.capacity < 1e-12:
        return NoBound("This channel's noise varies with the margin, so its capacity is unknown.")
    if not facts.flat:
        basis += " The noise varies with the margin, so this is an asymptote: the capacity beside"
        basis += " the boundary."
    if series.statistic == MEAN:
        if not facts.flat:
            return NoBound(
                "The cutoff rate needs noise that ignores the margin: judge the typical value."
            )
        if d > 1:
            return NoBound("The cutoff rate bounds a mean only at d = 1: judge the typical value.")
        rate = information.cutoff_rate(facts)
        forms = (lambda n: -rate * n), (lambda n: bounds.cutoff(n, rate))
        return Rate("cutoff rate R₀", rate, forms, basis, binding)

    # The d − 1 angles share the labels, and the one that is learned worst sets the error.
    stages = max(d - 1, 1)
    rate = facts.capacity / stages
    dispersion = information.halving_information(facts)[1] / stages
    worst = information.worst_stage(series.statistic, stages)
    forms = (lambda n: -rate * n + worst * np.sqrt(dispersion * n)), (lambda n: -rate * n)
    name = "capacity C" if stages == 1 else f"capacity C/{stages}"
    return Rate(name, rate, forms, basis, binding)


def _margin_rate(series: Series, *, active: bool, basis: str, binding: bool) -> Rate | NoBound:
    rate = margin_exponent(series, active=active)
    if rate is None:
        return NoBound("Neither paper bounds the regret when the noise grows near the boundary.")
    if series.info.facts.kappa > 1 and (series.metric, series.statistic) != (
        "excess_risk",
        MEAN,
    ):
        basis += " It is proved for the mean excess risk, and carried over as risk ∝ error^κ."
    forms = (
        lambda n: rate * np.log2(np.maximum(np.log(n), 1.0) / n),
        lambda n: -rate * np.log2(n),
    )
    return Rate("minimax rate" if active else PASSIVE_RATE, rate, forms, basis, binding)


def margin_exponent(series: Series, *, active: bool) -> float | None:
    """CN Theorem 1, or their (4) for passive sampling, as a power of n."""
    kappa = series.info.facts.kappa
    if series.statistic.kind == "tail" or (series.metric == "regret" and kappa > 1):
        return None
    return (1 if series.metric == "error" else kappa) / (2 * kappa - (2 if active else 1))


def too_early(series: Series, n: int) -> bool:
    """Whether a power law is yet to begin: its natural count of labels is μ²n/d, and not n."""
    info = series.info
    return info.law == POWER and info.facts.mu**2 * n < _FIRST_LABELS * info.curve.d


def cramer_rao(series: Series) -> bounds.Bound | None:
    """At κ = 2, n times the mean excess risk tends to 1/(4μ) at best. It is no bound at any n."""
    curve, facts = series.info.curve, series.info.facts
    setting = curve.channel, curve.d, facts.kappa, series.metric, series.statistic
    if setting != ("tsybakov", 1, 2, "excess_risk", MEAN) or facts.knows == "shape":
        return None
    return bounds.Bound("Cramér–Rao", -np.log2(4 * facts.mu * series.n)) if facts.active else None


def guarantee(series: Series) -> Guarantee | None:
    """The rate that a theorem gives this learner, if it is tuned as the theorem says."""
    info, metric = series.info, series.metric
    facts, name = info.facts, info.facts.guarantee
    theorem_tuning = info.curve.algorithm_parameters.get("tuning") == "theorem"
    changed = set(facts.overrides) - ({"tuning"} if name == "castro_nowak" else set())
    if facts.misspecified or changed or not info.informative or series.statistic.kind == "tail":
        return None
    mean = series.statistic == MEAN and metric != "regret"
    if name == "passive":
        passive = margin_exponent(series, active=False)
        return Guarantee("empirical risk minimisation", passive) if mean and passive else None
    if facts.kappa > 1:
        source = {
            "three_grids": "CN (6), up to a logarithm",
            "epoch_erm": "Ramdas and Singh, up to logarithms",
            "castro_nowak": "CN Theorem 2, up to a logarithm" if theorem_tuning else None,
        }.get(name or "")
        active = margin_exponent(series, active=True)
        return Guarantee(source, active) if source and active and mean else None
    if facts.capacity is None or not facts.flat:
        return None
    if mean and name == "cutoff":
        return Guarantee("R₀, measured but not proved", information.cutoff_rate(facts))
    if mean and name == "bz" and facts.p0 == facts.p1:
        return Guarantee("BZ's risk bound", information.cutoff_rate(facts) / 2)
    if series.statistic == MEAN or info.curve.target is not None:
        return None
    if name == "spm":
        halving = information.halving_information(facts)[0]
        return Guarantee("SF Theorem 5.1", halving / (info.curve.d - 1))
    # On a very noisy Z channel the regret falls more slowly than the error does.
    symmetric = facts.p0 == facts.p1
    if (name == "capacity" and metric != "regret") or (
        name in ("capacity", "max_uncertainty") and symmetric
    ):
        return Guarantee("SF Theorem 4.2", facts.capacity)
    return None
