"""Two tables: the best possible rate of a series, and the rate that its learner is known to reach.

The first row whose condition holds applies. SF is Shayovitz and Feder, and CN is Castro and Nowak.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from analysis.options import POWER
from analysis.stats.series import Series, Stack, log2
from analysis.theory import bounds, information
from analysis.theory.conditions import Case, Condition, Note, case_of, first_note, first_row

MINIMAX, PASSIVE_RATE, EXPECTED = "minimax rate", "passive rate", "expected rate"
_FIRST_LABELS = 10
ONE_PAIR = (
    "Attaining it on two_point shows that the bound is tight on that pair, not that a learner is"
    " minimax optimal."
)

Form = Callable[[np.ndarray], np.ndarray]
"""log₂ of a value at each n, with a row for each series."""


class Limit(NamedTuple):
    """The best rate of each series of a stack."""

    name: str
    exponent: np.ndarray
    """As a column."""
    forms: tuple[Form, Form]
    """The slowest and the fastest way in which the theory has a curve reach this rate, each up to
    a constant."""
    level: Form | None = None
    """About where the curve of a learner that attains the rate lies, if that is known."""
    basis: str = ""
    """What the bound assumes."""
    binding: bool = False
    """Whether it binds this very case, and not only the worst of a class or another target."""


class BestRate(NamedTuple):
    """The best rate of one series."""

    name: str
    exponent: float

    @property
    def symbol(self) -> str:
        """C, C/2, R₀, minimax or passive."""
        return self.name.removesuffix(" rate").split()[-1]

    @property
    def minimax(self) -> bool:
        """Whether it is for the worst noise of a class, so that one noise proves little."""
        return self.name in (MINIMAX, PASSIVE_RATE)


class NoBound(NamedTuple):
    why: str


class Guarantee(NamedTuple):
    name: str
    exponent: Any
    """A number, or one for each series of a stack."""


_HEAD_START = 3
"""The bits by which pba's typical error, and tempered_pba's mean, lie below the slow form."""
_RESOLVED = 0.7
"""pba and castro_nowak, which keep up at κ = 2 and 3, end with about the risk of this share of
(μ²n)^(−1/(2κ−2)), the distance that n labels can just resolve."""


def _cutoff(stack: Stack) -> Limit:
    rate = information.cutoff_rate(stack)
    forms = (lambda n: -rate * n), (lambda n: bounds.cutoff(n, rate))
    return Limit("cutoff rate R₀", rate, forms, _error_level(stack, forms[0]))


def _capacity(stack: Stack) -> Limit:
    """The angles share the labels, and the one that is learned worst sets the error."""
    angles = stack.first.info.angles
    rate = information.capacity(stack) / angles
    dispersion = information.halving_information(stack)[1] / angles
    worst = information.worst_stage(stack.first.statistic, angles)
    forms = (lambda n: -rate * n + worst * np.sqrt(dispersion * n)), (lambda n: -rate * n)
    name = "capacity C" if angles == 1 else f"capacity C/{angles}"
    return Limit(name, rate, forms, _error_level(stack, forms[0]))


def _error_level(stack: Stack, form: Form) -> Form | None:
    """The level of an exponential law: under bounded noise a risk is at least 2μ of its error."""
    if stack.first.metric == "regret":
        return None
    risk = 0.0 if stack.first.metric == "error" else log2(2 * stack.mu * (1 - stack.erasure))
    return lambda n: form(n) - _HEAD_START + risk


def _power(name: str, rate: np.ndarray, level: Form | None = None) -> Limit:
    forms = (lambda n: rate * np.log2(np.maximum(np.log(n), 1) / n)), (lambda n: -rate * np.log2(n))
    return Limit(name, rate, forms, level)


def _margin_power(name: str, stack: Stack, *, active: bool) -> Limit:
    kappa, mu, metric = stack.kappa, stack.mu, stack.first.metric
    pace = mu**2 / stack.each(lambda series: series.info.curve.d)

    def level(n: np.ndarray) -> np.ndarray:
        error = np.log2(_RESOLVED) - log2(pace * n) * _margin_exponent(kappa, "error", active)
        return error if metric == "error" else log2(2 * mu / kappa) + kappa * error

    known = metric != "regret" and (kappa > 1).all()
    return _power(name, _margin_exponent(kappa, metric, active), level if known else None)


def _minimax(stack: Stack) -> Limit:
    return _margin_power(MINIMAX, stack, active=True)


def _passive(stack: Stack) -> Limit:
    return _margin_power(PASSIVE_RATE, stack, active=False)


def _stated(stack: Stack) -> Limit:
    return _given("task's rate", stack.first.law, stack.each(lambda s: s.stated_rate["exponent"]))


def expected(stack: Stack, law: str, exponent: float) -> Limit:
    """The user's own exponent, in place of any theorem's."""
    limit = _given(EXPECTED, law, np.full((len(stack.series), 1), exponent))
    return limit._replace(basis="The exponent is the one you expected.")


def _given(name: str, law: str, rate: np.ndarray) -> Limit:
    return _power(name, rate) if law == POWER else Limit(name, rate, (lambda n: -rate * n,) * 2)


class _Theorem(NamedTuple):
    when: Condition
    limit: Callable[[Stack], Limit] | None
    words: str
    """Its source, or why there is none."""


def _none(when: Condition, why: str) -> _Theorem:
    return _Theorem(when, None, why)


THEOREMS = [
    _none(
        lambda c: not c.noise.informative,
        "The channel carries no information, so nothing is fitted.",
    ),
    _Theorem(lambda c: c.stated is not None, _stated, "the task"),
    _none(
        lambda c: c.problem.real_data,
        "A test error on real data levels off above 0, so no rate is fitted.",
    ),
    _none(
        lambda c: c.problem.pool,
        "Neither paper bounds picks from a pool. A fit stops short of its floor.",
    ),
    _none(lambda c: not c.problem.linear, "The task states no best rate for this statistic."),
    _none(
        lambda c: not c.problem.covered,
        "No bound is known here for noise that depends on more than the margin.",
    ),
    _none(lambda c: not c.built_in, "No bound is known for this metric."),
    _none(lambda c: c.tail, "No bound on this tail probability holds for this learner at these n."),
    _none(
        lambda c: c.problem.worst_case and not c.searched,
        "The search chose each n's noise to be the worst for another statistic: the mean excess"
        " risk, or at κ = 1 the typical error.",
    ),
    _none(
        lambda c: c.noise.pair and not c.problem.worst_target,
        "One target of the pair can be easy. The worse one is bound.",
    ),
    _none(
        lambda c: c.noise.growing and c.learner.knows_shape and not c.noise.pair,
        "This learner knows the noise's shape and can read the target from distant labels, which"
        " the minimax bounds, being for a class of shapes, do not limit.",
    ),
    _none(
        lambda c: c.noise.growing and c.regret,
        "Neither paper bounds the regret when noise grows near the boundary.",
    ),
    _Theorem(lambda c: c.noise.pair, _minimax, "CN Appendix A"),
    _Theorem(lambda c: c.noise.growing and c.learner.active, _minimax, "CN Theorem 1"),
    _Theorem(lambda c: not c.learner.active, _passive, "CN (4)"),
    _none(
        lambda c: not c.noise.capacity, "This channel's noise varies, so its capacity is unknown."
    ),
    _none(
        lambda c: c.mean and not c.noise.flips,
        "The cutoff rate needs noise that ignores the margin: judge the typical value.",
    ),
    _none(
        lambda c: c.mean and not c.problem.one_dimension,
        "The cutoff rate bounds a mean only at d = 1: judge the typical value.",
    ),
    _Theorem(lambda c: c.noise.bounded and c.mean, _cutoff, "docs/theory.md"),
    _Theorem(lambda c: c.noise.bounded, _capacity, "the converse in `bounds.converse`"),
]

_CLASS = "The bound is for the worst case of a class; this curve is one noise and a"
_ASSUMPTIONS = [
    Note(
        lambda c: c.stated is not None,
        "The rate is the task's own, for its worst case as n grows ({}).",
    ),
    Note(
        lambda c: c.problem.worst_case,
        "This curve is the worst case that a search found in the bound's class. A search can only"
        " find failures: it proves nothing about a learner that it fails to break.",
    ),
    Note(
        lambda c: c.noise.pair,
        f"The bound is for the worse of two targets, and binds every learner. {ONE_PAIR}",
    ),
    Note(lambda c: _bisects(c) and c.problem.uniform, "The bound is for a uniform target."),
    Note(
        lambda c: _bisects(c),
        "The bound is for a uniform target; a fixed one can be easier or harder.",
    ),
    Note(lambda c: c.problem.uniform, f"{_CLASS} uniform target."),
    Note(lambda c: True, f"{_CLASS} fixed target, which can be easier."),
]
_CAVEATS = [
    Note(
        lambda c: _bisects(c) and c.problem.worst_case,
        "The capacity is that of the class's noisiest member.",
    ),
    Note(
        lambda c: _bisects(c) and not c.noise.flips,
        "It is an asymptote: the capacity beside the boundary.",
    ),
    Note(
        lambda c: c.noise.growing and not (c.mean and c.risk),
        "It is proved for the mean excess risk, and carried over as risk ∝ error^κ.",
    ),
]


def _bisects(case: Case) -> bool:
    return case.noise.bounded and case.learner.active


def best_rate(stack: Stack, case: Case) -> Limit | NoBound:
    row = first_row(THEOREMS, case)
    if not (row and row.limit):
        return NoBound(row.words if row else "No theorem covers this case.")
    notes = first_note(_ASSUMPTIONS, case).format(case.stated), first_note(_CAVEATS, case)
    binding = case.noise.pair or (_bisects(case) and case.problem.uniform and case.stated is None)
    return row.limit(stack)._replace(basis=" ".join(filter(None, notes)), binding=binding)


def _margin_exponent(kappa: Any, metric: str, active: bool) -> Any:
    return (1 if metric == "error" else kappa) / (2 * kappa - (2 if active else 1))


def margin_exponents(stack: Stack, case: Case, *, active: bool) -> np.ndarray:
    """CN Theorem 1, or their (4) for passive sampling, as a power of n; NaN where neither holds."""
    holds = case.problem.covered and case.built_in and not case.tail
    if not holds or (case.noise.growing and case.regret):
        return np.full(len(stack.series), np.nan)
    return _margin_exponent(stack.kappa[:, 0], case.metric, active)


def margin_exponent(series: Series, *, active: bool) -> float | None:
    exponent = margin_exponents(Stack.of([series]), case_of(series), active=active).item()
    return None if np.isnan(exponent) else exponent


def first_labels(stack: Stack, case: Case) -> np.ndarray:
    """The n from which a power law can be expected to show; 0 where that is unknown.

    Its natural count of labels is μ²n/d, where μ is at most the strongest signal that any label
    has. Below κ = 1.5 the labels get noisier so slowly that bisection is held up for longer.
    """
    if not case.problem.covered:
        return np.zeros(len(stack.series))
    if case.noise.flips:  # on a Z channel μ is the worse side's, and can be 0
        signal = (1 - stack.p0 - stack.p1) / 2
    else:
        signal = np.fmin(np.minimum(stack.mu, 0.5), stack.strongest)
    pace = signal**2 * (np.minimum(2 * stack.kappa - 2, 1.0) if case.noise.growing else 1.0)
    d = stack.each(lambda series: series.info.curve.d)
    return (_FIRST_LABELS * d / np.maximum(pace, 1e-18))[:, 0]


def cramer_rao(series: Series) -> bounds.Bound | None:
    """At κ = 2, n times the mean excess risk tends to 1/(4μ) at best. It is no bound at any n."""
    case = case_of(series)
    line = case.noise.one_slope and case.noise.kappa_two and case.problem.one_dimension
    if line and case.learner.active and not case.learner.knows_shape and case.mean and case.risk:
        return bounds.Bound("Cramér–Rao", -np.log2(4 * series.info.facts.mu * series.n))
    return None


def _halving(stack: Stack) -> Limit:
    bits = information.halving_information(stack)[0]
    return _capacity(stack)._replace(exponent=bits / stack.first.info.angles)


def _half_cutoff(stack: Stack) -> Limit:
    return _cutoff(stack)._replace(exponent=information.cutoff_rate(stack) / 2)


def _mean_under_flips(case: Case) -> bool:
    return case.noise.bounded and case.noise.flips and case.mean_loss


def _typical_run(case: Case) -> bool:
    return case.noise.bounded and case.noise.flips and case.problem.uniform and not case.mean


def _as_in_sf(case: Case) -> bool:
    """SF's theorems cover the BSC and the BEC, and no other channel."""
    return _typical_run(case) and case.noise.bsc_or_bec


_MEASURED = "measured but not proved"
GUARANTEES: dict[str | None, list[_Theorem]] = {
    # By the `guarantee` that a learner declares.
    "passive": [_Theorem(lambda c: c.mean_loss, _passive, "empirical risk minimisation")],
    "three_grids": [
        _Theorem(lambda c: c.noise.growing and c.mean_loss, _minimax, "CN (6), up to a logarithm")
    ],
    # Its log₂ n epochs end at the radius 1/n, which is too wide for the rate below κ = 1.5.
    "epoch_erm": [
        _Theorem(
            lambda c: c.noise.from_three_halves and c.mean_loss,
            _minimax,
            "after Ramdas and Singh, up to logarithms",
        )
    ],
    "castro_nowak": [
        _Theorem(
            lambda c: c.noise.growing and c.learner.theorem_tuning and c.mean_loss,
            _minimax,
            "CN Theorem 2, up to a logarithm",
        )
    ],
    "cutoff": [_Theorem(_mean_under_flips, _cutoff, f"R₀, {_MEASURED}")],
    "bz": [
        _Theorem(
            lambda c: _mean_under_flips(c) and c.noise.symmetric, _half_cutoff, "BZ's risk bound"
        )
    ],
    "spm": [
        _Theorem(_as_in_sf, _halving, "SF Theorem 5.1"),
        _Theorem(_typical_run, _halving, f"the information of halving, {_MEASURED}"),
    ],
    "max_uncertainty": [
        _Theorem(_as_in_sf, _capacity, "SF Theorem 4.2"),
        _Theorem(lambda c: _typical_run(c) and c.noise.symmetric, _capacity, f"C, {_MEASURED}"),
    ],
    "capacity": [
        _Theorem(_as_in_sf, _capacity, "SF Theorem 4.2"),
        # On a very noisy Z channel the regret falls more slowly than the error does.
        _Theorem(
            lambda c: _typical_run(c) and (c.noise.symmetric or not c.regret),
            _capacity,
            f"C, {_MEASURED}",
        ),
    ],
}


def guarantee(stack: Stack, case: Case) -> Guarantee | None:
    """The rate that this learner is known to reach, if it is tuned as its theorem says."""
    row = first_row(GUARANTEES.get(case.learner.guarantee, ()), case)
    if row and row.limit and case.learner.as_proved and case.built_in and not case.tail:
        return Guarantee(row.words, row.limit(stack).exponent[:, 0])
    return None
