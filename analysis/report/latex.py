"""A table as LaTeX that needs no package."""

import re
from collections.abc import Sequence

from analysis.report.content import Entry, Sheet

_ROWS_A_TABLE = 40
_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        **{character: f"{{{character}}}" for character in "[]*`"},  # these could follow \\ or !
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
        "κ": r"$\kappa$",
        "μ": r"$\mu$",
        "δ": r"$\delta$",
        "ε": r"$\epsilon$",
        "₀": "$_0$",
        "₁": "$_1$",
        "₂": "$_2$",
        "±": r"$\pm$",
        "−": "$-$",
        "×": r"$\times$",
        "∝": r"$\propto$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
    }
)
# pdflatex stops at a character that its default fonts lack, so such a one is spelt out.
_UNPRINTABLE = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ýÿ]")
_LAWS = {"2^-an": "$2^{-an}$", "n^-a": "$n^{-a}$"}
_SCIENTIFIC = re.compile(r"([\d.]+)e([+-]\d+)")
_MINUS = re.compile(r"(?<![\d{])-(?=[\d$])")


def escape(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"U+{ord(found[0]):04X}", text.translate(_ESCAPES))


def _cell(cell: Entry) -> str:
    text = _LAWS.get(cell.text) or escape(cell.text)
    if not cell.numbers:
        return text
    text = _SCIENTIFIC.sub(lambda found: rf"${found[1]}\times10^{{{int(found[2])}}}$", text)
    return _MINUS.sub("$-$", text)


def tabular(table: Sheet, notes: Sequence[str] = ()) -> str:
    """The setting is a heading over its rows, which keeps the table narrow.

    A tabular cannot break across pages, so a long table becomes several.
    """
    first = int(table.header[:1] == ["setting"])
    columns = list(zip(*table.rows))[first:]
    alignment = "".join("r" if any(cell.numbers for cell in cells) else "l" for cells in columns)
    header = " & ".join(map(escape, table.header[first:])) + r" \\"
    lines = [f"% {escape(sentence)}" for sentence in (table.caption, *notes)]
    body: list[str] = []
    for index, row in enumerate(table.rows):
        if first and (not body or row[0] != table.rows[index - 1][0]):
            heading = rf"\textit{{{escape(row[0].text)}}}"
            body.append(rf"\hline \multicolumn{{{len(columns)}}}{{l}}{{{heading}}} \\")
        body.append(" & ".join(map(_cell, row[first:])) + r" \\")
        if len(body) >= _ROWS_A_TABLE or index == len(table.rows) - 1:
            top = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, *[r"\hline"][first:]]
            lines += [*top, *body, r"\hline", r"\end{tabular}", ""]
            body = []
    return "\n".join(lines)
