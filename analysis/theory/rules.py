"""The rules that turn a fitted exponent into a verdict. docs/verdicts.md explains them.

The data's own regression is applied to a slow and a fast form of the theory, which gives the
slopes a and b. `_signs` compares the data with them, and the first row of `RULES` whose signs all
show gives the verdict.
"""

import math
from typing import NamedTuple

import numpy as np

from analysis.options import BIN_WIDTH, POWER
from analysis.stats.fitting import Fit
from analysis.stats.series import Series
from analysis.theory import honest, theorems
from analysis.theory.conditions import conditions, first_row
from analysis.theory.theorems import Rate

ATTAINS = "attains the bound"
LOG_FACTOR = "within a log factor of the bound"
SLOWER = "slower than the bound"
EASIER = "faster than the worst case"
FASTER = "faster than the bound: suspect"
UNDECIDED = "not enough data"
NO_BOUND = "no bound applies"
PEEKING = "Check that the learner cannot see the truth."

SLOW, FAST = 0.95, 1.05
"""Slower: the whole interval is below 0.95a. Faster: it is above 1.05b."""
KEEPS_UP, KEEPS_UP_LOW = 0.96, 0.93
"""To keep up, the estimate is above 0.96a and the interval above 0.93a. That leaves a band between
it and "slower", so that two seeds hardly ever disagree."""
NEAR = 0.9
"""A power law that keeps up attains the bound only with its whole interval above 0.9b."""
WIDEST = 0.1
"""The largest half-width, as a share of the theory's exponent, that can attain it."""
JAGGED = 0.05
"""Scatter counts once it moves the exponent by this share of the theory's."""
LEAST_TRIALS = 30
FIRST_BITS = 3.5
"""Until the bound has fallen this far even pba's mean, which ends far slower, keeps up with it."""


class Verdict(NamedTuple):
    words: str
    reason: str


_ABOVE = "The exponent's interval lies above {allowed}"
_WITHIN = "The exponent is within {allowed}"
_LOG = (
    "The exponent is no lower than a factor log n makes it at these n ({a:.3g}), but is not shown"
    " to be near {b:.3g}. The data cannot tell a log factor from a smaller exponent."
)
_EARLY = "These n are too small for the power law to have begun. {begin}"
RULES = [
    # Too little to go on
    ("few trials", UNDECIDED, f"A verdict needs {LEAST_TRIALS} trials, and most need 1,000."),
    ("first bits", UNDECIDED, "These n are too small to tell. {begin}"),
    ("early middle", UNDECIDED, _EARLY),
    ("early start, not inside", UNDECIDED, _EARLY),
    ("jagged", UNDECIDED, "The curve is too jagged or bent to tell. {further}"),
    ("bent, not slow end", UNDECIDED, "The curve is too bent to tell. {further}"),
    # Slower
    ("below, fast end", UNDECIDED, "It is slower than {allowed}, but speeds up. {further}"),
    ("below", SLOWER, "The exponent's interval lies below {allowed}."),
    # Faster
    ("above, fixed bins", UNDECIDED, _ABOVE + ", but no rate lasts with fixed bins. {further}"),
    ("above, falling", UNDECIDED, _ABOVE + ", but the slope is falling towards it. {further}"),
    (
        "above, past the limit, at the edge",
        FASTER,
        f"{_ABOVE}, and this channel allows no more. {PEEKING}",
    ),
    ("above, past the limit", UNDECIDED, _ABOVE + ", but it may be catching up. {further}"),
    ("above", EASIER, _ABOVE + ". {why}"),
    # About as fast
    ("not inside", UNDECIDED, "The interval straddles an end of {allowed}. {trials}"),
    ("slow end, power", UNDECIDED, "The last half of the window alone reads slower. {further}"),
    ("near passive, not narrow", UNDECIDED, "It cannot be told from the passive rate. {trials}"),
    ("near passive", UNDECIDED, "It cannot be told from the passive rate. {further}"),
    (
        "keeps up, near, narrow, fixed bins",
        ATTAINS,
        _WITHIN + ", until the error nears the bins' width.",
    ),
    ("keeps up, near, narrow", ATTAINS, _WITHIN + "."),
    ("keeps up, power, could be near", LOG_FACTOR, _LOG + " It may yet attain the bound. {trials}"),
    ("keeps up, power", LOG_FACTOR, _LOG),
    ("in the band", UNDECIDED, "The exponent lies at the very end of {allowed}. {further}"),
    ("inside", UNDECIDED, "The interval is too wide to tell if it is within {allowed}. {trials}"),
]

_WHY_EASIER = [
    ("expected", "Your exponent is taken for no theorem, so that is not suspect."),
    ("stated", "A task's rate is an asymptote for its worst case, so that is no contradiction."),
    ("not uniform", "A fixed target can be easier than those that the bound is for."),
    (
        "smooth",
        "This channel is one smooth curve, so labels far from the boundary also tell where it"
        " lies. That allows an exponent of up to {limit:.3g}.",
    ),
    ("uniform", "This channel is one member of its class, and can be easier than the worst."),
]


def judge(fitted: Fit, rate: Rate, at_the_edge: bool) -> Verdict:
    """`at_the_edge` says whether the curve's error is already as small as can be."""
    series, (a, b) = fitted.series, _slopes(fitted, rate)
    row = first_row(RULES, {**_signs(fitted, rate), "at the edge": at_the_edge})
    why = first_row(_WHY_EASIER, {**conditions(series), "expected": rate.name == theorems.EXPECTED})
    if not (row and why):
        return Verdict(UNDECIDED, "No rule covers this case.")
    last, power = int(fitted.n[-1]), fitted.law == POWER
    begin = 10 * max(theorems.first_labels(series), 30) if power else 3 * FIRST_BITS / rate.exponent
    reason = row[2].format(
        a=a,
        b=b,
        allowed=f"the {SLOW * a:.3g} to {FAST * b:.3g} that the {rate.name} allows at these n",
        why=why[1].format(limit=honest.fastest_power(series) or math.nan),
        trials=_trials_advice(fitted, rate),
        further=f"Run n up to {rounded_up((10 if power else 3) * last):,}.",
        begin=f"Run n up to {rounded_up(max(begin, 2 * last)):,}, and fit the last part of it.",
    )
    return Verdict(row[1], reason)


def _slopes(fitted: Fit, rate: Rate) -> list[float]:
    """a and b: the slopes that the theory's own forms show over this window."""
    return sorted(fitted.exponent_of(form(fitted.n)) for form in rate.forms)


def _signs(fitted: Fit, rate: Rate) -> dict[str, object]:
    series, power, n = fitted.series, fitted.law == POWER, fitted.n
    (a, b), value, (low, high) = (
        _slopes(fitted, rate),
        fitted.exponent.value,
        fitted.exponent.interval,
    )
    # A learner with a fixed step keeps up at first, and only then falls behind.
    end = fitted.halves[1]
    end_slow, (end_low, end_high) = SLOW * _slopes(end, rate)[0], end.exponent.interval
    # A grid learner's error can jump with n, and the interval allows only for the luck of trials.
    doubt = 2 * fitted.jaggedness * (fitted.jaggedness > JAGGED * rate.exponent)
    limit = rate.name != theorems.EXPECTED and honest.fastest_power(series)
    begun = theorems.first_labels(series) if power else 0
    passive = theorems.margin_exponent(series, active=False) if rate.name == theorems.MINIMAX else 0
    return {
        "power": power,
        "few trials": too_few_trials(series, fitted.cells),
        "first bits": SLOW * a <= b / 2 if power else rate.exponent * n[-1] < FIRST_BITS,
        "early start": n[0] < begun,
        "early middle": math.sqrt(n[0]) * math.sqrt(n[-1]) < begun,
        "jagged": doubt and high + doubt >= SLOW * a and low - doubt <= FAST * b,
        "bent": not fitted.holds,
        "below": high < SLOW * a,
        "above": low > FAST * b,
        "inside": SLOW * a <= value <= FAST * b,
        "narrow": (high - low) / 2 <= WIDEST * rate.exponent,
        "keeps up": value >= KEEPS_UP * a and low > KEEPS_UP_LOW * a,
        "near": low > NEAR * b or not power,
        "could be near": value > NEAR * b,
        "in the band": low > SLOW * a and value < KEEPS_UP * a,
        "near passive": passive and low <= passive,
        "slow end": end_high < end_slow,
        "fast end": end_low > end_slow,
        # The slope fell within the window, and as much again would bring it down to the bound's.
        "falling": fitted.slowing.interval[0] > 0 and end_low - fitted.slowing.value <= FAST * b,
        "past the limit": rate.binding or (limit and low > FAST * limit),
        "fixed bins": np.ptp(series.info.cell_fact(BIN_WIDTH, n)) == 0,
    }


def too_few_trials(series: Series, cells: np.ndarray) -> bool:
    """Populations are averages already, and have a least number of their own."""
    return series.info.curve.estimator == "plain" and series.trials[cells].min() < LEAST_TRIALS


def _trials_advice(fitted: Fit, rate: Rate) -> str:
    """Enough trials that the estimate would lie three standard errors from the nearest line."""
    series, (value, *_), (a, b) = fitted.series, fitted.exponent, _slopes(fitted, rate)
    lines = [SLOW * a, NEAR * b if fitted.law == POWER else SLOW * a]
    lines += [FAST * b] if value > FAST * b else []
    error, gap = fitted.exponent.standard_error, min(abs(value - line) for line in lines)
    # A gap under one standard error is luck, and an optimal learner's gap is the most to plan for.
    gap = min(max(gap, error, 0.01 * rate.exponent), (1 - SLOW) * rate.exponent)
    trials = int(series.trials[fitted.cells].min())
    needed = rounded_up(max(trials * max((3 * error / gap) ** 2, 2), LEAST_TRIALS))
    unit = "trials" if series.info.curve.estimator == "plain" else "populations"
    return f"About {needed:,} {unit} should decide it."


def rounded_up(number: float) -> int:
    """To one significant digit, since it is advice."""
    unit = 10 ** max(math.floor(math.log10(number)), 0)
    return math.ceil(number / unit - 1e-9) * unit
