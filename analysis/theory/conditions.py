"""The case of a series: all that the theory's tables may ask about it, and the look-up of a row.

A case follows from the facts in the footers, so a user's learner or channel gets its theorems as
ours do. Series of one case differ only in their numbers, and are judged together.
"""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple, Protocol, TypeVar

from analysis.options import POWER
from analysis.stats.series import BEYOND_BIN, MEAN, TYPICAL, Series, Statistic
from analysis.store.curve_info import WORST, CurveInfo
from analysis.store.layouts import METRICS


class Problem(NamedTuple):
    linear: bool
    covered: bool
    """Whether it is linear, and its noise obeys the margin condition: what our theorems need."""
    pool: bool
    real_data: bool
    one_dimension: bool
    angles: int
    uniform: bool
    """Whether each trial draws its own target."""
    worst_target: bool
    worst_case: bool
    """Whether a search chose each cell's noise."""
    whole_class: bool
    """Whether that search was free to choose any member of Castro and Nowak's class."""


class Noise(NamedTuple):
    informative: bool
    bounded: bool
    """κ = 1, on a covered problem. So too for the next three."""
    growing: bool
    """κ > 1: the noise grows towards the boundary."""
    from_three_halves: bool
    kappa_two: bool
    capacity: bool
    """Whether its capacity is known, and above 0."""
    flips: bool
    symmetric: bool
    bsc_or_bec: bool
    pair: bool
    one_slope: bool
    tight: bool
    smooth: bool


class Learner(NamedTuple):
    active: bool
    knows_shape: bool
    guarantee: str | None
    well_specified: bool
    as_proved: bool
    own_bins: bool
    """Whether it is tuned in nothing that the bounds with constants do not allow for."""
    theorem_tuning: bool
    has_bins: bool
    resamples: bool
    plain: bool


class Case(NamedTuple):
    problem: Problem
    noise: Noise
    learner: Learner
    metric: str
    statistic: Statistic
    law: str
    stated: str | None
    """The source of the task's own rate for this series, if it states one."""
    failed: bool

    @property
    def power(self) -> bool:
        return self.law == POWER

    @property
    def built_in(self) -> bool:
        return self.metric in METRICS

    @property
    def risk(self) -> bool:
        return self.metric == "excess_risk"

    @property
    def regret(self) -> bool:
        return self.metric == "regret"

    @property
    def mean(self) -> bool:
        return self.statistic == MEAN

    @property
    def mean_loss(self) -> bool:
        """The mean error or the mean excess risk, which most theorems are about."""
        return self.mean and self.built_in and not self.regret

    @property
    def tail(self) -> bool:
        return self.statistic.kind == "tail"

    @property
    def beyond_bin(self) -> bool:
        return self.statistic == BEYOND_BIN

    @property
    def searched(self) -> bool:
        """Whether a search chose the noise so as to make this very statistic large."""
        aim = ("error", TYPICAL) if self.noise.bounded else ("excess_risk", MEAN)
        return self.problem.worst_case and (self.metric, self.statistic) == aim


Condition = Callable[[Case], object]


class _Conditional(Protocol):
    @property
    def when(self) -> Condition: ...


Row = TypeVar("Row", bound=_Conditional)


def first_row(table: Iterable[Row], case: Case) -> Row | None:
    """The first row whose condition holds."""
    return next((row for row in table if row.when(case)), None)


class Note(NamedTuple):
    """A row of a table of sentences."""

    when: Condition
    words: str


def first_note(table: Iterable[Note], case: Case) -> str:
    return row.words if (row := first_row(table, case)) else ""


def case_of(series: Series) -> Case:
    stated, failed = series.stated_rate.get("source"), bool(series.failed)
    problem, noise, learner = _of_curve(series.info)
    return Case(
        problem, noise, learner, series.metric, series.statistic, series.law, stated, failed
    )


@lru_cache(maxsize=1)  # a curve's series come one after another
def _of_curve(info: CurveInfo) -> tuple[Problem, Noise, Learner]:
    curve, facts = info.curve, info.facts
    covered = facts.linear and facts.in_class
    problem = Problem(
        linear=facts.linear,
        covered=covered,
        pool=info.on_pool,
        real_data=facts.real_data,
        one_dimension=curve.d == 1,
        angles=info.angles,
        uniform=curve.target is None and not facts.worst_case,
        worst_target=curve.target == WORST,
        worst_case=facts.worst_case,
        whole_class=facts.worst_case and facts.ceiling is None and curve.target is None,
    )
    symmetric = facts.p0 == facts.p1
    noise = Noise(
        informative=info.informative,
        bounded=covered and facts.kappa == 1,
        growing=covered and facts.kappa > 1,
        from_three_halves=covered and facts.kappa >= 1.5,
        kappa_two=covered and facts.kappa == 2,
        capacity=facts.worst_case or (facts.margin_only and (facts.capacity or 0.0) > 1e-12),
        flips=facts.flips,
        symmetric=symmetric,
        bsc_or_bec=symmetric and not (facts.p0 and facts.erasure),
        pair=covered and facts.pair and facts.own_targets,
        one_slope=facts.one_slope,
        tight=facts.tight,
        smooth=covered and facts.kappa > 1 and facts.smooth,
    )
    learner = Learner(
        active=facts.active,
        knows_shape=facts.knows == "shape",
        guarantee=facts.guarantee,
        well_specified=covered and not facts.misspecified,
        as_proved=covered and not (facts.misspecified or facts.retuned) and info.informative,
        own_bins=set(facts.overrides) <= {"bins", "alpha", "tuning"},
        theorem_tuning=curve.learner.parameters.get("tuning") == "theorem",
        has_bins=info.has_bins,
        resamples=facts.resamples,
        plain=info.plain,
    )
    return problem, noise, learner
