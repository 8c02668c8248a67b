"""From a results folder to summaries, exponents, verdicts and a report. See docs/results.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from analysis.errors import AnalysisError
    from analysis.report.outputs import analyze
    from analysis.store.results import load
    from analysis.tables.comparison import compare
    from analysis.tables.inverse import labels_needed
    from analysis.tables.scaling import fit_scaling
    from analysis.tables.summary import fit_rates, summarize

__all__ = [
    "AnalysisError",
    "analyze",
    "compare",
    "fit_rates",
    "fit_scaling",
    "labels_needed",
    "load",
    "summarize",
]

# Actors import this package to encode parts, and should not pay for polars, scipy or matplotlib.
_MODULES = {
    "AnalysisError": "errors",
    "analyze": "report.outputs",
    "compare": "tables.comparison",
    "fit_rates": "tables.summary",
    "fit_scaling": "tables.scaling",
    "labels_needed": "tables.inverse",
    "load": "store.results",
    "summarize": "tables.summary",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
