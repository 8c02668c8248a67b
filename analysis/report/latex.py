"""The rates as LaTeX tables that need no package."""

import re
from collections.abc import Sequence

from analysis.report import display
from analysis.theory.verdicts import Finding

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
        "₀": "$_0$",
        "±": r"$\pm$",
    }
)
# pdflatex stops at a character that its default fonts lack, so such a one is spelt out.
_UNPRINTABLE = re.compile("[^ -~À-ÏÑ-Ýß-ïñ-ýÿ]")
_LAWS = {"2^-an": "$2^{-an}$", "n^-a": "$n^{-a}$"}
_HEADER = r"learner & statistic & law & $n$ & measured $a$ & theory & verdict \\"


def escape(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: f"U+{ord(found[0]):04X}", text.translate(_ESCAPES))


def rates(findings: Sequence[Finding], notes: Sequence[str]) -> str:
    """A tabular cannot break across pages, so a long list becomes several."""
    rows = [display.row(finding) for finding in findings]
    lines = ["% Exponents with 95% intervals. rates.csv has every statistic."]
    lines += [f"% {escape(note)}" for note in notes]
    table: list[str] = []
    for index, row in enumerate(rows):
        if not table or row.setting != rows[index - 1].setting:
            table.append(rf"\hline \multicolumn{{7}}{{l}}{{\textit{{{escape(row.setting)}}}}} \\")
        cells = [
            *map(escape, (row.learner, row.statistic)),
            _LAWS[row.law],
            row.window.replace("-", "--"),
            *(escape(number).replace("-", "$-$") for number in (row.measured, row.predicted)),
            display.TONES[row.verdict].replace("unbound", "no bound"),
        ]
        table.append(" & ".join(cells) + r" \\")
        if len(table) >= _ROWS_A_TABLE or index == len(rows) - 1:
            lines += [r"\begin{tabular}{lllrrrl}", r"\hline", _HEADER, *table, r"\hline"]
            lines += [r"\end{tabular}", ""]
            table = []
    return "\n".join(lines)
