"""One reading of a results folder: every statistic of every curve, judged."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from analysis.options import BIN_WIDTH, EXPONENTIAL, Options
from analysis.stats.estimators import estimate
from analysis.stats.measures import samples, summarise
from analysis.stats.series import BEYOND_BIN, MEAN, MEDIAN, TYPICAL, Series
from analysis.stats.worst import worst_of_targets
from analysis.store.curve_info import WORST, CurveInfo, reading_order
from analysis.store.parts import METRICS
from analysis.store.results import Results
from analysis.theory.verdicts import FASTER, Finding, findings


@dataclass(frozen=True)
class Study:
    results: Results
    options: Options
    """The last run's. Each finding has those of its own curve."""
    findings: list[Finding]

    @cached_property
    def headlines(self) -> list[Finding]:
        return headlines(self.findings)

    @cached_property
    def measures(self) -> list[Series]:
        """The statistics of the user's own metrics. One with several versions is `name@version`."""
        results = self.results
        read = [
            (info, metric, source.curve.measure.version, cells)
            for info in results.infos
            if results.selection.shows(info.curve)
            for source in results.measures(info)
            if source.curve.measure
            for metric, cells in results.read(source, partial(samples, results.folder)).items()
        ]
        versions = defaultdict(set)
        for info, metric, version, _ in read:
            if version != info.curve.learner.version:  # a report goes with its learner
                versions[metric].add(version)
        levels = {finding.series.info: finding.options.quantiles for finding in self.findings}
        return [
            series
            for info, metric, version, cells in read
            for name in [
                f"{metric}@{version}"
                if len(versions[metric]) > 1 and version in versions[metric]
                else metric
            ]
            for series in summarise(info, name, cells, levels.get(info, ()))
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


def measure(
    results: Results, given: Mapping[str, Any], metrics: Sequence[str] = METRICS
) -> list[Series]:
    """The series of every curve, and of the worst targets. `given` has the caller's options."""
    series: list[Series] = []
    for info in results.infos:
        options = results.options(given, info.curve)
        reader = partial(estimate, results.folder, info, options=options, metrics=metrics)
        series += results.read(info, reader)
    results.require_rows()
    series += worst_of_targets(series, lambda worst: results.options(given, worst).worst)
    series = [one for one in series if results.selection.shows(one.info.curve)]
    return sorted(series, key=lambda one: reading_order(one.info.curve))


def study(results: Results, given: Mapping[str, Any]) -> Study:
    options = results.options(given)
    curves: dict[CurveInfo, list[Series]] = defaultdict(list)
    for series in measure(results, given):
        curves[series.info].append(series)
    found = [
        findings(series, results.options(given, info.curve)) for info, series in curves.items()
    ]
    return Study(results, options, [finding for some in found for finding in some])


def headlines(everything: Iterable[Finding]) -> list[Finding]:
    """The findings that answer the user's question; the CSV files have all of them.

    A suspect finding is never hidden: a curve that has one shows at least one.
    """
    everything = list(everything)
    paired = {f.series.info.curve for f in everything if f.series.info.curve.target == WORST}

    def speaks(finding: Finding) -> bool:
        info = finding.series.info
        curve = info.curve
        if info.facts.own_targets and curve.target != WORST:
            return curve.with_target(WORST) not in paired and _is_headline(finding)
        return _is_headline(finding)

    chosen = {finding for finding in everything if speaks(finding)}
    flagged = {f.series.info for f in chosen if f.verdict.words == FASTER}
    for finding in everything:
        if finding.series.info not in flagged and finding.verdict.words == FASTER:
            chosen.add(finding)
            flagged.add(finding.series.info)
    return [finding for finding in everything if finding in chosen]


def _is_headline(finding: Finding) -> bool:
    series = finding.series
    info, statistic = series.info, series.statistic
    if statistic not in (MEAN, TYPICAL, MEDIAN):  # it was asked for
        return series.metric == "error"
    if info.facts.rates:  # the first rate that the task states is its main one
        return series.stated_rate is info.facts.rates[0]
    if info.on_pool and info.law != EXPONENTIAL:
        return statistic == MEAN and series.metric != "excess_risk"
    if info.facts.kappa > 1 or info.facts.rates:
        return statistic == MEAN and series.metric != "error"
    if series.metric == "excess_risk":
        return finding.upper is not None
    if statistic == MEAN and info.curve.estimator == "plain":
        judged = finding.rate is not None or finding.lower is not None
        return judged and (finding.fit is not None or info.law == EXPONENTIAL)
    return statistic != MEDIAN
