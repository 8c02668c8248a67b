"""All that the analysis says of a series: its fit, its bounds and its verdict.

Series of one case are assessed together, on arrays. A `Judgement` is the view of one of them.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis.options import Options
from analysis.stats.fitting import Lines, windows
from analysis.stats.series import (
    FAILED,
    FLOORED,
    LEAST_TRIALS,
    TYPICAL,
    Estimate,
    Series,
    Stack,
    log2,
)
from analysis.store.curve_info import CurveInfo
from analysis.theory import bounds, gaps, honest, theorems
from analysis.theory.advice import Advice, Decision, Verdict, rounded_up
from analysis.theory.bounds import Bound
from analysis.theory.conditions import Case, case_of
from analysis.theory.gaps import remedy as remedy
from analysis.theory.rules import (
    ATTAINS,
    EASIER,
    FASTER,
    LOG_FACTOR,
    NO_BOUND,
    PEEKING,
    SLOWER,
    UNDECIDED,
    Ruling,
)
from analysis.theory.theorems import BestRate, Guarantee, Limit, NoBound

THIS_NOISE, WORST_CASE_FOUND = "this noise", "worst case found"
MEANINGS = {
    FAILED: "Some of its trials raised an error or never ended. The rest are no fair sample.",
    FASTER: "No honest learner can do this. The learner may be able to see the truth.",
    ATTAINS: "The exponent is the best possible, to within 5% (10% for a power law), at these n.",
    LOG_FACTOR: "It falls about as fast as the best rate times a factor log n. The data cannot"
    " tell that from a slightly smaller exponent.",
    EASIER: "It falls over 5% faster than the bound, which is for a harder case than this one.",
    SLOWER: "The whole interval of the exponent is over 5% below what the bound allows at these n.",
    UNDECIDED: "The data cannot tell. The reason says how many trials, or which n, to run.",
    NO_BOUND: "No theorem covers this statistic in this setting. The reason says why.",
}
"""Every verdict in plain words, the most pressing first."""


class Fit(NamedTuple):
    """A line that its curve follows, so that its slope is an exponent."""

    law: str
    n: np.ndarray
    """The budgets of its window."""
    exponent: Estimate


class Assessment:
    """The fits, bounds and verdicts of a stack of series of one case."""

    def __init__(self, stack: Stack, case: Case, options: Options) -> None:
        self.stack, self.case, self.options = stack, case, options
        for series, shifts in zip(stack.series, stack.shifts):
            series.shifts = shifts  # the same numbers, so that only one copy stays in memory
        self.law = options.law or case.law
        self.scope = WORST_CASE_FOUND if case.problem.worst_case else THIS_NOISE
        self.lines: Lines = windows(stack, options, among=not case.failed)
        self.impossible: Mapping[CurveInfo, str] = {}
        """Why a curve's errors are too small to be true, for the curves where they are."""
        self.at_the_edge: set[CurveInfo] = set()
        """The curves whose errors are as small as an honest learner's can be."""

    @cached_property
    def best(self) -> Limit | NoBound:
        if self.options.expect and self.case.noise.informative:
            return theorems.expected(self.stack, self.law, self.options.expect)
        best = theorems.best_rate(self.stack, self.case)
        if isinstance(best, Limit) and self.law != self.case.law:
            return NoBound(f"The theory's law is {self.case.law}, and {self.law} was asked for.")
        return best

    @cached_property
    def limit(self) -> Limit | None:
        return self.best if isinstance(self.best, Limit) else None

    @cached_property
    def log_constant(self) -> Estimate | None:
        """log₂ of the best prefactor when the exponent is held at the theory's."""
        return self.lines.log_constant(self.limit.exponent[:, 0]) if self.limit else None

    @cached_property
    def guarantee(self) -> Guarantee | None:
        return theorems.guarantee(self.stack, self.case) if self.law == self.case.law else None

    @cached_property
    def lower(self) -> Bound | None:
        return bounds.lower_bound(self.stack, self.case)

    @cached_property
    def upper(self) -> Bound | None:
        return bounds.upper_bound(self.stack, self.case)

    @cached_property
    def above_upper(self) -> np.ndarray:
        """The cells in which the whole interval lies above the learner's own bound."""
        limit = np.inf if self.upper is None else self.upper.logs
        return ~self.stack.flaws[FLOORED] & (log2(self.stack.low) > limit)

    @cached_property
    def _ruling(self) -> Ruling:
        assert self.limit is not None
        edge = np.array([one.info in self.at_the_edge for one in self.stack.series])
        return Ruling(self.lines, self.limit, self.case, edge)

    @cached_property
    def decisions(self) -> list[Decision]:
        """Where a rule decides, or there is no line, the rest is worded only when asked for."""
        stack, too_low = self.stack, np.zeros(self.stack.n.shape, dtype=bool)
        # A search can miss the member that a bound on its class is about.
        if self.lower and not self.case.problem.worst_case:
            too_low = stack.reliable & (log2(stack.high) < self.lower.logs)
        below = np.where(too_low.any(axis=1), too_low.argmax(axis=1), -1).tolist()
        return list(map(self._decide, range(len(below)), below, self.lines.exists.tolist()))

    def _decide(self, row: int, below: int, has_line: bool) -> Decision:
        series = self.stack.series[row]
        if series.failed:
            n, cause = series.failed[0]
            return Decision(FAILED, f"Its trials failed at n = {n:,}: {cause.rstrip('.')}.")
        if series.info in self.impossible:
            return Decision(FASTER, f"{self.impossible[series.info]} {PEEKING}")
        if below >= 0 and self.lower:
            reason = f"At n = {series.n[below]:,} it lies below the {self.lower.name}."
            return Decision(FASTER, f"{reason} {PEEKING}")
        if isinstance(self.best, NoBound):
            own = self._against_upper(row) if self.case.tail else None
            return own or Decision(NO_BOUND, self.best.why)
        return Decision(self._ruling.rules[row].words if has_line else UNDECIDED)

    def _against_upper(self, row: int) -> Decision | None:
        if not (upper := self.upper and self.upper.of(row)):
            return None
        series, (name, logs) = self.stack.series[row], upper
        few = series.info.plain and series.trials.min() < LEAST_TRIALS
        if self.above_upper[row].any() and not few:
            n = series.n[self.above_upper[row]][0]
            return Decision(SLOWER, f"It breaks {name} at n = {n:,}.")
        shown = int(np.sum(~series.flaws[FLOORED] & (log2(series.high) <= logs)))
        if shown == 0 or few:
            # With no event in T trials, a tail is only known to lie below about 3.7/T.
            least = 3.7 * 2.0 ** min(-np.nanmax(logs), 60)
            trials = rounded_up(max(least, 4 * series.trials.min(), LEAST_TRIALS))
            reason = f"It takes at least {trials:,} trials to test {name} at these n."
            return Decision(UNDECIDED, reason, Advice(trials))
        reason = f"It never breaks {name}, its own guarantee, and lies clearly below it at {shown}"
        return Decision(ATTAINS, f"{reason} of {len(series.n)} values of n.")

    def _why_no_fit(self, row: int) -> tuple[str, Advice | None]:
        assert self.limit is not None
        noise, rate = self.stack.noise[row].tolist(), self.limit.exponent.item(row)
        return gaps.why_no_fit(self.stack.series[row], noise, rate)

    def advice(self, row: int) -> Advice | None:
        _, reason, advice = self.decisions[row]
        if reason:
            return advice
        return self._ruling.advice(row) if self.lines.exists[row] else self._why_no_fit(row)[1]

    @cached_property
    def reasons(self) -> list[str]:
        basis, found = self.limit.basis if self.limit else "", []
        exists, remarks = self.lines.exists.tolist(), self._remarks()
        for row, (words, reason, _) in enumerate(self.decisions):
            reason = reason or (
                self._ruling.reason(row) if exists[row] else self._why_no_fit(row)[0]
            )
            assumed = basis if words not in (UNDECIDED, FAILED) else ""
            found.append(" ".join(filter(None, [reason, assumed, *remarks[row]])))
        return found

    def _remarks(self) -> list[list[str]]:
        """For each series, what a reader of its fit should know beside the verdict."""
        lines, stack = self.lines, self.stack
        remarks: list[list[str]] = [[] for _ in stack.series]

        def add(where: np.ndarray, words: Callable[[int], str]) -> None:
            for row in np.flatnonzero(where).tolist():
                remarks[row].append(words(row))

        first, last, other = lines.first(stack.n), lines.last(stack.n), lines.other
        add(
            lines.exists & ~lines.holds,
            lambda row: (
                f"No exponent is given: from n = {first[row]:,} on, the {lines.law} law does not"
                " fit. Read the local exponents, or choose a window with n_min and n_max."
            ),
        )
        if (misfits := lines.wrong_law | lines.power_in_disguise).any():
            add(
                misfits & other.holds,
                lambda row: (
                    f"The {other.law} law, exponent {other.exponent.value[row]:.3g}, fits better:"
                    f" ask for it with law={other.law}."
                ),
            )
        add(
            lines.exists
            & (self.options.n_max is None)
            & (stack.strained & stack.reliable & (stack.n > last[:, None])).any(axis=1),
            lambda row: (
                f"The fit stops at n = {last[row]:,}, since rare runs begin to set the mean there,"
                " and the next means may lack their share of them. More trials, or n_max, move"
                " that end."
            ),
        )
        if self.upper and not (self.case.tail or self.case.failed):
            decisions = [self._against_upper(row) for row in range(len(remarks))]
            for own, decision in zip(remarks, decisions):
                own += [decision.reason] if decision else []
        said: dict[tuple[bytes, float], str] = {}
        for own, series in zip(remarks, stack.series):
            if (key := (series.marks.tobytes(), series.info.floor)) not in said:
                said[key] = gaps.left_out(series)
            own.append(said[key])
        return remarks


class Judgement:
    """What the analysis says of one series."""

    def __init__(self, assessment: Assessment, row: int) -> None:
        self.assessment, self.row = assessment, row
        self.series: Series = assessment.stack.series[row]
        self.options, self.law = assessment.options, assessment.law

    @property
    def words(self) -> str:
        """Those of its verdict."""
        return self.assessment.decisions[self.row].words

    @property
    def verdict(self) -> Verdict:
        return Verdict(self.words, self.assessment.reasons[self.row])

    @property
    def scope(self) -> str:
        """Which noise the verdict is about."""
        return self.assessment.scope

    @property
    def advice(self) -> Advice | None:
        """What to run for a verdict, or for a better one. None where no plain sweep would help."""
        return self.assessment.advice(self.row)

    @property
    def fitted(self) -> bool:
        """Whether it has a `fit`."""
        return self.assessment.lines.holds.item(self.row)

    @cached_property
    def fit(self) -> Fit | None:
        lines, row = self.assessment.lines, self.row
        if not self.fitted:
            return None
        return Fit(self.law, self.series.n[lines.window[row]], lines.exponent[row])

    @cached_property
    def rate(self) -> BestRate | None:
        limit = self.assessment.limit
        return BestRate(limit.name, limit.exponent.item(self.row)) if limit else None

    @property
    def guarantee(self) -> Guarantee | None:
        found = self.assessment.guarantee
        return found and Guarantee(found.name, found.exponent.item(self.row))

    @property
    def lower(self) -> Bound | None:
        return self.assessment.lower and self.assessment.lower.of(self.row)

    @property
    def upper(self) -> Bound | None:
        return self.assessment.upper and self.assessment.upper.of(self.row)

    @property
    def above_upper(self) -> np.ndarray:
        """The n at which the whole interval lies above the learner's own bound."""
        return self.series.n[self.assessment.above_upper[self.row]]


def judge(series: Sequence[Series], options: Callable[[CurveInfo], Options]) -> list[Judgement]:
    """A judgement of each series, in their order."""
    alike: dict[tuple[Case, int, Options], list[Series]] = defaultdict(list)
    chosen = {info: options(info) for info in {one.info for one in series}}
    for one in series:
        alike[case_of(one), len(one.n), chosen[one.info]].append(one)
    assessments = [Assessment(Stack.of(some), case, own) for (case, _, own), some in alike.items()]
    _check_levels(assessments)
    _share_windows([one for one in assessments if one.options.common_window])
    found = {
        one: Judgement(assessment, row)
        for assessment in assessments
        for row, one in enumerate(assessment.stack.series)
    }
    return [found[one] for one in series]


def _check_levels(assessments: Sequence[Assessment]) -> None:
    """What a curve's typical error shows holds for all of its series."""
    impossible: dict[CurveInfo, str] = {}
    edge = set()
    for one in assessments:
        stack, case = one.stack, one.case
        if (case.metric, case.statistic) == ("error", TYPICAL):
            infos = [series.info for series in stack.series]
            impossible |= {infos[row]: why for row, why in honest.impossible(stack, case).items()}
            edge |= {infos[row] for row in np.flatnonzero(honest.at_the_edge(stack, case))}
    for one in assessments:
        one.impossible, one.at_the_edge = impossible, edge


def _share_windows(assessments: Sequence[Assessment]) -> None:
    """Fit the learners of one setting, under one law, on the n that all of their spans hold.

    One that has no line of its own narrows nobody's.
    """

    def key(one: Assessment, series: Series) -> tuple[object, ...]:
        return series.info.setting, series.metric, series.statistic, one.law

    common: dict[tuple[object, ...], set[int]] = {}
    for one in assessments:
        for series, span in zip(one.stack.series, one.lines.span):
            if own := set(series.n[span].tolist()):
                common[key(one, series)] = own & common.get(key(one, series), own)
    for one in assessments:
        among = [np.isin(s.n, list(common.get(key(one, s), ()))) for s in one.stack.series]
        one.lines = windows(one.stack, one.options, one.lines.span & np.array(among))
