"""Learners ranked across tables, by the area under their learning curves."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from algorithms.models.naming import Named
from algorithms.spec import spelled
from analysis.errors import AnalysisError
from analysis.stats.rank_tests import RankTests, rank_tests
from analysis.stats.series import Series
from analysis.store.curve_info import CurveInfo, joined
from analysis.store.results import Outs, Results
from analysis.tables.gains import Gain, direction, is_baseline, mean_curves, on_common_rows
from analysis.tables.study import Study, study
from analysis.tables.summary import frame

_MODEL_KEYS = ("ridge", "intercept", "model")
"""Parameters of built-in learners that set their model."""
_GROUP = dict.fromkeys(("metric", "setting"), pl.String)
_RANKS = {
    **dict.fromkeys(("algorithm", "model"), pl.String),
    "mean_rank": pl.Float64,
    **dict.fromkeys(("wins", "ties", "losses", "tables"), pl.Int64),
    **dict.fromkeys(("friedman_p", "wilcoxon_p", "holm_p"), pl.Float64),
    "learner": pl.String,
    **_GROUP,
}
_PAIRS = {
    **dict.fromkeys(("first", "second"), pl.String),
    **dict.fromkeys(("wilcoxon_p", "holm_p"), pl.Float64),
    "separated": pl.Boolean,
    **_GROUP,
}


class Score(NamedTuple):
    """On how many tables a learner is measurably better than passive, neither, and worse."""

    wins: int
    ties: int
    losses: int


@dataclass(frozen=True, eq=False)
class Contest:
    """Learners with the same models, each of which has run on all of the same tables."""

    setting: str
    """Their models, and whatever else tells it from other contests."""
    tables: Sequence[str]
    learners: Sequence[str]
    curves: Sequence[Sequence[Series]]
    """By table and learner. Those of a table are cut to the n and the trials that they share."""
    left_out: Sequence[str]
    """The tables and the learners that lack some curve."""

    @property
    def metric(self) -> str:
        return self.curves[0][0].metric

    @cached_property
    def baseline(self) -> int | None:
        """The place of `passive` among the learners."""
        return next((i for i, series in enumerate(self.curves[0]) if is_baseline(series)), None)

    @cached_property
    def gains(self) -> list[list[Gain]]:
        """By table and learner."""
        place = self.baseline
        return [
            [
                Gain(one, row[place] if place not in (None, i) and one.info.models else None)
                for i, one in enumerate(row)
            ]
            for row in self.curves
        ]

    @cached_property
    def losses(self) -> np.ndarray:
        """The areas, with a sign that makes the least the best."""
        areas = np.array([[one.area.value for one in row] for row in self.gains])
        return -areas if direction(self.metric) > 0 else areas

    @cached_property
    def tests(self) -> RankTests:
        return rank_tests(self.losses)

    @property
    def order(self) -> list[int]:
        """The learners' places, the best first."""
        return np.argsort(self.tests.mean_ranks, kind="stable").tolist()

    def score(self, learner: int) -> Score | None:
        if self.gains[0][learner].baseline is None:
            return None
        leads = [row[learner].lead for row in self.gains]
        return Score(*map(leads.count, (1, 0, -1)))


def ranks(out: Outs, metric: str = "error", **options: Any) -> pl.DataFrame:
    """Rank the learners on each table by the area under their curves, and average the ranks.

    Learners are ranked among those with the same models. docs/tables.md defines the columns.

    Args:
        out: a results folder or its URI, or a list of them.
        metric: any that the sweep measured. On one of your own, the smallest area ranks first.
        options: as for `summarize`. `n_min` and `n_max` limit the range of n.

    Returns:
        The rows of ranks.csv for this metric: one for each learner and model, the best first.

    >>> ranks(on_tables).select("algorithm", "mean_rank", "wins").rows()
    [('margin', 1.0, 2), ('passive', 2.0, None)]
    """
    results = Results(out, options)
    contests = find_contests(study(results, options))
    if not contests:
        raise AnalysisError("ranks need at least two learners that ran on a table with one model")
    if metric not in (known := [*dict.fromkeys(contest.metric for contest in contests)]):
        raise AnalysisError(f"there are no ranks by {metric!r}: there are by {', '.join(known)}")
    results.warn()
    return ranks_table(contest for contest in contests if contest.metric == metric)


def find_contests(study: Study) -> list[Contest]:
    """A learner that makes its own classifier enters the contest of every model."""
    curves = [series for series in mean_curves(study) if series.info.data]
    infos = [*dict.fromkeys(series.info for series in curves)]
    conditions = _distinguishing(infos, _circumstances, within=_table)
    variants = _distinguishing(infos, _tuning, within=lambda info: info.curve.learner.name)
    tables = _table_names(infos)
    groups: dict[tuple[str, str], list[Series]] = defaultdict(list)
    for series in curves:
        groups[series.metric, conditions[series.info]].append(series)
    contests: list[Contest] = []
    for (_, condition), group in groups.items():
        used = dict.fromkeys(one.info.models for one in group)
        for models in (one for one in used if one or len(used) == 1):
            entries: dict[str, dict[str, Series]] = defaultdict(dict)
            for one in group:
                if one.info.models in (models, None) and np.isfinite(one.value).all():
                    learner = f"{one.info.curve.learner.name} {variants[one.info]}".strip()
                    entries[learner][tables[one.info]] = one
            contests += _contest(study, joined([_model_name(models), condition]), entries)
    return contests


def _contest(
    study: Study, setting: str, entries: Mapping[str, Mapping[str, Series]]
) -> Iterator[Contest]:
    """On the largest set of tables and learners in which every learner has run on every table."""

    def block(tables: Iterable[str]) -> tuple[list[str], list[str]]:
        learners = [name for name, curves in entries.items() if curves.keys() >= set(tables)]
        budgets = {table: [entries[name][table].n for name in learners] for table in tables}
        return sorted(t for t, n in budgets.items() if len(reduce(np.intersect1d, n))), learners

    def size(block: tuple[list[str], list[str]]) -> tuple[int, int]:
        """Its comparisons, and then its tables."""
        tables, learners = map(len, block)
        return tables * (learners - 1), tables

    blocks = [block(curves.keys()) for curves in entries.values()]
    if blocks := [(tables, learners) for tables, learners in blocks if tables and learners[1:]]:
        tables, learners = max(blocks, key=size)
        rows = [[entries[learner][table] for learner in learners] for table in tables]
        everything = [*entries, *(table for curves in entries.values() for table in curves)]
        left_out = [name for name in dict.fromkeys(everything) if name not in tables + learners]
        yield Contest(setting, tables, learners, on_common_rows(study, rows), left_out)


def _table(info: CurveInfo) -> Any:
    return info.curve.task.parameters.get("data")


def _table_names(infos: Sequence[CurveInfo]) -> dict[CurveInfo, str]:
    """One name for each table. Different tables with one name also get their digests."""
    names = {_table(info): str(info.data) for info in infos}
    shared = {name for name in names.values() if [*names.values()].count(name) > 1}
    full = {key: f"{name} ({key})" if name in shared else name for key, name in names.items()}
    return {info: full[_table(info)] for info in infos}


def _circumstances(info: CurveInfo) -> dict[str, Any]:
    curve = info.curve
    return {
        "task": curve.task.name,
        "task version": curve.task.version,
        **{key: value for key, value in curve.task.parameters.items() if key != "data"},
        "channel": curve.channel.name,
        "channel version": curve.channel.version,
        **curve.channel.parameters,
        "seed": curve.seed,
    }


def _tuning(info: CurveInfo) -> dict[str, Any]:
    learner = info.curve.learner
    own = {k: v for k, v in learner.parameters.items() if not (info.models and k in _MODEL_KEYS)}
    return {**own, "version": learner.version}


def _distinguishing(
    infos: Sequence[CurveInfo],
    describe: Callable[[CurveInfo], dict[str, Any]],
    within: Callable[[CurveInfo], Hashable],
) -> dict[CurveInfo, str]:
    """Each curve's values of the keys that differ between curves that are alike `within`."""
    described, varying = {info: describe(info) for info in infos}, set()
    first: dict[Hashable, Mapping[str, Any]] = {}
    for info, values in described.items():
        usual = first.setdefault(within(info), values)
        varying |= {key for key in {*usual, *values} if usual.get(key) != values.get(key)}
    return {
        info: " ".join(f"{key}={spelled(value)}" for key, value in values.items() if key in varying)
        for info, values in described.items()
    }


def _model_name(models: tuple[Named, Named] | None) -> str:
    if models is None:
        return ""
    picks, final = models
    return str(picks) if picks == final else f"{picks}, scored by {final}"


def ranks_table(contests: Iterable[Contest]) -> pl.DataFrame:
    return frame((_row(contest, i) for contest in contests for i in contest.order), _RANKS)


def _row(contest: Contest, learner: int) -> dict[str, Any]:
    tests, columns = contest.tests, contest.curves[0][learner].info.columns
    row = {
        **{key: columns[key] for key in ("algorithm", "model")},
        "mean_rank": tests.mean_ranks[learner],
        "tables": len(contest.tables),
        "friedman_p": tests.friedman,
        "learner": contest.learners[learner],
        **{"metric": contest.metric, "setting": contest.setting},
    }
    if score := contest.score(learner):
        pair = learner, contest.baseline
        row |= {**score._asdict(), "wilcoxon_p": tests.wilcoxon[pair], "holm_p": tests.holm[pair]}
    return row


def pairs_table(contests: Iterable[Contest]) -> pl.DataFrame:
    """Each pair of learners, the one with the better mean rank first."""
    rows = (
        {
            **dict(zip(("first", "second"), (contest.learners[i] for i in pair))),
            "wilcoxon_p": contest.tests.wilcoxon[pair],
            "holm_p": contest.tests.holm[pair],
            "separated": bool(contest.tests.separated[pair]),
            **{"metric": contest.metric, "setting": contest.setting},
        }
        for contest in contests
        for pair in combinations(contest.order, 2)
    )
    return frame(rows, _PAIRS)
