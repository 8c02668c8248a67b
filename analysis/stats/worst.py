"""The worst over the fixed targets of curves that are otherwise alike."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from algorithms.spec import CurveSpec
from analysis.stats.estimators import NEGLIGIBLE
from analysis.stats.series import FLAWS, FLOORED, MEAN, Series, Statistic, half_width, log2
from analysis.store.curve_info import WORST, CurveInfo


def worst_of_targets(
    series: Iterable[Series], requested: Callable[[CurveSpec], bool]
) -> list[Series]:
    """Only a channel's own targets are combined unless their worst curve is `requested`."""
    families: dict[tuple[CurveSpec, str, Statistic], list[Series]] = defaultdict(list)
    for one in series:
        curve = one.info.curve
        if curve.target is not None and (
            one.info.facts.own_targets or requested(curve.with_target(WORST))
        ):
            families[curve.with_target(WORST), one.metric, one.statistic].append(one)
    infos: dict[CurveSpec, CurveInfo] = {}
    found = []
    for (curve, metric, _), members in families.items():
        n = np.array(sorted(set.intersection(*(set(one.n) for one in members))), dtype=np.int64)
        # Sweeps with other options can leave a quantile to some of the targets only.
        complete = len(members) >= len(families.get((curve, metric, MEAN), ()))
        if complete and len(members) > 1 and len(n) > 0:
            if curve not in infos:
                infos[curve] = _info(curve, [one.info for one in members])
            found.append(_worst(infos[curve], [one.at(n) for one in members]))
    return found


def _info(curve: CurveSpec, members: Sequence[CurveInfo]) -> CurveInfo:
    """Its `gap` is the distance between the outermost targets."""
    first, cells = members[0], {}
    for n, facts in first.cells.items():
        thresholds = [one.cells.get(n, {}).get("threshold", np.nan) for one in members]
        cells[n] = {**facts, "threshold": np.nan, "gap": float(np.ptp(thresholds))}
    return replace(first, curve=curve, cells=cells, name=first.name._replace(target="worst target"))


def _worst(info: CurveInfo, members: Sequence[Series]) -> Series:
    def field(name: str) -> np.ndarray:
        return np.array([getattr(one, name) for one in members])

    first, values, groups = members[0], field("value"), field("groups")
    value = values.max(axis=0)
    # The largest of several estimates is too large by luck, so each lower end is widened as
    # Bonferroni has it. The upper end errs only if the truly worst target's own does.
    unit = np.ones(1)
    widening = half_width(unit, groups, 0.05 / len(members)) / half_width(unit, groups)
    with np.errstate(invalid="ignore"):
        lows = np.where(values > 0, values * (field("low") / values) ** widening, 0.0)
        behind = np.where(values == value, 0.0, log2(values) - log2(value))
    marks = np.bitwise_or.reduce(field("marks"))
    if first.statistic == MEAN:
        # A learner can answer a target at 0 exactly. That moves a mean by less than the floor.
        marks[info.floor <= NEGLIGIBLE * value] &= ~FLAWS[FLOORED]
    return Series(
        first.n,
        field("trials").min(axis=0),
        groups.min(axis=0),
        value,
        lows.max(axis=0),
        field("high").max(axis=0),
        (behind[..., None] + field("shifts")).max(axis=0),
        marks,
        field("strained").max(axis=0),
        info=info,
        metric=first.metric,
        statistic=first.statistic,
        floor_at=min(series.floor_at for series in members),
        failed=sorted(failure for series in members for failure in series.failed),
    )
