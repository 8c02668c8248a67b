"""How fast does each error fall, and is that the best possible?"""

from collections import Counter
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from analysis.options import EXPONENTIAL
from analysis.report import next_steps
from analysis.report.charts import exponent_charts, has_bounds, value_charts
from analysis.report.content import Entry, Row, Section, Sheet, Tone, listed, plus_minus
from analysis.report.panels import grouped, setting, where
from analysis.report.terms import cited
from analysis.stats.series import DOMINATED, FLOORED
from analysis.store.curve_info import Name
from analysis.tables.study import Study
from analysis.tables.summary import rates_table
from analysis.theory import verdicts
from analysis.theory.theorems import ONE_PAIR
from analysis.theory.verdicts import ATTAINS, FAILED, FASTER, NO_BOUND, SLOWER, UNDECIDED, Judgement

ATTAINS_PASSIVE = "attains the passive bound"
"""A passive learner has a bound of its own, and must not look as good as an active one."""
TONES: dict[str, Tone] = {
    FAILED: "suspect",
    FASTER: "suspect",
    SLOWER: "bad",
    verdicts.LOG_FACTOR: "fair",
    ATTAINS: "good",
    verdicts.EASIER: "neutral",
    ATTAINS_PASSIVE: "fair",
    UNDECIDED: "unsure",
    NO_BOUND: "neutral",
}
"""The gravest first, which is the order in which the answer names them."""
_SCOPES = {
    verdicts.THIS_NOISE: "on this noise",
    verdicts.WORST_CASE_FOUND: "in the worst case found",
}

_CAPTION = (
    "The exponent a of each curve's main statistics, with its 95% interval, beside the best that"
    " the theory allows."
)
_HEADER = "setting", "learner", "statistic", "law", "fit on n", "measured a", "predicted", "verdict"
_TERMS = {
    **verdicts.MEANINGS,
    "bound": "The fastest fall that the theory allows any learner in this setting.",
    "law": "The statistic falls as 2^(−a·n) or as n^(−a) with n labels. A larger a is faster.",
    "fit on n": "The n that a is fitted on: by default the upper half of the reliable range.",
    "predicted": "The best exponent that the theory allows, and which bound that is.",
    "task's": "The best exponent that the task states for such a learner, active or passive.",
    ATTAINS_PASSIVE: "It is as fast as a learner can be that does not choose its points. One that"
    " does may be far faster.",
    "on this noise": "The bound is for the worst noise with this κ and μ, and only one such noise"
    " was run. Another may be far harder for this learner: the channel worst_case searches for it.",
    "in the worst case found": "A search chose the noise that was hardest for this learner. It can"
    " find a failure, but cannot prove that there is none.",
}
_REMEDIED = DOMINATED, FLOORED
_BY_CHANCE = 0.025
"""The share of 95% intervals that lie wholly below the truth."""
_MOST_NAMED, _MOST_LEARNERS, _MOST_UNJUDGED = 4, 6, 16


class _Line(NamedTuple):
    """A judgement, with its row of rates.csv."""

    judgement: Judgement
    rate: dict[str, Any]
    name: Name
    words: str
    scope: str
    """Which noise the words are about, where a reader could take them for more."""

    @classmethod
    def of(cls, judgement: Judgement, rate: dict[str, Any]) -> "_Line":
        info, words = judgement.series.info, rate["verdict"]
        if words == ATTAINS and not (info.facts.active or judgement.options.expect):
            words = ATTAINS_PASSIVE
        scoped = judgement.scope != verdicts.THIS_NOISE or (
            judgement.rate and judgement.rate.minimax
        )
        open_ended = words in (UNDECIDED, NO_BOUND, FAILED, FASTER)
        scope = _SCOPES[judgement.scope] if scoped and not open_ended else ""
        return cls(judgement, rate, info.name, words, scope)

    @property
    def verdict(self) -> str:
        return f"{self.words} {self.scope}".strip()


def section(study: Study) -> Section:
    rates, main = rates_table(study.findings), set(study.headlines)
    rows = rates.filter([one in main for one in study.findings]).iter_rows(named=True)
    lines = list(map(_Line.of, study.headlines, rows))
    # A row with no fit says nothing that the remarks do not, unless it is its curve's only one.
    fitted = {line.judgement.series.info for line in lines if line.judgement.fitted}
    shown = [
        line
        for line in lines
        if line.judgement.fitted
        or line.words not in (UNDECIDED, NO_BOUND)
        or (line.words == UNDECIDED and line.judgement.series.info not in fitted)
    ]
    bounded = has_bounds(study)
    values, showing = value_charts(study) if bounded else ([], {})
    sheet = Sheet(
        "rates",
        _CAPTION,
        _HEADER,
        [_row(line, showing.get(line.judgement, ""), bounded) for line in shown],
        keys=4,
        printed=bounded or len(shown) <= _MOST_UNJUDGED,
    )
    judgements = [line.judgement for line in shown]
    commands = next_steps.settling(study, judgements), next_steps.searching(study, judgements)
    return Section(
        "Verdicts",
        "How fast does the error fall, and is that the best possible?",
        answer=list(_answer(shown)),
        leads=bounded,
        sheets=[sheet],
        remarks=list(_remarks(lines, shown if bounded else [])),
        commands=list(filter(None, commands)),
        charts=[*values, *exponent_charts(study)] if bounded else [],
        terms=_TERMS,
        files={"rates.csv": rates, "rates.tex": sheet},
    )


def _row(line: _Line, chart: str, bounded: bool) -> Row:
    judgement, rate, reason = line.judgement, line.rate, line.rate["reason"]
    if rate["guarantee_exponent"] is not None and (guarantee := judgement.guarantee):
        reason += f" Its own guarantee is {guarantee.exponent:.4g} ({guarantee.name})."
    if best := judgement.rate:
        predicted = Entry(f"{best.exponent:.4g} ({best.symbol})", (best.exponent,))
    else:
        predicted = Entry(f"below {cited(judgement.upper.name)}" if judgement.upper else "")
    verdict = Entry(line.verdict, tone=TONES[line.words], detail=cited(reason), chart=chart)
    return (
        setting(line.name),
        line.name.learner,
        judgement.series.title,
        "2^-an" if judgement.law == EXPONENTIAL else "n^-a",
        f"{rate['n_min']}-{rate['n_max']}" if judgement.fitted else "",
        _measured(line) if judgement.fitted else "",
        predicted,
        verdict if bounded else "",
    )


def _measured(line: _Line) -> Entry:
    return plus_minus(*(line.rate[key] for key in ("exponent", "ci_low", "ci_high")))


def _answer(shown: Sequence[_Line]) -> Iterator[str]:
    """A sentence or two for each learner, the worst off first, and then what is open."""
    gravity = list(TONES).index
    learners = []
    for own in grouped(shown, lambda line: line.name.learner):
        decided = (line for line in own if line.words not in (UNDECIDED, NO_BOUND))
        cases = grouped(decided, lambda line: (line.words, line.scope, line.judgement.series.title))
        cases.sort(key=lambda case: (gravity(case[0].words), -len(case)))
        if cases:
            other = [case for case in cases if case[0].words != cases[0][0].words]
            learners.append((own, [cases[0], *other[:1]]))
    learners.sort(key=lambda learner: (gravity(learner[1][0][0].words), -len(learner[1][0])))
    for own, cases in learners[:_MOST_LEARNERS]:
        subjects = own[0].name.learner, "It"
        sentences = [_sentence(subject, case, own) for subject, case in zip(subjects, cases)]
        if cases[0][0].words == SLOWER and len(cases[0]) <= _BY_CHANCE * len(own):
            sentences.insert(1, "Among so many verdicts, so few can be chance.")
        yield " ".join(sentences)
    if rest := learners[_MOST_LEARNERS:]:
        for alike in grouped((cases[0][0] for _, cases in rest), attrgetter("verdict")):
            names = listed([line.name.learner for line in alike], _MOST_NAMED)
            yield f"The gravest verdict of {names} is “{alike[0].verdict}”."
    if undecided := [line for line in shown if line.words == UNDECIDED]:
        names = listed(list(dict.fromkeys(line.name.learner for line in undecided)), _MOST_NAMED)
        count = f"{len(undecided):,} of the {len(shown):,} verdicts" if shown[1:] else "a verdict"
        yield f"There is {UNDECIDED} for {count} ({names})."


def _sentence(subject: str, case: Sequence[_Line], own: Sequence[_Line]) -> str:
    """Such as "bz is slower than the bound in 9 of 10 bsc settings: its typical error has …"."""
    first, title = case[0], case[0].judgement.series.title
    places = where([line.name for line in case], [line.name for line in own])
    if first.words == FAILED:
        n, cause = first.judgement.series.failed[0]
        return f"{subject} failed {places}, at n = {n:,}: {cause.rstrip('.')}."
    verb = "" if first.words.startswith("attains") else "is "
    places = f"({places.removeprefix('on ')})" if first.scope else places
    said = f"{subject} {verb}{first.verdict} {places}"
    fitted = [line for line in case if line.judgement.fitted and line.rate["theory"]]
    if not fitted:
        return f"{said}, in its {title}."
    if len(case) == 1:
        return (
            f"{said}: its {title} has the exponent {_measured(first).text}, against"
            f" {first.rate['theory']:.3g}."
        )
    if len(fitted) == len(case) <= _MOST_NAMED:
        measured, theory = (
            listed([f"{line.rate[key]:.3g}" for line in case], _MOST_NAMED)
            for key in ("exponent", "theory")
        )
        return f"{said}: its {title} has the exponents {measured}, against {theory}."
    shares = [line.rate["exponent"] / line.rate["theory"] for line in fitted]
    span = " to ".join(dict.fromkeys(f"{share:z.0%}" for share in (min(shares), max(shares))))
    some = "" if len(fitted) == len(case) else ", where it has one,"
    return f"{said}: the exponent of its {title}{some} is {span} of the bound's."


def _remarks(lines: Sequence[_Line], worded: Sequence[_Line]) -> Iterator[str]:
    """`worded` are the lines whose verdicts are in the sheet."""
    doubts = [
        line for line in lines if line.words == FASTER or line.rate["guarantee_holds"] is False
    ]
    for judgement, rate, name, *_ in doubts[:_MOST_NAMED]:
        yield f"{name.learner} on {name.setting}, {judgement.series.title}: {cited(rate['reason'])}"
    said = {line.judgement for line in worded}
    if unbounded := [
        line for line in lines if line.words == NO_BOUND and line.judgement not in said
    ]:
        causes = Counter(line.rate["reason"].partition(". ")[0].rstrip(".") for line in unbounded)
        titles = dict.fromkeys(line.judgement.series.title for line in unbounded)
        which = f"For some curves' {listed(list(titles), _MOST_NAMED)}," if worded else "Here"
        yield f"{which} {NO_BOUND}. {cited(causes.most_common(1)[0][0])}."
    flawed = []
    for alike in grouped((line.judgement for line in lines), attrgetter("assessment")):
        for flaw in (flaw for flaw in _REMEDIED if alike[0].assessment.stack.flaws[flaw].any()):
            if series := next((one.series for one in alike if flaw in one.series.flaw), None):
                flawed.append((flaw, verdicts.remedy(series, flaw), series.title))
    for same in grouped(flawed, lambda one: one[:2])[:_MOST_NAMED]:
        flaw, remedy, _ = same[0]
        names = listed(list(dict.fromkeys(title for *_, title in same)), _MOST_NAMED)
        yield f"Some values of the {names} are left out ({flaw}): {remedy}."
    if any(line.words == ATTAINS and ONE_PAIR in line.rate["reason"] for line in worded):
        yield ONE_PAIR
