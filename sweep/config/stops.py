"""The keys `stop.tolerance` and `stop.delta`."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from algorithms.spec import Stop
from sweep import console, values
from sweep.config.compose import defaults
from sweep.errors import SweepError

_SMALLEST_DELTA = 1e-100


def parse(given: Mapping[str, Any]) -> list[Stop | None]:
    """Every pair of a tolerance and a δ; or only None, for a fixed budget."""
    allowed = f"from {_SMALLEST_DELTA:g} to 0.5; for a confidence of 95% it is 0.05"
    deltas = [
        values.real("stop.delta", delta, allowed, lambda delta: _SMALLEST_DELTA <= delta <= 0.5)
        for delta in values.listed("stop.delta", given["stop"]["delta"])
    ]
    if given["stop"]["tolerance"] is None:
        if deltas != [float(defaults()["stop"]["delta"])]:
            raise SweepError("stop.delta needs stop.tolerance, the width of interval to stop at")
        return [None]
    tolerances = [
        values.real("stop.tolerance", width, "above 0 and below 1", lambda width: 0 < width < 1)
        for width in values.listed("stop.tolerance", given["stop"]["tolerance"])
    ]
    if given["metrics"] != defaults()["metrics"]:
        console.note("metrics has no effect: a search that stops records its labels and its error.")
    return [Stop(*pair) for pair in dict.fromkeys(product(tolerances, deltas))]


def record(stops: Sequence[Stop | None]) -> dict[str, Any]:
    """The keys that give these stops, in the form of an experiment file."""
    axes = zip(Stop._fields, zip(*filter(None, stops)))
    return {"stop": {name: list(dict.fromkeys(axis)) for name, axis in axes}} if stops[0] else {}
