"""How badly does each learner do on the worst noise that a search of its class found?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from algorithms.spec import Chosen, CurveSpec, spelled
from analysis.report.commands import changed_sweep
from analysis.report.content import (
    Command,
    Entry,
    Panel,
    Points,
    Reference,
    Row,
    Section,
    Sheet,
    between,
    listed,
    number,
    plus_minus,
)
from analysis.report.panels import MOST_PANELS, grouped, paged, setting
from analysis.stats.series import Series
from analysis.store.curve_info import CurveInfo
from analysis.tables.members import WorstMember, members_table
from analysis.tables.ranking import ranking
from analysis.tables.study import Study
from analysis.theory.verdicts import Judgement

_CAPTION = (
    "The learners of each class, best first, by the worst case found at the largest n at which the"
    " most of them are reliable."
)
_HEADER = (
    *("setting", "statistic", "n", "rank", "learner", "worst case found", "on tsybakov"),
    *("times that", "lower bound", "exponent", "worst member", "not ranked"),
)
_TERMS = {
    "class": "All noise whose labels are at least as clean as κ and μ say. Minimax bounds are about"
    " its worst member.",
    "floor": "The noisiest labels that the class allows at each distance. It is the channel"
    " tsybakov.",
    "worst case found": "The value on the member and the target that a search picked for this"
    " learner and n, measured on trials that the search never saw.",
    "on tsybakov": "From this folder's curve on that channel, or else from the search's first few"
    " hundred trials.",
    "lower bound": "No learner's true worst case lies below it.",
}
_PROVES_NOTHING = (
    "A search can only find failures. A learner's true worst case is at least as bad as this one,"
    " and nothing is proved about a learner that the search did not break."
)
_MOST_NAMED = 4
_STEM = "worst-member"


class _Case(NamedTuple):
    """A learner's worst case at one n."""

    standing: Mapping[str, Any]
    """Its row of the `ranking`."""
    judged: Judgement
    member: WorstMember
    on_floor: tuple[float, float, float]
    """The same statistic on `tsybakov`, with its interval."""
    command: str | None
    """The sweep that runs on the member."""

    @property
    def times(self) -> float:
        return self.standing["value"] / self.on_floor[0]

    @property
    def hurt(self) -> bool:
        """Whether the trials show that this member is worse than the floor."""
        return bool(self.standing["rank"]) and self.standing["ci_low"] > self.on_floor[2]

    @property
    def lower(self) -> float | None:
        bound, at = self.judged.lower, self.judged.series.n == self.member.n
        return 2 ** bound.logs[at].item() if bound else None


def section(study: Study) -> Section | None:
    if not any(info.facts.worst_case for info in study.results.infos):
        return None
    if not (cases := list(_cases(study))):
        return None
    classes = grouped(cases, lambda case: case.standing["setting"])
    by_harm = sorted(cases, key=lambda case: (not case.hurt, -case.times))
    charts = paged(_STEM, "the worst member found", [partial(_panel, case) for case in by_harm])
    chart_of = {case.judged: charts[i // MOST_PANELS].name for i, case in enumerate(by_harm)}
    rows = [_row(case, len(some) > 1, chart_of[case.judged]) for some in classes for case in some]
    sheet = Sheet("worst_cases", _CAPTION, _HEADER, rows, keys=5)
    first = by_harm[0]
    why = f"To run any learner on the worst member for {first.standing['learner']}, name it here:"
    return Section(
        "Worst cases",
        question="How badly does each learner do on the worst noise of its class?",
        answer=[*_harm(by_harm), *_mildest(classes)],
        leads=True,
        sheets=[sheet],
        remarks=[_PROVES_NOTHING],
        commands=[Command(why, first.command)] if first.command else [],
        charts=charts,
        terms=_TERMS,
        files={"members.csv": members_table(study.results), "worst_cases.tex": sheet},
    )


def _cases(study: Study) -> Iterator[_Case]:
    """A curve of pooled seeds has none, since each seed has members of its own."""
    judgements = {(one.series.info.curve.id, one.series.title): one for one in study.findings}
    for standing in ranking(study).filter("shown").iter_rows(named=True):
        judged, n = judgements.get((standing["curve"], standing["title"])), standing["n"]
        if not (judged and (info := judged.series.info).facts.worst_case):
            continue
        if found := study.results.found(info).get(n):
            stored = judgements.get((_floor_of(info.curve).id, standing["title"]))
            on_floor = _value_at(stored.series, n) if stored else None
            member = WorstMember.stored(info, n, found)
            command = _command(study, info, member)
            yield _Case(standing, judged, member, on_floor or _pilot(found), command)


def _floor_of(curve: CurveSpec) -> CurveSpec:
    given = curve.channel.parameters
    noise = {name: given[name] for name in ("kappa", "mu", "epsilon0") if name in given}
    return replace(curve, channel=Chosen("tsybakov", parameters=noise))


def _value_at(series: Series, n: int) -> tuple[float, float, float] | None:
    if n not in series.n[series.reliable]:
        return None
    cell = series.at(np.array([n]))
    return cell.value.item(), cell.low.item(), cell.high.item()


def _pilot(found: Mapping[str, Any]) -> tuple[float, float, float]:
    """The search's own estimate on the floor. The interval is symmetric in logarithms."""
    value = found["floor_value"]
    spread = math.exp(2 * found["floor_se"] / value)
    return value, value / spread, value * spread


def _row(case: _Case, rivals: bool, chart: str) -> Row:
    standing, fit = case.standing, case.judged.fit
    detail = str(case.member) + f" To run any learner on it: {case.command}" * bool(case.command)
    return (
        setting(case.judged.series.info.name),
        standing["title"],
        number(standing["n"], ","),
        number(standing["rank"] if rivals else None, ","),
        standing["learner"],
        between(standing["value"], standing["ci_low"], standing["ci_high"]),
        between(*case.on_floor),
        number(case.times if standing["rank"] else None),
        number(case.lower),
        plus_minus(fit.exponent.value, *fit.exponent.interval) if fit else "",
        Entry(case.member.kind, detail=detail, chart=chart),
        standing["flaw"] or "",
    )


def _harm(by_harm: Sequence[_Case]) -> Iterator[str]:
    if (worst := by_harm[0]).hurt:
        yield (
            "With {n:,} labels, {learner} has a {title} of {value:.3g} on the worst noise found for"
            " it, {times:.3g} times that on tsybakov ({setting})."
        ).format(**worst.standing, times=worst.times)
        yield str(worst.member)
    ranked = [case for case in by_harm if case.standing["rank"]]
    hurt = {case.standing["learner"] for case in ranked if case.hurt}
    if spared := sorted({case.standing["learner"] for case in ranked} - hurt):
        names = listed(spared, _MOST_NAMED)
        yield f"For {names}, the search found nothing that is clearly worse than tsybakov."
    if not ranked:
        yield "No worst case has a reliable value. The table says why."


def _mildest(classes: Sequence[Sequence[_Case]]) -> Iterator[str]:
    """Beyond a few classes, the table says it better."""
    for some in classes if len(classes) <= _MOST_NAMED else ():
        ranked = [case.standing for case in some if case.standing["rank"]]
        firsts = [standing["learner"] for standing in ranked if standing["rank"] == 1]
        where = f" ({some[0].standing['setting']})" * (len(classes) > 1)
        if len(ranked) > len(firsts):
            has = "has" if len(firsts) == 1 else "share"
            value = ranked[0]["value"]
            yield f"{listed(firsts, _MOST_NAMED)} {has} the mildest worst case, {value:.3g}{where}."


def _command(study: Study, info: CurveInfo, member: WorstMember) -> str | None:
    given = info.curve.channel.parameters
    changes = {
        "grid.channel": "member",
        **{f"grid.{axis}": given[axis] for axis in ("kappa", "mu")},
        "grid.d": info.curve.d,
        "grid.n": [member.n],
        "channel": {"member": {**member.shape.columns, "epsilon0": given.get("epsilon0")}},
        "target": [list(member.target)] if isinstance(member.target, tuple) else member.target,
    }
    return changed_sweep(study.results, info, changes, suffix="-member")


def _panel(case: _Case) -> Panel:
    """η against the distance, on a log scale, since a window can be a millionth of a wall."""
    member, name = case.member, case.judged.series.info.name
    below, above, lean = member.shape
    edges = np.array([edge for _, edge in below[:-1] + above[:-1]])
    x = np.geomspace(edges.min(initial=0.01) / 30, 1, 400)
    x = np.unique(np.r_[x, edges[edges < 1], np.nextafter(edges[edges < 1], 1)])
    target = "" if isinstance(member.target, tuple) else f", target {spelled(member.target)}"
    title = f"{name.learner}, {name.kappa}, n = {member.n:,}{target}"
    panel = Panel(title, "distance from the boundary", "η = P(label 1)", True, False, marks="lines")
    lines = [("above the boundary", x, 1), ("below it", -x, 1)]
    if lean:  # below the boundary it is the mirror image
        lines = [("above it, where v·x > 0", x, 1), ("above it, where v·x < 0", x, -1)]
    for look, (label, margin, along) in enumerate(lines):
        y = member(margin, along)
        panel.curves.append(Points(label, look, x, y, y, y, np.ones(len(x), dtype=bool)))
    floor = member.noises.floor(x)
    panel.references = [
        Reference("floor of the class", "lower", x, 0.5 + sign * floor) for sign in (1, -1)
    ]
    return panel
