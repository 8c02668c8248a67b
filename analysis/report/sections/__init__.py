"""The sections of the report. A new one is a file here and a row of `SECTIONS`."""

from collections.abc import Callable

from analysis.report.content import Section
from analysis.report.sections import (
    errors,
    gains,
    measures,
    ranks,
    scaling,
    stopping,
    verdicts,
    worst,
)
from analysis.tables.study import Study

SECTIONS: list[Callable[[Study], Section | None]] = [
    worst.section,
    stopping.section,
    ranks.section,
    gains.section,
    verdicts.section,
    errors.section,
    measures.section,
    scaling.section,
]
"""In the order of the page, but for those that lead. One gives None if it has nothing to say."""
