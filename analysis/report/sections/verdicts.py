"""How fast does each error fall, and is that the best possible?"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from analysis.options import EXPONENTIAL
from analysis.report.charts import charts
from analysis.report.content import Entry, Row, Section, Sheet, Tone, listed, plus_minus
from analysis.report.panels import grouped
from analysis.stats.series import DOMINATED, FLOORED
from analysis.tables.study import Study
from analysis.tables.summary import rates_table
from analysis.theory import verdicts
from analysis.theory.theorems import ONE_PAIR
from analysis.theory.verdicts import ATTAINS, FASTER, NO_BOUND, SLOWER, UNDECIDED, Finding

ATTAINS_PASSIVE = "attains the passive bound"
"""A passive learner has a bound of its own, and must not look as good as an active one."""
TONES: dict[str, Tone] = {
    FASTER: "suspect",
    SLOWER: "bad",
    UNDECIDED: "unsure",
    ATTAINS: "good",
    verdicts.LOG_FACTOR: "fair",
    verdicts.EASIER: "neutral",
    ATTAINS_PASSIVE: "fair",
    NO_BOUND: "neutral",
}

_CAPTION = (
    "The exponent a of each curve's main statistics, with its 95% interval, beside the best that"
    " the theory allows. rates.csv has every statistic."
)
_HEADER = "setting", "learner", "statistic", "law", "fit on n", "measured a", "predicted", "verdict"
_TERMS = {
    "law": "The statistic falls as 2^(−a·n) or as n^(−a) with n labels. A larger a is faster.",
    "fit on n": "The n that a is fitted on: by default the upper half of the reliable range.",
    ATTAINS_PASSIVE: (
        "It is as fast as a learner can be that does not choose its queries. An active learner"
        " may be far faster. rates.csv says only “attains the bound”."
    ),
}
_SYMBOLS = {
    "excess risk": "How much more often the answer mislabels a noisy point than the truth does.",
    "regret": "The log loss of the learner's predicted labels, less that of the truth.",
    "(C": "The capacity: the most bits that a noisy label can carry. The d − 1 angles share it.",
    "(R₀)": "The cutoff rate: the best exponent of a mean error, which rare bad runs set.",
    "(minimax)": "The best exponent that an active learner can be sure of under such noise.",
    "(passive)": "The best exponent that a learner can be sure of on random queries.",
    "(task's)": "The best exponent that the task states for such a learner, active or passive.",
    "κ=": "At a distance t from the boundary, a label is right with a chance of ½ + μ·t^(κ−1).",
}
"""Explained only where the table has them."""
_MOST_REASONS = _MOST_NAMED = 4


def section(study: Study) -> Section:
    # A row with no fit says nothing that the remarks do not, unless it is its curve's only one.
    fitted = {finding.series.info for finding in study.headlines if finding.fit}
    shown = [
        finding
        for finding in study.headlines
        if finding.fit or finding.verdict.words != UNDECIDED or finding.series.info not in fitted
    ]
    figures, showing = charts(study, study.headlines)
    table = Sheet("rates", _CAPTION, _HEADER, [_row(f, showing.get(f, "")) for f in shown], keys=4)
    text = " ".join({cell.text for row in table.rows for cell in row})
    terms = {**verdicts.MEANINGS, **_TERMS}
    symbols = {key.strip("()="): meaning for key, meaning in _SYMBOLS.items() if key in text}
    return Section(
        "Verdicts",
        question="How fast does the error fall, and is that the best possible?",
        leads=True,
        answer=_findings(shown),
        sheets=[table],
        remarks=_remarks(study.headlines, shown),
        charts=figures,
        terms={w: meaning for w, meaning in terms.items() if w in text or w in _HEADER} | symbols,
        files={"rates.csv": rates_table(study.findings), "rates.tex": table},
    )


def _words(finding: Finding) -> str:
    passive = not (finding.series.info.facts.active or finding.options.expect)
    return (
        ATTAINS_PASSIVE if passive and finding.verdict.words == ATTAINS else finding.verdict.words
    )


def _row(finding: Finding, chart: str) -> Row:
    name, fit, rate = finding.series.info.name, finding.fit, finding.rate
    reason = finding.verdict.reason
    if guarantee := finding.guarantee:
        reason += f" Its own guarantee is {guarantee.exponent:.4g} ({guarantee.name})."
    predicted = Entry(f"below {finding.upper.name}" if finding.upper else "")
    if rate:
        predicted = Entry(f"{rate.exponent:.4g} ({rate.symbol})", (rate.exponent,))
    words = _words(finding)
    return (
        name.setting,
        name.learner,
        finding.series.title,
        "2^-an" if finding.law == EXPONENTIAL else "n^-a",
        Entry(f"{fit.n[0]}-{fit.n[-1]}") if fit else "",
        plus_minus(fit.exponent.value, *fit.exponent.interval) if fit else "",
        predicted,
        Entry(words, tone=TONES.get(words, "neutral"), detail=reason, chart=chart),
    )


def _findings(shown: Sequence[Finding]) -> list[str]:
    """The suspects, the learners that always get one verdict, the others, and what is open."""
    sentences = []
    suspects = {f.series.info.name.learner for f in shown if f.verdict.words == FASTER}
    if names := listed(sorted(suspects), _MOST_NAMED):
        sentences.append(f"Check {names} first: faster than the theory allows, and so suspect.")
    decided = [f for f in shown if f.verdict.words not in (UNDECIDED, NO_BOUND)]
    decided = [f for f in decided if f.series.info.name.learner not in suspects]
    always, mixed = defaultdict(list), []
    for own in grouped(decided, lambda finding: finding.series.info.name.learner):
        learner, (usual, count) = (
            own[0].series.info.name.learner,
            Counter(map(_words, own)).most_common()[0],
        )
        if count == len(own):
            always[usual].append(learner)
        else:
            mixed.append(f"{_saying([learner], usual)} in {count:,} of {len(own):,} decided cases.")
    if always:
        said = "; ".join(_saying(learners, words) for words, learners in always.items())
        sentences.append(f"Wherever the data can tell, {said}.")
    sentences += (
        mixed if len(mixed) <= _MOST_NAMED else [f"{len(mixed):,} learners get mixed verdicts."]
    )
    if undecided := sum(finding.verdict.words == UNDECIDED for finding in shown):
        sentences.append(f"There is {UNDECIDED} for {undecided:,} of the {len(shown):,} verdicts.")
    return sentences


def _saying(learners: Sequence[str], words: str) -> str:
    """Such as "bz is slower than the bound", or "pba and spm attain the bound"."""
    one, rest = len(learners) == 1, words.removeprefix("attains ")
    verb = ("is" if one else "are") if rest == words else "attains" if one else "attain"
    return f"{listed(learners, _MOST_NAMED)} {verb} {rest}"


def _remarks(headlines: Sequence[Finding], shown: Sequence[Finding]) -> list[str]:
    doubts = [f for f in headlines if f.verdict.words == FASTER or len(f.above_upper)]
    remarks = [
        f"{f.series.info.name.learner} on {f.series.info.name.setting}, {f.series.title}:"
        f" {f.verdict.reason}"
        for f in doubts[:_MOST_REASONS]
    ]
    flawed = [
        (flaw, verdicts.remedy(finding.series, flaw), finding.series.title)
        for finding in headlines
        for flaw in (DOMINATED, FLOORED)
        if flaw in finding.series.flaw
    ]
    for alike in grouped(flawed, lambda one: one[:2])[:_MOST_REASONS]:
        flaw, remedy, _ = alike[0]
        titles = listed(list(dict.fromkeys(title for *_, title in alike)), _MOST_NAMED)
        remarks.append(f"Some values of the {titles} are left out ({flaw}): {remedy}.")
    if any(f.verdict.words == ATTAINS and ONE_PAIR in f.verdict.reason for f in shown):
        remarks.append(ONE_PAIR)
    if any(finding.verdict.words == UNDECIDED for finding in shown):
        remarks.append(f'In the report, each "{UNDECIDED}" opens to say what it lacks.')
    return remarks
