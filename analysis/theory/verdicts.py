"""Does a curve attain the bound? The rule, and the reason in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from analysis.options import BIN_WIDTH, EXPONENTIAL, POWER, Options
from analysis.stats.estimators import LEAST_POPULATIONS
from analysis.stats.fitting import LEAST_CELLS, Fit, fit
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
from analysis.theory import bounds, theorems
from analysis.theory.theorems import NoBound, Rate

ATTAINS = "attains the bound"
SLOWER = "slower than the bound"
FASTER = "faster than the bound: suspect"
UNDECIDED = "not enough data"
NO_BOUND = "no bound applies"

TOLERANCE = 0.05
_FIRST_BITS = 3.5
_WIDEST = 0.1
"""The largest half-width, as a share of the theory's exponent, that can attain it."""


class Verdict(NamedTuple):
    words: str
    reason: str


@dataclass(frozen=True, eq=False)
class Finding:
    """A series with everything that the analysis says of it."""

    series: Series
    options: Options
    impossible: str | None = None
    """Why the curve's errors are too small to be true, if they are."""

    @property
    def law(self) -> str:
        return self.options.law or self.series.law

    @cached_property
    def fit(self) -> Fit | None:
        return fit(self.series, self.options)

    @cached_property
    def best(self) -> Rate | NoBound:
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
        words, reason = _judge(self)
        more = [self.rate.basis if self.rate and words != UNDECIDED else None]
        if self.fit and self.fit.wrong_law:
            other = self.fit.other
            more.append(f"The {other.law} law, exponent {other.exponent.value:.3g}, fits better.")
        if self.upper and self.series.statistic.kind != "tail":
            more.append(_against_upper(self).reason)
        more.append(left_out(self.series))
        return Verdict(words, " ".join(filter(None, [reason, *more])))


def findings(curve: Sequence[Series], options: Options) -> list[Finding]:
    """Judge every series of one curve."""
    typical = [one for one in curve if (one.metric, one.statistic) == ("error", TYPICAL)]
    impossible = _impossible(typical[0]) if typical else None
    return [Finding(series, options, impossible) for series in curve]


def _impossible(typical: Series) -> str | None:
    """A learner that sees the truth can be right at once, and then shows no slope to judge."""
    info, n = typical.info, typical.n
    facts = info.facts
    if info.curve.target is not None:
        return None
    least = bounds.least_typical_error(info, n)
    # The minimax rates come with no constant, so these limits lie far below any that is plausible.
    if facts.kappa > 1 and facts.knows != "shape":
        least = np.maximum(least, -7 - np.log2(100 * facts.mu**2 * n) / (2 * facts.kappa - 2))
    if not facts.active:
        least = np.maximum(least, -7 - np.log2(n))
    broken = np.flatnonzero((typical.trials >= 10) & (log2(typical.high) < least))
    if len(broken) == 0:
        return None
    cell = broken[0]
    return (
        f"At n = {n[cell]:,} the typical error is at most {typical.high[cell]:.2g}, which so few"
        " labels cannot give. Check that the learner cannot see the truth."
    )


def _judge(finding: Finding) -> Verdict:
    series, rate, fitted = finding.series, finding.best, finding.fit
    if finding.impossible:
        return Verdict(FASTER, finding.impossible)
    if finding.lower:
        below = series.n[series.reliable & (log2(series.high) < finding.lower.logs)]
        if len(below):
            reason = f"At n = {below[0]:,} it lies below the {finding.lower.name}."
            return Verdict(FASTER, f"{reason} Check that the learner cannot see the truth.")
    if isinstance(rate, NoBound):
        tail = finding.upper and series.statistic.kind == "tail"
        return _against_upper(finding) if tail else Verdict(NO_BOUND, rate.why)
    if fitted is None:
        windowed = finding.options.n_min or finding.options.n_max
        where = " in the chosen window" if windowed else ""
        return Verdict(UNDECIDED, f"A fit needs {LEAST_CELLS} reliable values of n{where}.")
    return _against_rate(finding, fitted, rate)


def _limits(fitted: Fit, rate: Rate) -> tuple[float, float]:
    """The slopes that the theory's own forms show over this window, widened by the tolerance."""
    slow, fast = sorted(fitted.exponent_of(form(fitted.n)) for form in rate.forms)
    return (1 - TOLERANCE) * slow, (1 + TOLERANCE) * fast


def _against_rate(finding: Finding, fitted: Fit, rate: Rate) -> Verdict:
    series = finding.series
    slow, fast = _limits(fitted, rate)
    low, high = fitted.exponent.interval
    allowed = f"the {slow:.3g} to {fast:.3g} that the {rate.name} allows at these n"
    fixed_bins = np.ptp(series.info.cell_fact(BIN_WIDTH, fitted.n)) == 0
    # A grid learner's error can jump with n, and the interval allows only for the luck of trials.
    doubt = 2 * fitted.jaggedness if fitted.jaggedness > TOLERANCE * rate.exponent else 0.0
    if doubt and high + doubt >= slow and low - doubt <= fast:
        reason = f"The curve is jagged or bent, which moves the exponent by about {doubt:.2g}."
        return Verdict(UNDECIDED, f"{reason} Use more values of n, over a wider range.")
    if high < slow:
        reason = f"The exponent's interval lies below {allowed}"
        if theorems.too_early(series, fitted.n[0]):
            return Verdict(UNDECIDED, f"{reason}, but μ²n is still too small to tell. Raise n.")
        return Verdict(SLOWER, f"{reason}.")
    if low > fast:
        reason = f"The exponent's interval lies above {allowed}"
        if not rate.binding:
            return Verdict(NO_BOUND, f"{reason}, but that does not bind a fixed target.")
        if fixed_bins:
            return Verdict(UNDECIDED, f"{reason}, but with fixed bins no rate can last. Raise n.")
        if fitted.law == EXPONENTIAL and (low - fast) * np.ptp(fitted.n) < 1:
            return Verdict(UNDECIDED, f"{reason}, by under a bit in all, as a start can. Raise n.")
        if fitted.law == POWER and finding.lower:
            return Verdict(UNDECIDED, f"{reason}, but it is still above the bound. Raise n.")
        advice = "Raise n to rule out a transient, and check that the learner cannot see the truth."
        return Verdict(FASTER, f"{reason}. {advice}")
    if not slow <= fitted.exponent.value <= fast:
        return Verdict(UNDECIDED, f"The interval straddles an end of {allowed}. Add trials.")
    if not (high - low) / 2 <= _WIDEST * rate.exponent:
        return Verdict(UNDECIDED, "The interval is too wide to tell. Add trials, or widen n.")
    # Over its first few bits even pba's mean, which ends far slower, keeps up with the bound.
    early = fitted.law == EXPONENTIAL and rate.exponent * fitted.n[-1] < _FIRST_BITS
    if early or slow <= rate.exponent / 2:
        return Verdict(UNDECIDED, f"It is within {allowed}, but these n are too small to tell.")
    if fitted.law == POWER and rate.name != theorems.PASSIVE_RATE:
        passive = theorems.margin_exponent(series, active=False)
        if passive is not None and low <= passive:
            return Verdict(UNDECIDED, f"It cannot be told from the passive {passive:.3g}. Raise n.")
        # A learner with a fixed step keeps up at first, and only then falls behind.
        late = int((fitted.n >= fitted.n[-1] / 10**0.501).sum())
        end = Fit(series, POWER, fitted.cells[-max(late, 2) :])
        if end.exponent.interval[1] < _limits(end, rate)[0]:
            return Verdict(UNDECIDED, "The last half-decade alone reads slower. Raise n.")
    caveat = " With fixed bins that lasts only until the error nears their width." * bool(
        fixed_bins
    )
    return Verdict(ATTAINS, f"The exponent is within {allowed}.{caveat}")


def _against_upper(finding: Finding) -> Verdict:
    assert finding.upper is not None
    series, (name, logs) = finding.series, finding.upper
    if len(finding.above_upper):
        return Verdict(SLOWER, f"It breaks {name} at n = {finding.above_upper[0]:,}.")
    # With no event in T trials, a tail is only known to lie below about 3.7/T.
    shown = int(np.sum(~series.flaws[FLOORED] & (log2(series.high) <= logs)))
    if shown == 0:
        return Verdict(UNDECIDED, f"The intervals are too wide to test {name}. Add trials.")
    reason = f"It never breaks {name}, its own guarantee, and lies clearly below it at {shown}"
    return Verdict(ATTAINS, f"{reason} of {len(series.n)} values of n.")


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
        return f"raise resampling.size, and use at least {LEAST_POPULATIONS} populations"
    if flaw == DOMINATED and info.law == EXPONENTIAL:
        if np.isfinite(info.cell_fact(BIN_WIDTH, series.n[:1])).all():
            return "add trials, start from a smaller n, or read the typical value"
        threshold = info.curve.d == 1 and info.curve.target is None
        if threshold and info.facts.flips and series.metric != "regret":
            return "use estimator=resampling (pba, tempered_pba), or read the typical value"
        return "add trials, lower n, or read the typical value"
    return {
        FLOORED: f"lower n, since errors at or below {info.floor:g} are rounding",
        INFINITE: "the learner rules out the truth, so check the noise that it assumes",
        FEW_EVENTS: "add trials, or lower n",
        FEW_TRIALS: "add trials",
        DOMINATED: "add trials",
    }[flaw]
