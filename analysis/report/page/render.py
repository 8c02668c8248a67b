"""report.html: one file with everything in it. It needs no network, and reads without scripts."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2
import yaml

from analysis.report import latex, terms
from analysis.report.commands import commands, objects
from analysis.report.content import Section
from analysis.report.page import sheets
from analysis.store.files import Files
from analysis.store.runs import versions
from analysis.tables.study import Study

if TYPE_CHECKING:
    from analysis.report.drawing import Drawn

_SCRIPTS = "terms.js", "saving.js", "sheets.js", "page.js"


def render(
    study: Study,
    sections: Sequence[Section],
    figures: Sequence["Drawn"],
    notes: Sequence[str],
    footnotes: Sequence[str],
    to: Files,
    given: Mapping[str, Any],
) -> str:
    """`to` is the folder that the page goes into, and `given` has the caller's options."""
    results, drawn = study.results, {figure.chart.name: figure for figure in figures}
    shown = [
        one
        for one in sections
        if one.answer or one.remarks or one.charts or any(s.rows for s in one.sheets)
    ]
    charts = [chart for section in shown for chart in section.charts if chart.name in drawn]
    plugins = terms.plugins(results)
    meanings = terms.GENERAL | {w: text for one in shown for w, text in one.terms.items()}
    words = terms.used(meanings, [*_texts(shown, figures), *plugins.values()])
    return _template().render(
        name=to.root.rpartition("/")[2],
        curves=len(results.infos),
        selection=results.selection,
        notes=notes,
        footnotes=footnotes,
        sections=shown,
        figures=drawn,
        continued={chart.continues for section in shown for chart in section.charts},
        main_chart=next(iter(charts), None),
        plugins=plugins,
        tables_read=terms.tables_read(results),
        terms={word: meaning for word, meaning in words.items() if word not in plugins},
        commands="\n".join(commands(results, to, given)),
        objects=objects(results),
        runs=results.runs[::-1],
        versions=versions(),
        options=vars(study.options),
    )


def _texts(sections: Sequence[Section], figures: Sequence["Drawn"]) -> Iterator[str]:
    """All that a reader can come across."""
    for section in sections:
        yield from (section.question, *section.answer, *section.remarks)
        yield from (command.why for command in section.commands)
        for sheet in (sheet for sheet in section.sheets if sheet.rows):
            yield from (sheet.caption, *sheet.header)
            entries = [entry for row in sheet.rows for entry in row]
            yield from {text for entry in entries for text in (entry.text, entry.detail)}
    for figure in figures:
        yield from (figure.chart.title, figure.chart.caption)
        yield from (picture.text for picture in (*figure.panels, *figure.legend))


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters |= {"address": _address, "yaml": _yaml}
    constants = {
        "style": _source("report.css"),
        "script": "\n".join(map(_source, _SCRIPTS)),
        "settings": {"latex": latex.RULES._asdict(), "first_rows": sheets.FIRST_ROWS},
        "sheets": sheets,
    }
    return environment.from_string(_source("report.html.jinja"), constants)


def _yaml(config: Mapping[str, Any]) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # a grid can list thousands of values
    return yaml.dump(
        config, None, dumper, default_flow_style=None, sort_keys=False, allow_unicode=True
    )


def _source(name: str) -> str:
    return files("analysis.report.page").joinpath(name).read_text("utf-8")


def _address(content: bytes, kind: str) -> str:
    """An address that holds the file itself, so that a plain link can save it."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
