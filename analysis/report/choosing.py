"""The one statistic that a figure or a table for a paper shows, and the user's names for curves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from analysis.errors import AnalysisError
from analysis.stats.series import MEAN, Series
from analysis.store.curve_info import CurveInfo, Name
from analysis.store.results import Outs, Results
from analysis.tables.study import Study, study
from analysis.theory.verdicts import Judgement


class Chosen(NamedTuple):
    study: Study
    series: list[Series]
    """One for each curve."""
    findings: list[Judgement]
    """Theirs; a metric of the user's has none."""

    @classmethod
    def of(
        cls,
        out: Outs,
        metric: str | None,
        statistic: str | None,
        options: Mapping[str, Any],
        default: str | None = None,
    ) -> Self:
        """What is None is that by which most curves are judged, unless there is a `default`."""
        kind, _, level = (statistic or "").partition("_")
        levelled = kind in ("quantile", "tail")
        options = {**options, f"{kind}s": [level]} if levelled else options
        found = study(Results(out, options), options)
        judged = {finding.series: finding for finding in found.findings}
        every = [*judged, *found.measures]
        if not every:
            raise AnalysisError(
                "the chosen curves are searches that stop, and have no value at each n: the report"
                " draws them, and analysis.summarize_stops gives their numbers"
            )
        main = main_series(found) or every[0]
        metric = metric or main.metric
        wanted = [series for series in every if series.metric == metric]
        _require("metric", metric, wanted, [series.metric for series in every])
        held = [series.statistic.name for series in wanted]
        if levelled:  # 1e-3 and 0.001 are one level
            asked = kind, getattr(found.options, f"{kind}s")[0]
            wanted = [series for series in wanted if series.statistic == asked]
        else:
            usual = default or main.statistic.name
            statistic = statistic or (usual if usual in held else MEAN.name)
            wanted = [series for series in wanted if series.statistic.name == statistic]
        _require("statistic", statistic, wanted, held)
        return cls(found, wanted, [judged[series] for series in wanted if series in judged])


def main_series(found: Study) -> Series | None:
    """One with the metric and the statistic by which the most curves are judged."""
    headlines = [finding.series for finding in found.headlines]
    counts = Counter((series.metric, series.statistic) for series in headlines)

    def weight(series: Series) -> tuple[bool, int, bool]:
        usual = series.statistic.kind in ("mean", "typical") and series.metric != "regret"
        return usual, counts[series.metric, series.statistic], series.statistic != MEAN

    return max(headlines, key=weight, default=None)


def _require(name: str, value: str | None, found: Sequence[Any], held: Sequence[str]) -> None:
    if not found:
        known = ", ".join(dict.fromkeys(held))
        raise AnalysisError(f"{name}={value!r}: the chosen curves have {known}")


def plain(text: str) -> str:
    """Only the user's own labels may hold mathematics."""
    return text.replace("$", r"\$")


def relabelled(info: CurveInfo, labels: Mapping[str, str] | None) -> Name:
    """Its name, with the user's label for its learner."""
    name, algorithm, labels = Name(*map(plain, info.name)), info.curve.learner.name, labels or {}
    if info.name.learner in labels:
        return name._replace(learner=labels[info.name.learner])
    if algorithm in labels:
        details = name.learner.removeprefix(plain(algorithm))
        return name._replace(learner=labels[algorithm] + details)
    return name
