"""The choices that an analysis leaves to the user."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

from analysis.errors import AnalysisError

BIN_WIDTH = "bin_width"
EXPONENTIAL, POWER = LAWS = ("exponential", "power")


@dataclass(frozen=True)
class Options:
    quantiles: tuple[float, ...] = ()
    """Levels of further quantiles, beside the median."""
    tails: tuple[float | str, ...] = ()
    """Each ε of a P(error > ε); "bin_width" is a grid learner's own."""
    worst: bool = False
    """Whether to add the worst over the fixed targets. A channel's own targets always get it."""
    n_min: int | None = None
    """The start of the fit window, in place of the rule's."""
    n_max: int | None = None
    common_window: bool = False
    """Whether to fit the learners of one setting on the same n."""
    law: str | None = None
    """The law to fit, in place of the one that the theory has for each curve."""
    expect: float | None = None
    """An exponent to judge the curves against, in place of the theory's."""
    figures: int = 16
    """The most figures to draw."""

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Check options as a config, the command line or a call gives them. None is unset."""
        known = [field.name for field in fields(cls)]
        for key in given:
            if key not in known:
                raise AnalysisError(f"analysis.{key} is unknown: choose from {', '.join(known)}")
        quantiles = [
            _number("quantiles", level, "between 0 and 1", lambda level: 0 < level < 1)
            for level in as_list(given.get("quantiles"))
        ]
        tails = [
            limit
            if limit == BIN_WIDTH
            else _number("tails", limit, f"between 0 and 1, or {BIN_WIDTH}", lambda e: 0 < e < 1)
            for limit in as_list(given.get("tails"))
        ]
        for key in ("worst", "common_window"):
            if not isinstance(given.get(key), bool | None):
                raise AnalysisError(f"analysis.{key}={given[key]!r}: must be true or false")
        n_min, n_max = (_whole(key, given.get(key), least=1) for key in ("n_min", "n_max"))
        if n_min is not None and n_max is not None and n_min >= n_max:
            raise AnalysisError(f"analysis.n_min={n_min}: must be below n_max={n_max}")
        law = given.get("law")
        if law is not None and law not in LAWS:
            raise AnalysisError(f"analysis.law={law!r}: must be {' or '.join(LAWS)}")
        expect = given.get("expect")
        if expect is not None:
            expect = _number("expect", expect, "an exponent above 0", lambda exponent: exponent > 0)
        figures = _whole("figures", given.get("figures"), least=0)
        return cls(
            quantiles=tuple(sorted(set(quantiles))),
            tails=tuple(dict.fromkeys(tails)),
            worst=bool(given.get("worst")),
            n_min=n_min,
            n_max=n_max,
            common_window=bool(given.get("common_window")),
            law=law,
            expect=expect,
            figures=cls.figures if figures is None else figures,
        )


def as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str) or not hasattr(value, "__iter__") else list(value)


def _number(key: str, value: Any, allowed: str, valid: Callable[[float], bool]) -> float:
    try:
        number = math.nan if isinstance(value, bool) else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not (math.isfinite(number) and valid(number)):
        raise AnalysisError(f"analysis.{key}={value!r}: must be {allowed}")
    return number


def _whole(key: str, value: Any, least: int) -> int | None:
    if value is None:
        return None
    allowed = f"a whole number of at least {least}"
    return int(_number(key, value, allowed, lambda count: least <= count == int(count)))
