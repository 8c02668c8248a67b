"""A series with everything that the analysis says of it: its fit, its bounds and its verdict."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from analysis.options import BIN_WIDTH, EXPONENTIAL, Options
from analysis.stats import estimators
from analysis.stats.fitting import LEAST_CELLS, Fit, window
from analysis.stats.series import (
    DOMINATED,
    FEW_EVENTS,
    FEW_TRIALS,
    FLOORED,
    INFINITE,
    TYPICAL,
    Series,
    log2,
)
from analysis.theory import bounds, honest, rules, theorems
from analysis.theory.conditions import conditions, first_row
from analysis.theory.rules import (
    ATTAINS,
    EASIER,
    FASTER,
    LOG_FACTOR,
    NO_BOUND,
    SLOWER,
    UNDECIDED,
    Verdict,
    rounded_up,
)
from analysis.theory.theorems import NoBound, Rate

MEANINGS = {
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


@dataclass(frozen=True, eq=False)
class Finding:
    series: Series
    options: Options
    impossible: str | None = None
    """Why the curve's errors are too small to be true, if they are."""
    at_the_edge: bool = False
    """Whether the curve's errors are as small as an honest learner's can be."""

    @property
    def law(self) -> str:
        return self.options.law or self.series.law

    @cached_property
    def line(self) -> Fit | None:
        """The straight line through the window, whether or not the curve follows it."""
        return window(self.series, self.options)

    @property
    def fit(self) -> Fit | None:
        """The line, if the curve follows it: only then is its slope an exponent."""
        return self.line if self.line and self.line.holds else None

    @cached_property
    def best(self) -> Rate | NoBound:
        if self.options.expect and self.series.info.informative:
            return theorems.expected(self.law, self.options.expect)
        best = theorems.best_rate(self.series)
        if isinstance(best, Rate) and self.law != self.series.law:
            return NoBound(f"The theory's law is {self.series.law}, and {self.law} was asked for.")
        return best

    @property
    def rate(self) -> Rate | None:
        return self.best if isinstance(self.best, Rate) else None

    @cached_property
    def guarantee(self) -> theorems.Guarantee | None:
        return theorems.guarantee(self.series) if self.law == self.series.law else None

    @cached_property
    def lower(self) -> bounds.Bound | None:
        return bounds.lower_bound(self.series)

    @cached_property
    def upper(self) -> bounds.Bound | None:
        return bounds.upper_bound(self.series)

    @cached_property
    def above_upper(self) -> np.ndarray:
        """The n at which the whole interval lies above the learner's own bound."""
        series = self.series
        limit = np.inf if self.upper is None else self.upper.logs
        return series.n[~series.flaws[FLOORED] & (log2(series.low) > limit)]

    @cached_property
    def verdict(self) -> Verdict:
        (words, reason), line = _judge(self), self.line
        more = [self.rate.basis if self.rate and words != UNDECIDED else None]
        if line and not line.holds:
            more.append(
                f"No exponent is given: from n = {line.n[0]:,} on, the {line.law} law does not"
                " fit. Read the local exponents, or choose a window with n_min and n_max."
            )
        if line and (line.wrong_law or line.power_in_disguise) and (other := line.other).holds:
            more.append(
                f"The {other.law} law, exponent {other.exponent.value:.3g}, fits better:"
                f" ask for it with law={other.law}."
            )
        if self.upper and self.series.statistic.kind != "tail":
            more.append(_against_upper(self).reason)
        more.append(left_out(self.series))
        return Verdict(words, " ".join(filter(None, [reason, *more])))


def findings(curve: Sequence[Series], options: Options) -> list[Finding]:
    """Judge every series of one curve."""
    typical = [one for one in curve if (one.metric, one.statistic) == ("error", TYPICAL)]
    impossible = honest.impossible(typical[0]) if typical else None
    at_the_edge = any(map(honest.at_the_edge, typical))
    return [Finding(series, options, impossible, at_the_edge) for series in curve]


def _judge(finding: Finding) -> Verdict:
    series, rate = finding.series, finding.best
    if finding.impossible:
        return Verdict(FASTER, f"{finding.impossible} {rules.PEEKING}")
    if finding.lower:
        below = series.n[series.reliable & (log2(series.high) < finding.lower.logs)]
        if len(below):
            reason = f"At n = {below[0]:,} it lies below the {finding.lower.name}."
            return Verdict(FASTER, f"{reason} {rules.PEEKING}")
    if isinstance(rate, NoBound):
        tail = finding.upper and series.statistic.kind == "tail"
        return _against_upper(finding) if tail else Verdict(NO_BOUND, rate.why)
    if finding.line is None:
        return Verdict(UNDECIDED, _why_no_fit(series))
    return rules.judge(finding.line, rate, finding.at_the_edge)


def _against_upper(finding: Finding) -> Verdict:
    assert finding.upper is not None
    series, (name, logs) = finding.series, finding.upper
    few = rules.too_few_trials(series, np.arange(len(series.n)))
    if len(finding.above_upper) and not few:
        return Verdict(SLOWER, f"It breaks {name} at n = {finding.above_upper[0]:,}.")
    shown = int(np.sum(~series.flaws[FLOORED] & (log2(series.high) <= logs)))
    if shown == 0 or few:
        # With no event in T trials, a tail is only known to lie below about 3.7/T.
        least = 3.7 * 2.0 ** min(-np.nanmax(logs), 60)
        trials = rounded_up(max(least, 4 * series.trials.min(), rules.LEAST_TRIALS))
        return Verdict(UNDECIDED, f"It takes at least {trials:,} trials to test {name} at these n.")
    reason = f"It never breaks {name}, its own guarantee, and lies clearly below it at {shown}"
    return Verdict(ATTAINS, f"{reason} of {len(series.n)} values of n.")


def _why_no_fit(series: Series) -> str:
    """What would give a fit its third reliable value."""
    reason, n = f"A fit needs {LEAST_CELLS} reliable values of n", series.n
    if series.reliable.sum() >= LEAST_CELLS:
        span = n[series.reliable]
        return f"{reason} in the chosen window. They run from {span[0]:,} to {span[-1]:,}."
    if series.reliable.all():
        return f"{reason}. Add n = {2 * n[-1]:,} and {4 * n[-1]:,}."
    cell = np.flatnonzero(~series.reliable)[0]
    if series.flaw[cell] == FEW_TRIALS or rules.too_few_trials(series, np.array([cell])):
        level = float(series.statistic.level or 0.5)
        return f"{reason}. Run at least {max(trials_for_quantile(level), 200):,} trials."
    if series.flaw[cell] == DOMINATED and series.info.curve.estimator == "plain":
        goal = estimators.EXPONENTIAL_ESS if series.rare_runs_matter else estimators.POWER_ESS
        # A mean's squared relative error is about 1/ESS.
        variance = np.square(series.shifts[cell] * math.log(2)).sum() + 1 / series.trials[cell]
        trials = rounded_up(series.trials[cell] * max(goal * min(variance, 1), 4))
        return f"{reason}. Use smaller n: n = {n[cell]:,} takes at least {trials:,} trials."
    return f"{reason}. Use n below {n[cell]:,}."


def trials_for_quantile(level: float) -> int:
    """The fewest trials with which a quantile's interval has both ends."""
    return math.ceil(math.log(0.025) / math.log(max(level, 1 - level)))


def left_out(series: Series) -> str | None:
    """Which cells are not fitted, and the remedy."""
    counts = Counter(flaw for flaw in series.flaw if flaw)
    sentences = [
        f"{count} of {len(series.n)} values of n are left out ({flaw}): {remedy(series, flaw)}."
        for flaw, count in counts.items()
    ]
    return " ".join(sentences) or None


def remedy(series: Series, flaw: str) -> str:
    info = series.info
    if flaw == DOMINATED and info.curve.estimator != "plain":
        return f"raise resampling.size, and use at least {estimators.LEAST_POPULATIONS} populations"
    if flaw == DOMINATED and info.law == EXPONENTIAL:
        if np.isfinite(info.cell_fact(BIN_WIDTH, series.n[:1])).all():
            return "add trials, start from a smaller n, or read the typical value"
        known = {
            **conditions(series),
            "bisects": info.curve.learner.name in ("pba", "tempered_pba"),
        }
        if first_row([("bisects, linear, d = 1, uniform, flips, not regret",)], known):
            return "use estimator=resampling, or read the typical value"
        return "add trials, lower n, or read the typical value"
    return {
        FLOORED: f"lower n, since errors at or below {info.floor:g} are rounding",
        INFINITE: "the learner rules out the truth, so check the noise that it assumes",
        FEW_EVENTS: "add trials, or lower n",
        FEW_TRIALS: "add trials",
        DOMINATED: "add trials",
    }[flaw]
