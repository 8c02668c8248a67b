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
from analysis.theory.conditions import conditions, first_row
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
    if info.curve.target is not None or not facts.linear:
        return None
    least = bounds.least_typical_error(info, n)
    # The minimax rates come with no constant, so these limits lie far below any that is plausible.
    if facts.kappa > 1 and facts.knows != "shape" and facts.margin_only:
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


_FAST, _WITHIN = "The exponent's interval lies above {allowed}", "It is within {allowed}"
RULES = [
    # The first rule whose signs all show gives the verdict and its reason.
    ("jagged", UNDECIDED, "The curve is jagged or bent. Use more values of n, over a wider range."),
    (
        "below, too early",
        UNDECIDED,
        "It is below {allowed}, but μ²n is too small to tell. Raise n.",
    ),
    ("below", SLOWER, "The exponent's interval lies below {allowed}."),
    ("above, not binding", NO_BOUND, f"{_FAST}, but that does not bind a fixed target."),
    ("above, fixed bins", UNDECIDED, f"{_FAST}, but with fixed bins no rate can last. Raise n."),
    ("above, under a bit", UNDECIDED, f"{_FAST}, by under a bit in all, as a start can. Raise n."),
    ("above, has a limit", UNDECIDED, f"{_FAST}, but it is still above the bound. Raise n."),
    ("above", FASTER, f"{_FAST}. Raise n, and check that the learner cannot see the truth."),
    ("not inside", UNDECIDED, "The interval straddles an end of {allowed}. Add trials."),
    ("not narrow", UNDECIDED, "The interval is too wide to tell. Add trials, or widen n."),
    ("first bits", UNDECIDED, f"{_WITHIN}, but these n are too small to tell."),
    ("active power, near passive", UNDECIDED, "It cannot be told from the passive rate. Raise n."),
    ("active power, slow end", UNDECIDED, "The last half-decade alone reads slower. Raise n."),
    ("fixed bins", ATTAINS, f"{_WITHIN}, until the error nears the width of the fixed bins."),
    ("inside", ATTAINS, f"{_WITHIN}."),
]


def _against_rate(finding: Finding, fitted: Fit, rate: Rate) -> Verdict:
    series, power = finding.series, fitted.law == POWER
    (slow, fast), (low, high) = _limits(fitted, rate), fitted.exponent.interval
    # A grid learner's error can jump with n, and the interval allows only for the luck of trials.
    doubt = 2 * fitted.jaggedness if fitted.jaggedness > TOLERANCE * rate.exponent else 0.0
    # A learner with a fixed step keeps up at first, and only then falls behind.
    late = int((fitted.n >= fitted.n[-1] / 10**0.501).sum())
    end = Fit(series, fitted.law, fitted.cells[-max(late, 2) :])
    # Over its first few bits even pba's mean, which ends far slower, keeps up with the bound.
    first_bits = not power and rate.exponent * fitted.n[-1] < _FIRST_BITS
    signs = {
        "jagged": doubt and high + doubt >= slow and low - doubt <= fast,
        "below": high < slow,
        "above": low > fast,
        "inside": slow <= fitted.exponent.value <= fast,
        "narrow": (high - low) / 2 <= _WIDEST * rate.exponent,
        "too early": theorems.too_early(series, fitted.n[0]),
        "binding": rate.binding,
        "fixed bins": np.ptp(series.info.cell_fact(BIN_WIDTH, fitted.n)) == 0,
        "under a bit": not power and (low - fast) * np.ptp(fitted.n) < 1,
        "has a limit": power and finding.lower,
        "first bits": first_bits or slow <= rate.exponent / 2,
        "active power": power and rate.name != theorems.PASSIVE_RATE,
        "near passive": low <= (theorems.margin_exponent(series, active=False) or -np.inf),
        "slow end": end.exponent.interval[1] < _limits(end, rate)[0],
    }
    _, words, reason = first_row(RULES, signs) or RULES[0]
    allowed = f"the {slow:.3g} to {fast:.3g} that the {rate.name} allows at these n"
    return Verdict(words, reason.format(allowed=allowed))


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
        if first_row([("linear, d = 1, uniform, flips, not regret",)], conditions(series)):
            return "use estimator=resampling (pba, tempered_pba), or read the typical value"
        return "add trials, lower n, or read the typical value"
    return {
        FLOORED: f"lower n, since errors at or below {info.floor:g} are rounding",
        INFINITE: "the learner rules out the truth, so check the noise that it assumes",
        FEW_EVENTS: "add trials, or lower n",
        FEW_TRIALS: "add trials",
        DOMINATED: "add trials",
    }[flaw]
