"""Why cells are left out of a fit, or a series has no fit, and what would mend that."""

import math
from collections import Counter

from analysis.options import EXPONENTIAL
from analysis.stats import estimators
from analysis.stats.fitting import LEAST_CELLS
from analysis.stats.series import (
    DOMINATED,
    FAILED,
    FEW_EVENTS,
    FEW_TRIALS,
    FLAWS,
    FLOORED,
    INFINITE,
    LEAST_TRIALS,
    Series,
)
from analysis.theory.advice import USUAL_TRIALS, Advice, before_rare_runs, rounded_up
from analysis.theory.conditions import Note, case_of, first_note
from analysis.theory.rules import first_verdict_at

_NEEDS = f"A fit needs {LEAST_CELLS} reliable values of n"

_UNDOMINATED = [
    Note(
        lambda c: not c.learner.plain,
        f"raise resampling.size, and use at least {estimators.LEAST_POPULATIONS} populations",
    ),
    Note(lambda c: c.law != EXPONENTIAL, "add trials"),
    Note(
        lambda c: c.learner.has_bins,
        "add trials, start from a smaller n, or read the typical value",
    ),
    Note(
        lambda c: (
            (c.learner.resamples and c.noise.flips and not c.regret)
            and (c.problem.linear and c.problem.one_dimension and c.problem.uniform)
        ),
        "use estimator=resampling, or read the typical value",
    ),
    Note(lambda c: True, "add trials, lower n, or read the typical value"),
]
_REMEDIES = {
    FAILED: "mend the learner, and run the sweep again",
    FLOORED: "lower n, since errors at or below {floor:g} are rounding",
    INFINITE: "the learner rules out the truth, so check the noise that it assumes",
    FEW_EVENTS: "add trials, or lower n",
    FEW_TRIALS: "add trials",
}


def remedy(series: Series, flaw: str) -> str:
    if flaw == DOMINATED:
        return first_note(_UNDOMINATED, case_of(series))
    return _REMEDIES[flaw].format(floor=series.info.floor)


def left_out(series: Series) -> str:
    """Which cells are not fitted, and the remedy."""
    return " ".join(
        f"{count} of {len(series.n)} values of n are left out ({flaw}): {remedy(series, flaw)}."
        for flaw, count in Counter(filter(None, series.flaw)).items()
    )


def why_no_fit(series: Series, noise: list[float], rate: float) -> tuple[str, Advice | None]:
    """What would give a fit its third reliable value.

    `noise` is the variance of each log₂ value, and `rate` the theory's exponent.
    """
    n, marks = series.n.tolist(), series.marks.tolist()
    reliable = [budget for budget, flaws in zip(n, marks) if not flaws]
    if len(reliable) >= LEAST_CELLS:
        span = f"They run from {reliable[0]:,} to {reliable[-1]:,}."
        return f"{_NEEDS} in the chosen window. {span}", None
    cell = next((cell for cell, flaws in enumerate(marks) if flaws), -1)
    trials, plain = int(series.trials[cell]), series.info.plain
    enough = USUAL_TRIALS if plain and trials < USUAL_TRIALS else None
    if cell < 0:
        more = 2 * n[-1], 4 * n[-1]
        return f"{_NEEDS}. Add n = {more[0]:,} and {more[1]:,}.", Advice(enough, more)
    few = marks[cell] & FLAWS[FEW_TRIALS] or (plain and trials < LEAST_TRIALS)
    if plain and marks[cell] & FLAWS[DOMINATED]:
        # A mean's squared relative error is about 1/ESS.
        variance = min(noise[cell] * math.log(2) ** 2 + 1 / trials, 1)
        needed = rounded_up(
            max(trials * max(estimators.needed_ess(series.info) * variance, 4), 200)
        )
        # A sample that lacks its rare runs understates what they take, hence the margins.
        plan = Advice(max(2 * needed, USUAL_TRIALS))
        if series.rare_runs_matter:
            plan = before_rare_runs(first_verdict_at(rate), trials)
        if few:
            return f"{_NEEDS}. Run at least {needed:,} trials.", plan
        return f"{_NEEDS}. Use smaller n: n = {n[cell]:,} takes at least {needed:,} trials.", plan
    if few:
        needed = max(trials_for_quantile(float(series.statistic.level or 0.5)), 200)
        usual = Advice(max(needed, USUAL_TRIALS)) if plain else None
        return f"{_NEEDS}. Run at least {needed:,} trials.", usual
    return f"{_NEEDS}. Use n below {n[cell]:,}.", Advice(enough, _below(n[cell])) if plain else None


def _below(n: int) -> tuple[int, ...]:
    return tuple(sorted({n * quarters // 4 for quarters in (1, 2, 3)} - {0}))


def trials_for_quantile(level: float) -> int:
    """The fewest trials with which a quantile's interval has both ends."""
    return math.ceil(math.log(0.025) / math.log(max(level, 1 - level)))
