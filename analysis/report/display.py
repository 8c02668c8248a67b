"""A finding as a row of text, the same in the terminal, the report and the LaTeX table."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from analysis.options import EXPONENTIAL
from analysis.theory.verdicts import ATTAINS, FASTER, NO_BOUND, SLOWER, UNDECIDED, Finding

TONES = {
    FASTER: "suspect",
    ATTAINS: "attains",
    SLOWER: "slower",
    UNDECIDED: "undecided",
    NO_BOUND: "unbound",
}


class Row(NamedTuple):
    setting: str
    learner: str
    statistic: str
    law: str
    window: str
    measured: str
    predicted: str
    verdict: str


def row(finding: Finding) -> Row:
    name, fit = finding.series.info.name, finding.fit
    return Row(
        setting=name.setting,
        learner=name.learner,
        statistic=finding.series.title,
        law="2^-an" if finding.law == EXPONENTIAL else "n^-a",
        window=f"{fit.n[0]}-{fit.n[-1]}" if fit else "",
        measured=plus_minus(fit.exponent.value, *fit.exponent.interval) if fit else "",
        predicted=_predicted(finding),
        verdict=finding.verdict.words,
    )


def _predicted(finding: Finding) -> str:
    if finding.rate:
        return f"{finding.rate.exponent:.4g} ({finding.rate.symbol})"
    return f"below {finding.upper.name}" if finding.upper else ""


def plus_minus(value: float, low: float, high: float) -> str:
    """To the second digit of the interval's half-width."""
    half = (high - low) / 2
    places = min(max(1 - math.floor(math.log10(half)), 0), 6) if 0 < half < math.inf else 3
    return f"{value:z.{places}f} ± {half:.{places}f}"


def counts(findings: Iterable[Finding]) -> dict[str, int]:
    """How many have each verdict, the most pressing first."""
    found = Counter(finding.verdict.words for finding in findings)
    return {words: found[words] for words in TONES if found[words]}
