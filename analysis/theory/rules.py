"""The rules that turn a fitted exponent into a verdict. docs/verdicts.md explains them.

At finite n even an optimal learner's slope is not the asymptotic one. So the data's own regression
is applied to a slow and a fast form of the theory, which gives the slopes a and b. `Signs` compares
the data with them, and the first of the `RULES` that holds gives the verdict.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.options import BIN_WIDTH, POWER
from analysis.stats.fitting import Lines
from analysis.stats.series import LEAST_TRIALS
from analysis.theory import advice, honest, theorems
from analysis.theory.advice import USUAL_TRIALS, Advice, rounded_up
from analysis.theory.conditions import Case, Note, first_note
from analysis.theory.theorems import Limit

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
FIRST_BITS = 3.5
"""Until the bound has fallen this far even pba's mean, which ends far slower, keeps up with it."""

Flags = NDArray[np.bool_]


class Signs(NamedTuple):
    """What each series of a stack shows."""

    power: Flags
    few_trials: Flags
    first_bits: Flags
    """The bound has hardly fallen yet, or a log factor would halve its slope."""
    early_start: Flags
    """The window starts before `theorems.first_labels`."""
    early_middle: Flags
    jagged: Flags
    """Its scatter about the line could change the verdict."""
    bent: Flags
    below: Flags
    above: Flags
    inside: Flags
    narrow: Flags
    keeps_up: Flags
    near: Flags
    could_be_near: Flags
    in_the_band: Flags
    near_passive: Flags
    slow_end: Flags
    """The last half of the window alone is slower than the bound."""
    fast_end: Flags
    """The last half of the window alone is not."""
    ahead: Flags
    """Its last value is below that of a learner that attains the bound."""
    falling: Flags
    """The slope fell within the window, and as much again would bring it down to the bound's."""
    past_the_limit: Flags
    """It is faster than this very case allows, and not only than the worst."""
    at_the_edge: Flags
    """Its error is already as small as can be."""
    fixed_bins: Flags


class Need(Enum):
    TRIALS = auto()
    FIRST_TRIALS = auto()
    FURTHER = auto()
    BEGINNING = auto()


class Rule(NamedTuple):
    when: Callable[[Signs], Flags]
    words: str
    reason: str
    need: Need | None = None


def _open(when: Callable[[Signs], Flags], reason: str, need: Need = Need.FURTHER) -> Rule:
    return Rule(when, UNDECIDED, reason, need)


_ABOVE = "The exponent's interval lies above {allowed}"
_WITHIN = "The exponent is within {allowed}"
_LOG = (
    "The exponent keeps up, to within a few per cent, with the {a:.3g} that a factor log n gives at"
    " these n, but is not shown to be near {b:.3g}. The data cannot tell a log factor from a"
    " smaller exponent."
)
RULES = [
    # Too little to go on
    _open(lambda s: s.few_trials, f"A verdict needs {LEAST_TRIALS} trials,", Need.FIRST_TRIALS),
    _open(lambda s: s.first_bits, "These n are too small to tell.", Need.BEGINNING),
    _open(
        lambda s: s.early_middle | (s.early_start & ~s.inside),
        "These n are too small for the power law to have begun.",
        Need.BEGINNING,
    ),
    _open(lambda s: s.jagged, "The curve is too jagged or bent to tell."),
    _open(lambda s: s.bent & ~s.slow_end, "The curve is too bent to tell."),
    # Slower
    _open(lambda s: s.below & s.fast_end, "It is slower than {allowed}, but speeds up."),
    _open(
        lambda s: s.below & s.ahead,
        "It falls more slowly than {allowed}, but it is still ahead: its value is below that of a"
        " learner that attains the bound.",
    ),
    Rule(lambda s: s.below, SLOWER, "The exponent's interval lies below {allowed}."),
    # Faster
    _open(lambda s: s.above & s.fixed_bins, _ABOVE + ", but no rate lasts with fixed bins."),
    _open(lambda s: s.above & s.falling, _ABOVE + ", but the slope is falling towards it."),
    Rule(
        lambda s: s.above & s.past_the_limit & s.at_the_edge,
        FASTER,
        f"{_ABOVE}, and this channel allows no more. {PEEKING}",
    ),
    _open(lambda s: s.above & s.past_the_limit, _ABOVE + ", but it may be catching up."),
    Rule(lambda s: s.above, EASIER, _ABOVE + ". {why}"),
    # About as fast
    _open(lambda s: ~s.inside, "The interval straddles an end of {allowed}.", Need.TRIALS),
    _open(lambda s: s.slow_end & s.power, "The last half of the window alone reads slower."),
    _open(
        lambda s: s.near_passive & ~s.narrow,
        "It cannot be told from the passive rate.",
        Need.TRIALS,
    ),
    _open(lambda s: s.near_passive, "It cannot be told from the passive rate."),
    Rule(
        lambda s: s.keeps_up & s.near & s.narrow & s.fixed_bins,
        ATTAINS,
        _WITHIN + ", until the error nears the bins' width.",
    ),
    Rule(lambda s: s.keeps_up & s.near & s.narrow, ATTAINS, _WITHIN + "."),
    Rule(
        lambda s: s.keeps_up & s.power & s.could_be_near,
        LOG_FACTOR,
        _LOG + " It may yet attain the bound.",
        Need.TRIALS,
    ),
    Rule(lambda s: s.keeps_up & s.power, LOG_FACTOR, _LOG),
    _open(lambda s: s.in_the_band, "The exponent lies at the very end of {allowed}."),
    _open(
        lambda s: s.inside,
        "The interval is too wide to tell if it is within {allowed}.",
        Need.TRIALS,
    ),
]

_WHY_EASIER = [
    Note(
        lambda c: c.stated is not None,
        "A task's rate is an asymptote for its worst case, so that is no contradiction.",
    ),
    Note(lambda c: c.problem.worst_case, "The search may have missed a harder member."),
    Note(
        lambda c: not c.problem.uniform,
        "A fixed target can be easier than those that the bound is for.",
    ),
    Note(
        lambda c: c.noise.smooth,
        "This channel is one smooth curve, so labels far from the boundary also tell where it"
        " lies. That allows an exponent of up to {fastest:.3g}.",
    ),
    Note(
        lambda c: True,
        "This channel is one member of its class, and can be easier than the worst.",
    ),
]
_EXPECTED = "Your exponent is taken for no theorem, so that is not suspect."


def first_verdict_at(rate: float) -> float:
    """An n at which an exponential bound with this rate has safely fallen `FIRST_BITS`."""
    return 1.15 * FIRST_BITS / rate


class _Numbers(NamedTuple):
    """What the wording needs of one series."""

    a: float
    b: float
    fastest: float
    beginning: float
    needed: float
    last: int
    trials: int


class Ruling:
    """The rule that decides each line. Where a series has no line, it means nothing."""

    def __init__(self, lines: Lines, limit: Limit, case: Case, at_the_edge: Flags) -> None:
        stack, self._power = lines.stack, lines.law == POWER
        self._lines, self._limit, self._case = lines, limit, case
        self._rate, self._forms = limit.exponent[:, 0], [form(stack.n) for form in limit.forms]
        self._a, self._b = self._slopes(lines)
        self._trials = lines.least(stack.trials)
        self._begun = theorems.first_labels(stack, case) if self._power else 0
        self._fastest = honest.fastest_power(stack, case)
        signs = self._signs(at_the_edge)
        deciding = np.argmax([rule.when(signs) for rule in RULES], axis=0)
        self.rules = [RULES[index] for index in deciding.tolist()]
        self._why = _EXPECTED if limit.name == theorems.EXPECTED else first_note(_WHY_EASIER, case)
        numbers = self._a, self._b, self._fastest, self._beginning(), self._needed_trials()
        counts = lines.last(stack.n), np.where(lines.exists, self._trials, 0).astype(int)
        self._numbers = list(map(_Numbers, *(some.tolist() for some in (*numbers, *counts))))

    def _slopes(self, lines: Lines) -> np.ndarray:
        """a and b: the slopes that the theory's own forms show over these windows."""
        return np.sort([lines.exponent_of(form) for form in self._forms], axis=0)

    def _signs(self, at_the_edge: Flags) -> Signs:
        lines, limit, case, rate = self._lines, self._limit, self._case, self._rate
        stack, a, b, power = lines.stack, self._a, self._b, np.full(len(rate), self._power)
        value, (low, high) = lines.exponent.value, lines.exponent.interval
        first, last = lines.first(stack.n), lines.last(stack.n)
        # A learner with a fixed step keeps up at first, and only then falls behind.
        end = lines.halves[1]
        end_slow, (end_low, end_high) = SLOW * self._slopes(end)[0], end.exponent.interval
        # A grid learner's error can jump with n, and the interval allows only for the trials' luck.
        doubt = 2 * lines.jaggedness
        passive = theorems.margin_exponents(stack, case, active=False)
        level = lines.last(limit.level(stack.n)) if limit.level else -np.inf
        widths = stack.cell_fact(BIN_WIDTH) if case.learner.has_bins else np.nan * stack.n
        return Signs(
            power=power,
            few_trials=case.learner.plain & (self._trials < LEAST_TRIALS),
            first_bits=np.where(power, SLOW * a <= b / 2, rate * last < FIRST_BITS),
            early_start=first < self._begun,
            early_middle=np.sqrt(first) * np.sqrt(last) < self._begun,
            jagged=(doubt > 2 * JAGGED * rate)
            & (high + doubt >= SLOW * a)
            & (low - doubt <= FAST * b),
            bent=~lines.holds,
            below=high < SLOW * a,
            above=low > FAST * b,
            inside=(SLOW * a <= value) & (value <= FAST * b),
            narrow=(high - low) / 2 <= WIDEST * rate,
            keeps_up=(value >= KEEPS_UP * a) & (low > KEEPS_UP_LOW * a),
            near=(low > NEAR * b) | ~power,
            could_be_near=value > NEAR * b,
            in_the_band=(low > SLOW * a) & (value < KEEPS_UP * a),
            near_passive=(limit.name == theorems.MINIMAX) & (low <= passive),
            slow_end=end_high < end_slow,
            fast_end=end_low > end_slow,
            ahead=lines.last(stack.logs) < level,
            falling=(lines.slowing.interval[0] > 0) & (end_low - lines.slowing.value <= FAST * b),
            past_the_limit=limit.binding
            | ((limit.name != theorems.EXPECTED) & (low > FAST * self._fastest)),
            at_the_edge=at_the_edge,
            fixed_bins=lines.least(widths) == -lines.least(-widths),
        )

    def _beginning(self) -> np.ndarray:
        """An n by which the law has begun."""
        return 10 * np.maximum(self._begun, 30) if self._power else 3 * FIRST_BITS / self._rate

    def _needed_trials(self) -> np.ndarray:
        """Enough that the estimate would lie three standard errors from the nearest line."""
        exponent, a, b = self._lines.exponent, self._a, self._b
        value, error = exponent.value, exponent.standard_error
        edges = SLOW * a, NEAR * b if self._power else SLOW * a
        gap = np.min([abs(value - edge) for edge in edges], axis=0)
        gap = np.where(value > FAST * b, np.minimum(gap, value - FAST * b), gap)
        # A gap under one standard error is luck, and an optimal learner's is the most to plan for.
        gap = np.clip(np.maximum(gap, error), 0.01 * self._rate, (1 - SLOW) * self._rate)
        return np.fmax(self._trials * np.fmax((3 * error / gap) ** 2, 2), LEAST_TRIALS)

    def reason(self, row: int) -> str:
        rule, numbers = self.rules[row], self._numbers[row]
        a, b, name = numbers.a, numbers.b, self._limit.name
        allowed = f"the {SLOW * a:.3g} to {FAST * b:.3g} that the {name} allows at these n"
        why = self._why.format(fastest=numbers.fastest) if rule.words == EASIER else ""
        reason = rule.reason.format(a=a, b=b, allowed=allowed, why=why)
        return f"{reason} {self._request(rule.need, numbers)}" if rule.need else reason

    def _goal(self, need: Need, numbers: _Numbers) -> int:
        """The trials, or the n, to go up to."""
        if need is Need.FIRST_TRIALS:
            return USUAL_TRIALS
        if need is Need.TRIALS:
            return rounded_up(numbers.needed)
        if need is Need.BEGINNING:
            return rounded_up(max(numbers.beginning, 2 * numbers.last))
        return rounded_up((10 if self._power else 3) * numbers.last)

    def _request(self, need: Need, numbers: _Numbers) -> str:
        unit = "trials" if self._case.learner.plain else "populations"
        return _REQUESTS[need].format(goal=self._goal(need, numbers), unit=unit)

    def advice(self, row: int) -> Advice | None:
        need, numbers = self.rules[row].need, self._numbers[row]
        if need is None or not self._case.learner.plain:
            return None
        goal = self._goal(need, numbers)
        if need in (Need.TRIALS, Need.FIRST_TRIALS):
            return Advice(goal)
        if self._lines.stack.first.rare_runs_matter:
            n = max(first_verdict_at(self._rate[row]), 1.3 * numbers.last)
            return advice.before_rare_runs(n, numbers.trials)
        return advice.longer(self._lines.law, numbers.last, goal, numbers.trials)


_REQUESTS = {
    Need.FIRST_TRIALS: "and most need {goal:,}.",
    Need.TRIALS: "About {goal:,} {unit} should decide it.",
    Need.FURTHER: "Run n up to {goal:,}.",
    Need.BEGINNING: "Run n up to {goal:,}, and fit the last part of it.",
}
