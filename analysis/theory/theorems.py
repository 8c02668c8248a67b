"""Two tables: the best possible rate of a series, and the rate that its learner is known to reach.

The first row whose conditions hold applies. SF is Shayovitz and Feder, and CN is Castro and Nowak.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analysis.options import POWER
from analysis.stats.series import Series
from analysis.theory import bounds, information
from analysis.theory.conditions import conditions, first_row

MINIMAX, PASSIVE_RATE, EXPECTED = "minimax rate", "passive rate", "expected rate"
_FIRST_LABELS = 10
ONE_PAIR = (
    "Attaining it on two_point shows that the bound is tight on that pair, not that a learner is"
    " minimax optimal."
)

Form = Callable[[np.ndarray], np.ndarray]
"""log₂ of a value at each n, up to a constant."""


class Rate(NamedTuple):
    name: str
    exponent: float
    forms: tuple[Form, Form]
    """The slowest and the fastest way in which the theory has a curve reach this rate."""
    basis: str = ""
    """What the bound assumes."""
    binding: bool = False
    """Whether it binds this very case, and not only the worst of a class or another target."""

    @property
    def symbol(self) -> str:
        """C, C/2, R₀, minimax or passive."""
        return self.name.removesuffix(" rate").split()[-1]


class NoBound(NamedTuple):
    why: str


class Guarantee(NamedTuple):
    name: str
    exponent: float


def _cutoff(series: Series) -> Rate:
    rate = information.cutoff_rate(series.info.facts)
    return Rate("cutoff rate R₀", rate, (lambda n: -rate * n, lambda n: bounds.cutoff(n, rate)))


def _capacity(series: Series) -> Rate:
    """The angles share the labels, and the one that is learned worst sets the error."""
    facts, angles = series.info.facts, series.info.angles
    rate = (facts.capacity or 0.0) / angles
    dispersion = information.halving_information(facts)[1] / angles
    worst = information.worst_stage(series.statistic, angles)
    forms = (lambda n: -rate * n + worst * np.sqrt(dispersion * n)), (lambda n: -rate * n)
    return Rate("capacity C" if angles == 1 else f"capacity C/{angles}", rate, forms)


def _power(name: str, rate: float) -> Rate:
    forms = (lambda n: rate * np.log2(np.maximum(np.log(n), 1) / n)), (lambda n: -rate * np.log2(n))
    return Rate(name, rate, forms)


def _minimax(series: Series) -> Rate:
    return _power(MINIMAX, _margin_exponent(series, active=True))


def _passive(series: Series) -> Rate:
    return _power(PASSIVE_RATE, _margin_exponent(series, active=False))


def _stated(series: Series) -> Rate:
    law, rate, source = (series.stated_rate[key] for key in ("law", "exponent", "source"))
    return _given("task's rate", law, rate)._replace(basis=source)


def expected(law: str, exponent: float) -> Rate:
    """The user's own exponent, in place of any theorem's."""
    return _given(EXPECTED, law, exponent)._replace(basis="The exponent is the one you expected.")


def _given(name: str, law: str, rate: float) -> Rate:
    return _power(name, rate) if law == POWER else Rate(name, rate, (lambda n: -rate * n,) * 2)


_TYPICAL = "judge the typical value."
_SHAPE = (
    "This learner knows the noise's shape and can read the target from distant labels, which the"
    " minimax bounds, being for a class of shapes, do not limit."
)

THEOREMS: list[tuple[str, Callable[[Series], Rate] | None, str]] = [
    # The conditions; the best rate; its source, or why there is none.
    ("not informative", None, "The channel carries no information, so nothing is fitted."),
    ("stated", _stated, "the task"),
    ("table", None, "A test error on real data levels off above 0, so no rate is fitted."),
    ("pool", None, "Neither paper bounds picks from a pool. A fit stops short of its floor."),
    ("not linear", None, "The task states no best rate for this statistic."),
    ("not covered", None, "No bound is known here for noise that depends on more than the margin."),
    ("not built-in metric", None, "No bound is known for this metric."),
    ("tail", None, "No bound on this tail probability holds for this learner at these n."),
    ("two_point, not worst", None, "One target of the pair can be easy. The worse one is bound."),
    ("κ > 1, knows shape, not two_point", None, _SHAPE),
    ("κ > 1, regret", None, "Neither paper bounds the regret when noise grows near the boundary."),
    ("two_point", _minimax, "CN Appendix A"),
    ("κ > 1, active", _minimax, "CN Theorem 1"),
    ("covered, not active", _passive, "CN (4)"),
    ("not capacity", None, "This channel's noise varies, so its capacity is unknown."),
    ("mean, not flips", None, f"The cutoff rate needs noise that ignores the margin: {_TYPICAL}"),
    ("mean, not d = 1", None, f"The cutoff rate bounds a mean only at d = 1: {_TYPICAL}"),
    ("bounded, mean", _cutoff, "docs/theory.md"),
    ("bounded, not mean", _capacity, "SF Theorems 4.2 and 5.1"),
]

_CLASS = "The bound is for the worst case of a class; this curve is one noise and a"
_ASSUMPTIONS = [
    ("stated", "The rate is the task's own, for its worst case as n grows ({})."),
    (
        "two_point",
        f"The bound is for the worse of two targets, and binds every learner. {ONE_PAIR}",
    ),
    ("bounded, active, uniform", "The bound is for a uniform target."),
    ("bounded, active", "The bound is for a uniform target; a fixed one can be easier or harder."),
    ("uniform", f"{_CLASS} uniform target."),
    ("not uniform", f"{_CLASS} fixed target, which can be easier."),
]
_BINDING = [("two_point",), ("bounded, active, uniform, not stated",)]
_CARRIED_OVER = "It is proved for the mean excess risk, and carried over as risk ∝ error^κ."
_CAVEATS = [
    ("bounded, active, not flips", "It is an asymptote: the capacity beside the boundary."),
    ("κ > 1, not mean", _CARRIED_OVER),
    ("κ > 1, not risk", _CARRIED_OVER),
]


def best_rate(series: Series) -> Rate | NoBound:
    known = conditions(series)
    _, build, words = first_row(THEOREMS, known) or ("", None, "No theorem covers this case.")
    if build is None:
        return NoBound(words)
    rate, notes = build(series), (first_row(table, known) for table in (_ASSUMPTIONS, _CAVEATS))
    basis = " ".join(note for _, note in filter(None, notes)).format(rate.basis)
    binding = bool(first_row(_BINDING, known))
    return rate._replace(basis=basis, binding=binding)


def _margin_exponent(series: Series, *, active: bool) -> float:
    kappa = series.info.facts.kappa
    return (1 if series.metric == "error" else kappa) / (2 * kappa - (2 if active else 1))


def margin_exponent(series: Series, *, active: bool) -> float | None:
    """CN Theorem 1, or their (4) for passive sampling, as a power of n."""
    gaps = [("not covered",), ("not built-in metric",), ("tail",), ("κ > 1, regret",)]
    return None if first_row(gaps, conditions(series)) else _margin_exponent(series, active=active)


def first_labels(series: Series) -> float:
    """The n from which a power law can be expected to show; 0 where that is unknown.

    Its natural count of labels is μ²n/d. Below κ = 1.5 the labels get noisier so slowly that
    bisection is held up for longer, and no label is cleaner than one with μ = ½.
    """
    facts = series.info.facts
    if not conditions(series)["covered"]:
        return 0.0
    # On a Z channel μ is the worse side's, and can be 0.
    mu = (1 - (facts.p0 or 0.0) - (facts.p1 or 0.0)) / 2 if facts.flips else min(facts.mu, 0.5)
    pace = mu**2 * (min(2 * facts.kappa - 2, 1.0) if facts.kappa > 1 else 1.0)
    return _FIRST_LABELS * series.info.curve.d / max(pace, 1e-18)


def cramer_rao(series: Series) -> bounds.Bound | None:
    """At κ = 2, n times the mean excess risk tends to 1/(4μ) at best. It is no bound at any n."""
    row = ("one slope, κ = 2, d = 1, active, not knows shape, mean, risk", "Cramér–Rao")
    if first_row([row], conditions(series)):
        return bounds.Bound(row[1], -np.log2(4 * series.info.facts.mu * series.n))
    return None


def _halving(series: Series) -> Rate:
    rate = information.halving_information(series.info.facts)[0] / series.info.angles
    return _capacity(series)._replace(exponent=rate)


def _half_cutoff(series: Series) -> Rate:
    return _cutoff(series)._replace(exponent=_cutoff(series).exponent / 2)


_MEAN, _RUN = "mean, not regret", "bounded, flips, uniform, not mean"
GUARANTEES: dict[str | None, list[tuple[str, Callable[[Series], Rate], str]]] = {
    # A learner's `guarantee`: the conditions, the rate and its source.
    "passive": [(_MEAN, _passive, "empirical risk minimisation")],
    "three_grids": [(f"κ > 1, {_MEAN}", _minimax, "CN (6), up to a logarithm")],
    # Its log₂ n epochs end at the radius 1/n, which is too wide for the rate below κ = 1.5.
    "epoch_erm": [(f"κ ≥ 1.5, {_MEAN}", _minimax, "after Ramdas and Singh, up to logarithms")],
    "castro_nowak": [
        (f"κ > 1, theorem tuning, {_MEAN}", _minimax, "CN Theorem 2, up to a logarithm")
    ],
    "cutoff": [(f"bounded, flips, {_MEAN}", _cutoff, "R₀, measured but not proved")],
    "bz": [(f"bounded, flips, symmetric, {_MEAN}", _half_cutoff, "BZ's risk bound")],
    "spm": [(_RUN, _halving, "SF Theorem 5.1")],
    "max_uncertainty": [(f"{_RUN}, symmetric", _capacity, "SF Theorem 4.2")],
    # On a very noisy Z channel the regret falls more slowly than the error does.
    "capacity": [
        (f"{_RUN}, {c}", _capacity, "SF Theorem 4.2") for c in ("symmetric", "not regret")
    ],
}


def guarantee(series: Series) -> Guarantee | None:
    """The rate that a theorem gives this learner, if it is tuned as the theorem says."""
    known = conditions(series)
    row = first_row(GUARANTEES.get(series.info.facts.guarantee, ()), known)
    if row and known["as proved"] and known["built-in metric"] and not known["tail"]:
        return Guarantee(row[2], row[1](series).exponent)
    return None
