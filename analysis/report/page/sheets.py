"""A sheet on the page: its rows as HTML, and what the script needs to choose and save them.

A template takes ten times as long over thousands of rows.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from html import escape
from typing import Any

from markupsafe import Markup

from analysis.report import latex
from analysis.report.content import Entry, Sheet

FIRST_ROWS = 25
"""A longer sheet shows these until the reader asks for all."""
_LAWS = {"2^-an": "2<sup>−an</sup>", "n^-a": "n<sup>−a</sup>"}
_LONGEST_WORD = 24


def body(sheet: Sheet, figures: Collection[str]) -> Markup:
    """`figures` has the names of the charts that were drawn."""
    known: dict[Entry, str] = {}

    def cell(entry: Entry) -> str:
        if (html := known.get(entry)) is None:
            html = known[entry] = _cell(entry, figures)
        return html

    starts = "<tr>", '<tr class="later">'
    return Markup(
        "\n".join(
            starts[index >= FIRST_ROWS] + "".join(map(cell, row)) + "</tr>"
            for index, row in enumerate(sheet.failures_first())
        )
    )


def _cell(entry: Entry, figures: Collection[str]) -> str:
    html, attributes = escape(entry.text), ""
    if entry.numbers:
        attributes = f' data-numbers="{" ".join(map(str, entry.numbers))}"'
        if len(entry.numbers) > 1 and " (" in html:
            html = html.replace(" (", " <small>(", 1) + "</small>"
    elif html in _LAWS:
        html, attributes = _LAWS[html], f' data-text="{html}"'
    elif max(map(len, entry.text.split(" "))) > _LONGEST_WORD:
        attributes = ' class="long"'
    if entry.best:
        html = f"<b>{html}</b>"
    if entry.tone:
        html = f'<span class="badge {entry.tone}">{html}</span>'
    if entry.detail:
        link = f'<a href="#figure-{escape(entry.chart)}">See its figure.</a>'
        reason = f"<p>{escape(entry.detail)}</p>{link * (entry.chart in figures)}"
        html = f"<details><summary>{html}</summary>{reason}</details>"
    return f"<td{attributes}>{html}"


def choices(sheet: Sheet) -> dict[str, list[str]]:
    """The values by which a reader can choose rows, wherever the rows differ."""
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for name, column in zip(sheet.header[: sheet.keys], zip(*sheet.rows)):
        for entry in dict.fromkeys(column):
            for key, value in entry.choices or [(name, entry.text)]:
                found[key][value] = None
    if lookup := sheet.lookup:
        found[lookup.by] = dict.fromkeys(lookup.columns[lookup.by])
    return {key: _in_order(list(values)) for key, values in found.items() if len(values) > 1}


def _in_order(values: Sequence[str]) -> list[str]:
    try:
        return sorted(values, key=lambda value: float(value.replace(",", "")))
    except ValueError:
        return sorted(values)


def data(sheet: Sheet) -> dict[str, Any]:
    """For sheets.js."""
    keys = {entry for row in sheet.rows for entry in row[: sheet.keys]}
    found = {
        "name": sheet.name,
        "header": sheet.header,
        "keys": sheet.keys,
        "choices": {entry.text: entry.choices for entry in keys if entry.choices},
        "layout": latex.layout_of(sheet)._asdict(),
    }
    if lookup := sheet.lookup:
        columns = [_coded(lookup.columns[name]) for name in sheet.header]
        found["lookup"] = {"by": lookup.by, "columns": columns}
    return found


def _coded(texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """Each text once, and the place of each row's among them."""
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    return list(places), [places[text] for text in texts]
