"""One reading of a results folder: every statistic of every curve, judged."""

import gc
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

from analysis.options import BIN_WIDTH, EXPONENTIAL, Options
from analysis.stats.reading import Wanted, estimate
from analysis.stats.series import BEYOND_BIN, MEAN, MEDIAN, TYPICAL, Series
from analysis.stats.worst import worst_of_targets
from analysis.store.curve_info import WORST, CurveInfo, reading_order
from analysis.store.overlap import Block
from analysis.store.results import Results
from analysis.theory.verdicts import FASTER, Judgement, judge


@dataclass(frozen=True)
class Study:
    results: Results
    options: Options
    """The last run's. Each judgement has those of its own curve."""
    findings: list[Judgement]

    @cached_property
    def headlines(self) -> list[Judgement]:
        return headlines(self.findings)

    @cached_property
    def measures(self) -> list[Series]:
        """The statistics of the user's own metrics. One with several versions is `name@version`."""
        return [series for some in self._measures.values() for series in some]

    @cached_property
    def _measures(self) -> dict[CurveInfo, list[Series]]:
        """By the stored rows that they come from."""
        results = self.results
        curves = {
            source: info
            for info in results.infos
            if results.selection.shows(info.curve)
            for source in results.measures(info)
        }
        wanted = [Wanted(source, self._options_of(info)) for source, info in curves.items()]
        read = dict(zip(curves, estimate(results, wanted)))
        versions: dict[str, set[str]] = defaultdict(set)
        for source, some in read.items():
            for series in some:
                versions[series.metric] |= _own_version(source)

        def named(source: CurveInfo, series: Series) -> Series:
            own = _own_version(source) if len(versions[series.metric]) > 1 else ()
            return replace(series, info=curves[source], metric="@".join([series.metric, *own]))

        return {source: [named(source, one) for one in some] for source, some in read.items()}

    def _options_of(self, info: CurveInfo) -> Options:
        return self._options.get(info) or Options()

    @cached_property
    def _options(self) -> dict[CurveInfo, Options]:
        return {judgement.series.info: judgement.options for judgement in self.findings}

    def failed(self, info: CurveInfo) -> Mapping[int, str]:
        """The cause at each n at which a curve's trials failed."""
        return self.results.failed(info.curve)

    def within(self, wanted: Sequence[tuple[Series, Block]]) -> list[Series]:
        """Each of these series again, over only a block of its rows. A measure must be one of
        `measures`, or some cells of one."""
        sources = {
            (series.info, series.metric): source
            for source, some in (self._measures if any(s.signed for s, _ in wanted) else {}).items()
            for series in some
        }
        asked = [
            Wanted(
                sources.get((one.info, one.metric), one.info), self._options_of(one.info), [rows]
            )
            for one, rows in wanted
        ]
        return [
            replace(again, info=one.info, metric=one.metric)
            for (one, _), found in zip(wanted, estimate(self.results, asked))
            for again in found
            if again.statistic == one.statistic and again.metric == one.metric.partition("@")[0]
        ]

    def notes(self) -> list[str]:
        """The folder's, and one for each option that had nothing to act on."""
        notes, series = self.results.notes(), [finding.series for finding in self.findings]
        if self.options.worst and all(one.info.curve.target != WORST for one in series):
            notes.append("There is no worst target: no two curves differ only in a fixed target.")
        if BIN_WIDTH in self.options.tails and all(one.statistic != BEYOND_BIN for one in series):
            notes.append("There is no P(error > bin width): no learner here has bins.")
        used = {finding.options for finding in self.findings}
        differing = [
            name
            for name in vars(self.options)
            if name != "figures" and len({getattr(options, name) for options in used}) > 1
        ]
        if differing:
            notes.append(
                f"The sweeps in this folder differ in {', '.join(differing)}, and each curve keeps"
                " its own sweep's. An option given to python -m analysis holds for all curves."
            )
        return notes


def _own_version(source: CurveInfo) -> set[str]:
    """That of a measure, unless it is a learner's report, which goes with its learner."""
    curve = source.curve
    return {curve.measure.version} - {curve.learner.version} if curve.measure else set()


def measure(
    results: Results, given: Mapping[str, Any], metrics: Collection[str] | None = None
) -> list[Series]:
    """The series of every curve, and of the worst targets. `given` has the caller's options."""
    infos = [info for info in results.infos if not info.curve.stop]
    wanted = [Wanted(info, results.options(given, info.curve)) for info in infos]
    series = [one for some in estimate(results, wanted, metrics) for one in some]
    results.require_rows()
    if worst := worst_of_targets(series, cache(lambda curve: results.options(given, curve).worst)):
        place = cache(lambda info: reading_order(info.curve, info.data))
        series = sorted([*series, *worst], key=lambda one: place(one.info))
    return [one for one in series if results.selection.shows(one.info.curve)]


@contextmanager
def without_collector() -> Iterator[None]:
    """An analysis makes many objects and no garbage, so Python's search for cycles only costs."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


@without_collector()
def study(results: Results, given: Mapping[str, Any]) -> Study:
    options = results.options(given)
    found = judge(measure(results, given), lambda info: results.options(given, info.curve))
    return Study(results, options, found)


def headlines(everything: Iterable[Judgement]) -> list[Judgement]:
    """The findings that answer the user's question; the CSV files have all of them.

    A suspect finding is never hidden: a curve that has one shows at least one.
    """
    everything = list(everything)
    paired = {f.series.info.curve for f in everything if f.series.info.curve.target == WORST}

    def speaks(finding: Judgement) -> bool:
        info = finding.series.info
        curve = info.curve
        if info.facts.own_targets and curve.target != WORST:
            return curve.with_target(WORST) not in paired and _is_headline(finding)
        return _is_headline(finding)

    chosen = {finding for finding in everything if speaks(finding)}
    flagged = {f.series.info for f in chosen if f.words == FASTER}
    for finding in everything:
        if finding.series.info not in flagged and finding.words == FASTER:
            chosen.add(finding)
            flagged.add(finding.series.info)
    return [finding for finding in everything if finding in chosen]


def _is_headline(finding: Judgement) -> bool:
    series = finding.series
    info, statistic = series.info, series.statistic
    if statistic not in (MEAN, TYPICAL, MEDIAN):  # it was asked for
        return series.metric == "error"
    if info.facts.worst_case:
        return finding.assessment.case.searched
    if info.facts.rates:  # the first rate that the task states is its main one
        return series.stated_rate is info.facts.rates[0]
    if info.on_pool and info.law != EXPONENTIAL:
        return statistic == MEAN and series.metric != "excess_risk"
    if info.facts.kappa > 1:
        return statistic == MEAN and series.metric != "error"
    if series.metric == "excess_risk":
        return finding.upper is not None
    if statistic == MEAN and info.plain:
        judged = finding.assessment.limit is not None or finding.lower is not None
        return judged and (info.law == EXPONENTIAL or finding.fitted)
    return statistic != MEDIAN
