"""When a curve has enough trials for a sweep's `precision`. Digests are all that it needs."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from analysis.options import EXPONENTIAL, Options
from analysis.stats.estimators import Estimators
from analysis.stats.fitting import windows
from analysis.stats.reading import series_of
from analysis.stats.searches import count_stops
from analysis.stats.series import DOMINATED, TYPICAL, Series, Stack, log2
from analysis.stats.tally import Sample, Source, chunks
from analysis.store.curve_info import CurveInfo
from analysis.store.digest import GROUPS
from analysis.store.overlap import Block, Share
from analysis.store.reading import Reader


def tight(
    reader: Reader, wanted: Sequence[tuple[CurveInfo, Sequence[Share], Block]], precision: float
) -> list[bool]:
    """For each curve, whether its 95% intervals over exactly a block are within ±`precision`.

    Under a power law, and for resampling, that is asked of the mean error and the mean excess
    risk at each n. Under an exponential law no number of trials makes a mean reliable at large n,
    so it is asked of the logarithm of each typical error, and of their exponent. Of searches
    that stop, it is asked of the mean number of labels.
    """
    checks: dict[Callable[..., Iterator[int]], dict[int, Source]] = defaultdict(dict)
    for index, (info, shares, block) in enumerate(wanted):
        source = Source(info, shares).within([block])
        held = sum(len(n) * len(trials) for share in source.shares for n, trials in share.blocks)
        lucky = info.plain and len(block.trials) < GROUPS  # so few can look tight by luck
        if held == len(block.budgets) * len(block.trials) and not lucky:
            exponential = info.plain and info.law == EXPONENTIAL
            check = (
                _loose_labels if info.curve.stop else _loose_logs if exponential else _loose_means
            )
            checks[check][index] = source
    found = set()
    for check, sources in checks.items():
        indices, some = list(sources), list(sources.values())
        for chunk in chunks(some):
            loose = {indices[chunk][source] for source in check(reader, some[chunk], precision)}
            found |= set(indices[chunk]) - loose
    return [index in found for index in range(len(wanted))]


def _loose_labels(reader: Reader, sources: Sequence[Source], precision: float) -> Iterator[int]:
    """Once a trial is capped, no further trials can give the mean."""
    for source, stops in count_stops(Sample(reader, sources), percentile=False):
        if stops.mean and not np.ptp(stops.mean.interval) / 2 <= precision * stops.mean.value:
            yield source


def _loose_means(reader: Reader, sources: Sequence[Source], precision: float) -> Iterator[int]:
    sample = Sample(reader, sources, ("error", "excess_risk"))
    mean = Estimators(sample, sample.digests()).mean()
    near = ((mean.high - mean.low) / 2 <= precision * mean.value) & ~mean.flaws[DOMINATED]
    yield from (track.source for track in sample.tracks if not near[track.cells].all())


def _loose_logs(reader: Reader, sources: Sequence[Source], precision: float) -> Iterator[int]:
    sample = Sample(reader, sources, ("error",))
    estimators = Estimators(sample, sample.digests())
    by_length: dict[int, dict[int, Series]] = defaultdict(dict)
    for source, series in series_of(estimators, {TYPICAL: estimators.typical()}):
        by_length[len(series.n)][source] = series
    for some in by_length.values():
        typical = Stack.of(list(some.values()))
        half = (log2(typical.high) - log2(typical.low)) / 2
        near = (half <= precision * np.maximum(-typical.logs, 1.0)) | ~typical.reliable
        # A curve that hardly falls is measured against the best rate, or it would never be done.
        best = typical.each(lambda one: (one.info.facts.capacity or 0.0) / one.info.angles)[:, 0]
        exponent = windows(typical, Options()).exponent
        wide = np.ptp(exponent.interval, axis=0) / 2 > precision * np.maximum(exponent.value, best)
        yield from np.array(list(some))[wide | ~near.all(axis=1)].tolist()
