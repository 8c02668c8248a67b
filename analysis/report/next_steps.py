"""The sweep to run next: one that settles the open verdicts, or that looks for a worst case."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from analysis.report.commands import changed_sweep, last_run
from analysis.report.content import Command
from analysis.store.curve_info import CurveInfo
from analysis.store.runs import Wanted
from analysis.tables.study import Study
from analysis.theory.advice import Advice, joined, rounded_up
from analysis.theory.verdicts import THIS_NOISE, UNDECIDED, Judgement

_MOST_LABELS, _MOST_GROWTH = 5e9, 20
"""A suggested sweep may take so many labels, which is minutes, or so many times its own."""
_SEARCHED_BUDGETS = 5
"""Each n has a search of its own, and a fit needs few."""


def settling(study: Study, shown: Iterable[Judgement]) -> Command | None:
    undecided = (one for one in shown if one.words == UNDECIDED)
    return following(study, [(one.series.info, one.advice) for one in undecided])


def following(study: Study, advices: Sequence[tuple[CurveInfo, Advice | None]]) -> Command | None:
    """The sweep that has the most of these open verdicts, with as much of their advice as pays."""
    sweeps: dict[str, list[tuple[CurveInfo, Advice]]] = defaultdict(list)
    for info, advice in advices:
        if advice and (run := last_run(study.results, info)):
            sweeps[run.id].append((info, advice))
    if not sweeps:
        return None
    most = max(sweeps.values(), key=len)
    info = most[0][0]
    run = last_run(study.results, info)
    assert run is not None
    done = max(run.plan.values(), key=_labels)
    followed = _affordable(Counter(advice for _, advice in most), done, len(run.plan))
    wanted = _grown(done, followed)
    changes: dict[str, Any] = {"trials" if info.plain else "resampling.populations": wanted.trials}
    if len(wanted.budgets) > len(done.budgets):
        changes["grid.n"] = wanted.budgets
    work = _labels(wanted) / max(_labels(done), 1)
    if work <= 1 or not (line := changed_sweep(study.results, info, changes)):
        return None
    count = sum(advice in followed for _, advice in most)
    which = f"{count:,} of the {len(advices):,} open verdicts"
    if count == len(advices):
        which = "the open verdict" + "s" * (count > 1)
    searched = "grid.n" in changes and any(one.facts.worst_case for one in study.results.infos)
    return Command(
        f"This should settle {which}. It keeps the stored trials, and takes up to"
        f" {rounded_up(work):,} times as many labels{', and a search at each new n' * searched}:",
        line,
    )


def _labels(wanted: Wanted) -> int:
    return wanted.trials * sum(wanted.budgets)


def _grown(done: Wanted, advices: Iterable[Advice]) -> Wanted:
    plan = joined(advices)
    return Wanted(sorted({*done.budgets, *plan.n}), max(plan.trials or 0, done.trials))


def _affordable(advices: Counter[Advice], done: Wanted, curves: int) -> set[Advice]:
    """The advice that settles the most for its cost, and then all that still fits.

    Trials and budgets multiply, so following all the advice can cost far more than any one piece.
    """
    most = max(_MOST_LABELS / curves, _MOST_GROWTH * _labels(done))
    best_first = sorted(advices, key=lambda one: _labels(_grown(done, [one])) / advices[one])
    followed = set(best_first[:1])
    most = max(most, _labels(_grown(done, followed)))
    for advice in best_first[1:]:
        if _labels(_grown(done, [*followed, advice])) <= most:
            followed.add(advice)
    return followed


def searching(study: Study, shown: Iterable[Judgement]) -> Command | None:
    """For the verdicts under a minimax bound. At κ = 1 only a passive baseline has that bound."""
    infos = [
        one.series.info
        for one in shown
        if one.scope == THIS_NOISE and one.rate and one.rate.minimax and one.series.info.plain
    ]
    infos = [
        one for one in infos if one.facts.linear and one.facts.kappa > 1 and not one.facts.pair
    ]
    if not infos or any(info.facts.worst_case for info in study.results.infos):
        return None
    n = list(infos[-1].cells)
    picked = np.linspace(0, len(n) - 1, _SEARCHED_BUDGETS).round().astype(int)
    changes = {
        "grid.channel": "worst_case",
        "grid.kappa": sorted({info.facts.kappa for info in infos}),
        "grid.mu": sorted({info.facts.mu for info in infos}),
        "grid.n": sorted({n[place] for place in picked}),
        **dict.fromkeys(("channel", "metrics", "precision")),
    }
    if (reach := infos[-1].curve.channel.parameters.get("epsilon0")) is not None:
        changes["channel"] = {"worst_case": {"epsilon0": reach}}
    line = changed_sweep(study.results, infos[-1], changes)
    why = (
        "A minimax bound is about the worst noise with that κ and μ, and these verdicts are on one"
        " such noise. To search for each learner's worst:"
    )
    return Command(why, line) if line else None
