"""report.html: one file with everything in it. It needs no network, and reads without scripts."""

import base64
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import jinja2
import polars as pl
import yaml

from analysis.report import latex
from analysis.report.commands import commands
from analysis.report.content import Panel, Section, Sheet
from analysis.store.files import Files
from analysis.store.runs import versions
from analysis.tables.study import Study
from analysis.tables.summary import to_csv

if TYPE_CHECKING:
    from analysis.report.drawing import Drawn

_FIRST_ROWS = 25
"""A longer table shows these until the reader asks for all."""
_LONG_WORD = re.compile(r"\S{24}")
_MARKS = {
    **dict.fromkeys(("slope", "passive"), "A slope is no bound: its height means nothing."),
    "predicted": "Dashes mark the theory at the values that were run.",
}


def render(
    study: Study,
    sections: Sequence[Section],
    figures: Sequence["Drawn"],
    notes: Sequence[str],
    to: Files,
    given: Mapping[str, Any],
) -> str:
    """`to` is the folder that the page goes into, and `given` has the caller's options."""
    results = study.results
    shown = [one for one in sections if one.charts or any(table.rows for table in one.sheets)]
    return _template().render(
        name=to.root.rpartition("/")[2],
        curves=len(results.infos),
        selection=results.selection,
        notes=notes,
        sections=shown,
        figures={figure.chart.name: figure for figure in figures},
        terms={word: meaning for section in shown for word, meaning in section.terms.items()},
        commands="\n".join(commands(results, to, given)),
        runs=results.runs[::-1],
        versions=versions(),
        options=vars(study.options),
        first_rows=_FIRST_ROWS,
    )


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.report", "page"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {
        "address": _address,
        "caption": _caption,
        "csv": _csv,
        "latex": latex.tabular,
        "yaml": partial(
            yaml.safe_dump, default_flow_style=None, sort_keys=False, allow_unicode=True
        ),
    }
    environment.tests["unbreakable"] = _LONG_WORD.search
    return environment.get_template("report.html.jinja")


def _address(content: bytes | str, kind: str) -> str:
    """An address that holds the file itself, so that a plain link can save it."""
    data = content.encode() if isinstance(content, str) else content
    return f"data:{kind};base64,{base64.b64encode(data).decode()}"


def _caption(figure: "Drawn") -> str:
    panels = [panel for panel in figure.panels if isinstance(panel, Panel)]
    sentences = ["; ".join(panel.title for panel in panels) + "."]
    sentences += [
        f"{'Bands' if panel.marks == 'bands' else 'Bars'} are 95% intervals." for panel in panels
    ]
    if not all(curve.reliable.all() for panel in panels for curve in panel.curves):
        sentences.append("Hollow markers are unreliable.")
    sentences += [_MARKS.get(line.style, "") for panel in panels for line in panel.references]
    return " ".join(filter(None, dict.fromkeys(sentences)))


def _csv(table: Sheet) -> str:
    """With numbers in full, and each end of an interval in a column of its own."""
    columns: dict[str, Any] = {}
    for heading, cells in zip(table.header, zip(*table.rows)):
        name, width = heading.removesuffix(" (95% interval)"), max(len(c.numbers) for c in cells)
        if any(cell.text and not cell.numbers for cell in cells):
            columns[name] = [cell.text or None for cell in cells]
            name += " value"
        for place, suffix in enumerate(("", " low", " high")[:width]):
            columns[name + suffix] = [
                cell.numbers[place] if place < len(cell.numbers) else None for cell in cells
            ]
    return to_csv(pl.DataFrame(columns, strict=False))
