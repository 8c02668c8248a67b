"""The sections of the report. A new one is a file here and a row of `SECTIONS`."""

from collections.abc import Callable

from analysis.report.content import Section
from analysis.report.sections import errors, gains, measures, scaling, stopping, verdicts
from analysis.tables.study import Study

SECTIONS: list[Callable[[Study], Section | None]] = [
    stopping.section,
    gains.section,
    verdicts.section,
    errors.section,
    measures.section,
    scaling.section,
]
"""In the order of the page. Each gives None if the study has nothing for it."""
