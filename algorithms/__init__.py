"""The mathematics: live searches, the capacity of a finite class, and what plug-ins are made of.

Each name loads when it is first used, so importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from algorithms import circle, grid, line, stream, vectors
    from algorithms.capacity.model import model_capacity, threshold_table
    from algorithms.channel import Channel
    from algorithms.errors import BadParameter, Unsupported
    from algorithms.live.halfspace import HalfspaceSearch
    from algorithms.live.threshold import ThresholdSearch
    from algorithms.problem import Problem
    from algorithms.steps import ERASED, routine, step

__all__ = [
    "ERASED",
    "BadParameter",
    "Channel",
    "HalfspaceSearch",
    "Problem",
    "ThresholdSearch",
    "Unsupported",
    "circle",
    "grid",
    "line",
    "model_capacity",
    "routine",
    "step",
    "stream",
    "threshold_table",
    "vectors",
]

_HOMES = {
    "ERASED": "steps",
    "BadParameter": "errors",
    "Channel": "channel",
    "HalfspaceSearch": "live.halfspace",
    "Problem": "problem",
    "ThresholdSearch": "live.threshold",
    "Unsupported": "errors",
    "model_capacity": "capacity.model",
    "routine": "steps",
    "step": "steps",
    "threshold_table": "capacity.model",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
