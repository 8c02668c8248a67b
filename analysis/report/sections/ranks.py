"""Across several tables: which learner is best, and could that be chance?"""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from analysis.report import critical_difference, panels
from analysis.report.content import Diagram, Row, Section, Sheet, listed, number, plus_minus
from analysis.report.sections.gains import TERMS, budgets
from analysis.stats.rank_tests import LEAST_FOR_FRIEDMAN, LEVEL, tables_to_separate
from analysis.stats.series import LEAST_TRIALS
from analysis.store.curve_info import joined
from analysis.tables.ranks import Contest, find_contests, pairs_table, ranks_table
from analysis.tables.study import Study

_AREAS = (
    "The area under each learning curve, of the error unless another metric is named, with its 95%"
    " interval. The best of a row is marked."
)
_RANKS = "Each learner's mean rank by area, and its wins, losses and test against passive."
_DIAGRAM = (
    "Each learner is placed at its mean rank, and 1 is the best. A thick bar joins learners of"
    " which no two are shown to differ, by Wilcoxon's test with Holm's correction at 5%."
)
_TERMS = {
    "area": TERMS["area"],
    "mean rank": (
        "On each table the learner with the best area has rank 1, the next 2, and so on. Tied"
        " learners share their ranks. This is the mean over the tables."
    ),
    "wins": (
        "The tables on which a learner's area is better than passive's, by a 95% interval on the"
        " same trials. Losses are the reverse, and the other tables are ties."
    ),
    "Friedman's test": "Whether the mean ranks differ by more than chance would make them.",
    "Holm's p": "The p-value of Wilcoxon's test against passive, with Holm's correction.",
    "Wilcoxon's test": (
        "Whether one of two learners has the better area more often, and by more, than chance would"
        " give. Holm's correction allows for the number of pairs that are tested."
    ),
}
_MOST_ANSWERED, _MOST_NAMED, _MOST_PRINTED = 4, 4, 40


def section(study: Study) -> Section | None:
    contests = [contest for contest in find_contests(study) if len(contest.tables) > 1]
    if not contests:
        return None
    areas, ranks = _areas(contests), _ranks(contests)
    diagrams: list[Any] = [partial(_diagram, contest) for contest in contests]
    return Section(
        "Ranks",
        question="Which learner is best across the tables?",
        answer=[*map(_answer, contests[:_MOST_ANSWERED])],
        leads=True,
        sheets=[areas, ranks],
        remarks=[*dict.fromkeys(remark for one in contests for remark in _remarks(one))],
        charts=panels.paged("ranks", "Mean ranks across the tables", diagrams, _DIAGRAM),
        terms=_TERMS,
        files={
            "ranks.csv": ranks_table(contests),
            "rank_pairs.csv": pairs_table(contests),
            "areas.tex": areas,
            "ranks.tex": ranks,
        },
    )


def _title(contest: Contest) -> str:
    return joined([contest.setting, "" if contest.metric == "error" else f"by {contest.metric}"])


def _areas(contests: Sequence[Contest]) -> Sheet:
    learners = [*dict.fromkeys(name for contest in contests for name in contest.learners)]
    rows: list[Row] = []
    for contest in contests:
        for table, gains, losses in zip(contest.tables, contest.gains, contest.losses):
            best = np.isclose(losses, losses.min(), rtol=1e-12, atol=0).tolist()
            entries = {
                name: plus_minus(*gain.area)._replace(best=marked)
                for name, gain, marked in zip(contest.learners, gains, best)
            }
            own = (entries.get(name, "") for name in learners)
            rows.append((_title(contest), table, budgets(gains[0].series), *own))
    header = ("model", "table", "n", *learners)
    return Sheet("areas", _AREAS, header, rows, keys=3, printed=len(rows) <= _MOST_PRINTED)


def _ranks(contests: Sequence[Contest]) -> Sheet:
    rows: list[Row] = []
    for contest in contests:
        ranks = contest.tests.mean_ranks
        testable = len(contest.tables) >= tables_to_separate(len(contest.learners))
        for i in contest.order:
            score = contest.score(i)
            rows.append(
                (
                    *(_title(contest), contest.learners[i]),
                    number(ranks[i], ".2f")._replace(best=bool(ranks[i] == ranks.min())),
                    *(number(count, "d") for count in score or [None] * 3),
                    number(contest.tests.holm[i].item(contest.baseline or 0), ".2g")
                    if score and testable
                    else "",
                )
            )
    header = ("model", "learner", "mean rank", "wins", "ties", "losses", "Holm's p")
    return Sheet("ranks", _RANKS, header, rows, printed=len(rows) <= _MOST_PRINTED)


def _answer(contest: Contest) -> str:
    tests, names, title = contest.tests, contest.learners, _title(contest)
    best = np.flatnonzero(tests.mean_ranks == tests.mean_ranks.min()).tolist()
    leaders = listed([names[i] for i in best], _MOST_NAMED)
    where = f"With {title}, " if title else ""
    sentences = [
        f"{where}{leaders} {'share' if best[1:] else 'has'} the best"
        f" mean rank on {len(contest.tables):,} tables: {tests.mean_ranks.min():.2f} among"
        f" {len(names)} learners."
    ]
    if not math.isnan(tests.friedman):
        found = "finds that they differ" if tests.friedman < LEVEL else "finds no difference"
        sentences.append(f"Friedman's test {found} (p = {tests.friedman:.2g}).")
    if len(contest.tables) >= tables_to_separate(len(names)):
        beaten = [names[i] for i in contest.order if tests.separated[best[0], i]]
        others = listed(beaten, _MOST_NAMED) if beaten else "no other learner"
        sentences.append(f"Wilcoxon's test separates {names[best[0]]} from {others}.")
    else:
        sentences.append("The tables are too few for a test of any pair.")
    return " ".join(sentences)


def _remarks(contest: Contest) -> Iterator[str]:
    tables, learners = len(contest.tables), len(contest.learners)
    if learners > 2 and tables < LEAST_FOR_FRIEDMAN:
        yield f"Too few tables for Friedman's test: it needs {LEAST_FOR_FRIEDMAN}."
    if tables < (needed := tables_to_separate(learners)):
        yield (
            f"Too few tables for Wilcoxon's test: with {learners} learners it needs {needed} to"
            " separate any two, however large their difference."
        )
    if contest.left_out:
        yield (
            f"The ranks leave out {listed(contest.left_out, _MOST_NAMED)}: every ranked learner"
            " must have run on every ranked table, at some of the same n."
        )
    if any(one.baseline and not one.decidable for row in contest.gains for one in row):
        yield f"A table with under {LEAST_TRIALS} trials counts as a tie with passive."
    own = [name for name, one in zip(contest.learners, contest.curves[0]) if not one.info.models]
    if own and len(own) < learners:
        yield (
            f"The rank of {listed(own, _MOST_NAMED)} is not that of its picks alone: it makes its"
            " own classifier."
        )


def _diagram(contest: Contest) -> Diagram:
    order, tests = contest.order, contest.tests
    few = len(contest.tables) < tables_to_separate(len(order))
    tables = f"{len(contest.tables)} tables{', too few to separate any' * few}"
    return critical_difference.diagram(
        joined([_title(contest), tables]),
        [contest.learners[i] for i in order],
        tests.mean_ranks[order],
        tests.separated[np.ix_(order, order)],
    )
