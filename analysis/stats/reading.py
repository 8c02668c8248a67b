"""Read the statistics of many curves from a results folder, a chunk of curves at a time."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np

from analysis.options import Options
from analysis.stats.binomial import quantile_ranks
from analysis.stats.estimators import Estimators, tail_limits
from analysis.stats.series import (
    BEYOND_BIN,
    FAILED,
    FLAWS,
    MEAN,
    TYPICAL,
    Series,
    Statistic,
    Values,
)
from analysis.stats.tally import Sample, Source, chunks
from analysis.store.curve_info import CurveInfo
from analysis.store.overlap import Block, Share
from analysis.store.results import Results

T = TypeVar("T")


class Wanted(NamedTuple):
    """The statistics of a curve, or of one of its `Results.measures`."""

    info: CurveInfo
    options: Options = Options()
    within: Sequence[Block] | None = None
    """The rows to count, as disjoint blocks. By default all."""


def estimate(
    results: Results, wanted: Sequence[Wanted], metrics: Collection[str] | None = None
) -> list[list[Series]]:
    """For each that is wanted, every statistic of these metrics, or of all."""
    alike = defaultdict(list)
    for index, (info, options, _) in enumerate(wanted):
        alike[info.curve.table, options.quantiles, options.tails].append(index)
    found: dict[int, list[Series]] = {}
    for indices in alike.values():
        some = [wanted[index] for index in indices]
        compute = partial(statistics, options=some[0].options)
        found |= zip(indices, sampled(results, some, compute, metrics))
    return [_with_failures(results, one.info, found[index]) for index, one in enumerate(wanted)]


def _with_failures(results: Results, info: CurveInfo, found: list[Series]) -> list[Series]:
    """The trials that a failed cell does hold are those that went well, and no fair sample."""
    causes = results.failed(info.curve.measured_by(None)) if info.curve.measure else {}
    if not (failed := sorted({**causes, **results.failed(info.curve)}.items())):
        return found
    marks = [one.marks | FLAWS[FAILED] * np.isin(one.n, list(dict(failed))) for one in found]
    return [replace(one, marks=own, failed=failed) for one, own in zip(found, marks)]


def sampled(
    results: Results,
    wanted: Sequence[Wanted],
    compute: Callable[[Sample], Sequence[tuple[int, T]]],
    metrics: Collection[str] | None = None,
) -> list[list[T]]:
    """For each that is wanted, what `compute` finds for it, among the sources of a sample."""

    def sources(some: Sequence[Wanted], shares: Sequence[Sequence[Share]]) -> list[Source]:
        return [Source(one.info, own).within(one.within) for one, own in zip(some, shares)]

    def read(some: Sequence[Wanted], shares: Sequence[Sequence[Share]]) -> Sequence[tuple[int, T]]:
        sample = Sample(results.folder, sources(some, shares), metrics)
        return compute(sample) if sample.tracks else []

    found: list[list[T]] = [[] for _ in wanted]
    for chunk in chunks(sources(wanted, [results.shares(one.info) for one in wanted])):
        some = wanted[chunk]
        for source, item in results.read_many([one.info for one in some], partial(read, some)):
            found[chunk.start + source].append(item)
    return found


def statistics(sample: Sample, options: Options) -> list[tuple[int, Series]]:
    """Every series of a sample of one table, with the place of its source."""
    table = sample.tracks[0].info.curve.table
    if table == "populations":  # a population estimates nothing but the mean
        estimators = Estimators(sample, sample.digests())
        return series_of(estimators, {MEAN: estimators.mean()})
    signed, levels = table == "measures", list(dict.fromkeys([0.5, *options.quantiles]))
    ranks = [quantile_ranks(sample.trials, level) for level in levels]
    tails = {} if signed else {limit: tail_limits(sample, limit) for limit in options.tails}
    last = sample.trials[:, None] - 1
    tally = sample.tally([some.clip(0, last) for some in ranks], list(tails.values()))
    estimators = Estimators(sample, tally.digests)
    if signed:
        found = {MEAN: estimators.signed_mean()}
    else:
        found = {MEAN: estimators.mean(), TYPICAL: estimators.typical()}
    for level, some, order in zip(levels, ranks, tally.orders):
        found[Statistic("quantile", level)] = estimators.quantile(level, some, order, signed)
    for (limit, limits), exceeding in zip(tails.items(), tally.exceeding):
        found[Statistic("tail", limit)] = estimators.tail(limits, exceeding)

    def defined(series: Series) -> bool:
        """Only an error has tails, and one at the width of bins only if the learner has some."""
        if series.statistic.kind != "tail":
            return True
        return series.metric == "error" and (series.info.has_bins or series.statistic != BEYOND_BIN)

    return [pair for pair in series_of(estimators, found, signed) if defined(pair[1])]


def series_of(
    estimators: Estimators, found: dict[Statistic, Values], signed: bool = False
) -> list[tuple[int, Series]]:
    """Cut the values of a sample's cells into a series for each track and statistic."""
    series = []
    for track, floor_at in zip(estimators.sample.tracks, estimators.floors_at()):
        named = partial(Series, info=track.info, metric=track.metric, floor_at=floor_at)
        for statistic, values in found.items():
            one = named(*values.arrays(track.cells), statistic=statistic, signed=signed)
            series.append((track.source, one))
    return series
