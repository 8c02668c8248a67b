"""The conditions that rows of the theory's tables may name, and the look-up of a row.

A row's conditions are text, such as "bounded, mean, not flat". All of them must hold. They follow
from the facts in the footers, so a user's learner or channel gets its theorems as ours do.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import TypeVar
from weakref import WeakKeyDictionary

from analysis.stats.series import BEYOND_BIN, MEAN, Series
from analysis.store.curve_info import WORST, CurveInfo

Row = TypeVar("Row", bound=tuple)
_KNOWN: WeakKeyDictionary[Series, dict[str, object]] = WeakKeyDictionary()


def first_row(table: Iterable[Row], known: Mapping[str, object]) -> Row | None:
    """The first row whose conditions, which are its first column, all hold."""
    for row in table:
        for name, wanted in _parsed(row[0]):
            if bool(known[name]) is not wanted:
                break
        else:
            return row
    return None


@cache
def _parsed(text: str) -> list[tuple[str, bool]]:
    return [(one.removeprefix("not "), not one.startswith("not ")) for one in text.split(", ")]


def conditions(series: Series) -> dict[str, object]:
    """Each series is looked up in several tables, so its conditions are worked out once."""
    if series not in _KNOWN:
        _KNOWN[series] = _conditions(series)
    return _KNOWN[series]


def _conditions(series: Series) -> dict[str, object]:
    curve, facts = series.info.curve, series.info.facts
    # `uneven` sees x, but is built to obey the margin condition with its κ and μ.
    covered = facts.linear and (facts.margin_only or curve.channel.name == "uneven")
    retuned = set(facts.overrides) - ({"tuning"} if facts.guarantee == "castro_nowak" else set())
    return {
        # The problem
        "linear": facts.linear,
        "covered": covered,
        "pool": series.info.on_pool,
        "table": curve.task.name == "table",
        "stated": series.stated_rate,
        "d = 1": curve.d == 1,
        "uniform": curve.target is None,
        "worst": curve.target == WORST,
        # The noise
        "informative": series.info.informative,
        "bounded": covered and facts.kappa == 1,
        "κ > 1": covered and facts.kappa > 1,
        "κ ≥ 1.5": covered and facts.kappa >= 1.5,
        "κ = 2": covered and facts.kappa == 2,
        "capacity": facts.margin_only and (facts.capacity or 0.0) > 1e-12,
        "flips": facts.flips,
        "symmetric": facts.p0 == facts.p1,
        "two_point": covered and curve.channel.name == "two_point" and facts.own_targets,
        "one slope": curve.channel.name in ("tsybakov", "logistic", "probit"),
        "smooth": covered and facts.kappa > 1 and _is_smooth(series.info),
        # The learner
        "active": facts.active,
        "knows shape": facts.knows == "shape",
        "well specified": covered and not facts.misspecified,
        "as proved": covered and not (facts.misspecified or retuned) and series.info.informative,
        "own bins": set(facts.overrides) <= {"bins", "alpha", "tuning"},
        "theorem tuning": curve.learner.parameters.get("tuning") == "theorem",
        # What is measured
        "built-in metric": series.metric in ("error", "excess_risk", "regret"),
        "risk": series.metric == "excess_risk",
        "regret": series.metric == "regret",
        "mean": series.statistic == MEAN,
        "tail": series.statistic.kind == "tail",
        "beyond bin": series.statistic == BEYOND_BIN,
    }


def _is_smooth(info: CurveInfo) -> bool:
    """Whether η is known to have no jump and never to be clipped at 0 or 1."""
    curve, facts = info.curve, info.facts
    if curve.channel.name != "tsybakov":
        return curve.channel.name in ("logistic", "probit")
    reach = curve.channel.parameters.get("epsilon0")
    reach = min(reach, 1.0) if isinstance(reach, int | float) else 1.0
    return facts.mu * reach ** (facts.kappa - 1) <= 0.5
