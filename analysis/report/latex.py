"""Tables as LaTeX that needs no package, and fits the page of a default article.

`Layout` holds all that depends on the whole table. So the page's script can write any choice of
its rows, with the same `RULES`.
"""

import heapq
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from analysis.report.content import Entry, Sheet

_BREAK = "\u200b"
_SYMBOLS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},  # these could follow \\ or !
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "†": r"\dag{}"},
    **{"κ": r"$\kappa$", "μ": r"$\mu$", "δ": r"$\delta$", "ε": r"$\epsilon$", "η": r"$\eta$"},
    **{"₀": "$_0$", "₁": "$_1$", "₂": "$_2$", "½": "$1/2$", "χ": r"$\chi$", "²": "$^2$"},
    **{"±": r"$\pm$", "−": "$-$", "×": r"$\times$", "∝": r"$\propto$", "·": r"$\cdot$"},
    **{"≤": r"$\le$", "≥": r"$\ge$", "–": "--", "—": "---", "’": "'", "“": "``", "”": "''"},
    **{"\n": " ", _BREAK: r"\allowbreak{}"},
}


class Rules(NamedTuple):
    """How text becomes LaTeX. The patterns mean the same in Python and in JavaScript."""

    symbols: Mapping[str, str]
    laws: Mapping[str, str]
    long_word: str
    """Where a line may break within a word."""
    unprintable: str
    """pdflatex stops at a character that its default fonts lack, so such a one is spelt out."""
    numbers: Sequence[tuple[str, str]]


RULES = Rules(
    _SYMBOLS,
    laws={"2^-an": "$2^{-an}$", "n^-a": "$n^{-a}$"},
    long_word=r"([^ ]{16})(?=[^ ]{4})",
    unprintable="[^ -~À-ÏÑ-Ýß-ïñ-ýÿ]",
    numbers=[
        (r"(?<![\w.}-])-(?=\d)", "$-$"),
        (r"(?<![\w.-])1e(?:\+|(-))0?(\d+)\b", r"$10^{\1\2}$"),
        (r"(?<![\w.-])(\d[\d.]*)e(?:\+|(-))0?(\d+)\b", r"$\1{\\times}10^{\2\3}$"),
        (r" (\$\\pm\$) ", r"~\1~"),
    ],
)
_STEPS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(RULES.long_word), rf"\1{_BREAK}"),
    (re.compile(f"[{re.escape(''.join(_SYMBOLS))}]"), lambda found: _SYMBOLS[found[0]]),
    (re.compile(RULES.unprintable), lambda found: f"U+{ord(found[0]):04X}"),
    *((re.compile(pattern, re.ASCII), replacement) for pattern, replacement in RULES.numbers),
]
_MATHEMATICS = re.compile(r"((?<!\\)\$.+?(?<!\\)\$)")

# In points. The page is 345 by 550, less a paragraph's indent and a little for our estimates.
_WIDTH, _HEIGHT, _BOLD = 325, 460, 1.16


class _Size(NamedTuple):
    command: str
    em: float
    line: float
    gap: int
    """The space on each side of a column."""
    below: bool = False
    """Whether a last column of words goes on a line of its own, under the others."""
    wraps: bool = False


_SIZES = [
    _Size("", 10.0, 12, 6),
    _Size(r"\small", 9.25, 11, 4),
    _Size(r"\footnotesize", 8.5, 9.5, 3),
    _Size(r"\footnotesize", 8.5, 9.5, 3, below=True),
    _Size(r"\footnotesize", 8.5, 9.5, 3, below=True, wraps=True),
    _Size(r"\tiny", 7.0, 7, 2, below=True, wraps=True),
]
"""The first in which a table fits is taken."""
_EMS = {
    **dict.fromkeys("ijlft.,:;'![] ", 0.33),
    **dict.fromkeys("rs()_", 0.4),
    **dict.fromkeys("0123456789acegoz/*", 0.5),
    **dict.fromkeys("bdhknpquvxyκμδεη", 0.57),
    **dict.fromkeys("MW%—", 1.0),
}
"""Computer Modern's widths. Any other character is taken for 0.8."""


def latex(frame: pl.DataFrame) -> str:
    r"""A frame, such as `table` gives, as a `tabular` that needs no package.

    Text is escaped, but for mathematics between dollar signs. A table that is too wide for a
    default article is set smaller, and one that is too long for its page becomes several.

    >>> print(latex(pl.DataFrame({"learner": ["my_own"], "$n = 10$": [2.5e-7]})))
    \begin{tabular}{lr}
    \hline
    learner & $n = 10$ \\
    \hline
    my\_own & $2.5{\times}10^{-7}$ \\
    \hline
    \end{tabular}
    <BLANKLINE>
    """

    def text(value: object) -> str:
        return "" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)

    def with_mathematics(text: str) -> str:
        pieces = _MATHEMATICS.split(text)
        pieces[::2] = [escape(piece.replace(r"\$", "$")) for piece in pieces[::2]]
        return "".join(pieces)

    rows = [[text(value) for value in row] for row in frame.iter_rows()]
    columns = []
    for place, name in enumerate(frame.columns):
        entries = [Entry(row[place]) for row in rows]
        column = _Column.of(place, name, entries, with_mathematics(name))
        columns.append(column._replace(numeric=all(re.match(r"-?\d|$", e.text) for e in entries)))
    return _fitted(columns).filled([*map(with_mathematics, row)] for row in rows)


def tabular(sheet: Sheet, notes: Sequence[str] = ()) -> str:
    """A sheet, with its caption and the notes as comments."""
    rows = [
        [rf"\textbf{{{escape(entry.text)}}}" if entry.best else escape(entry.text) for entry in row]
        for row in sheet.rows
    ]
    return layout_of(sheet, notes).filled(rows)


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    if text in RULES.laws:
        return RULES.laws[text]
    for pattern, replacement in _STEPS:
        if pattern.search(text):  # far quicker than a substitution that changes nothing
            text = pattern.sub(replacement, text)
    return text


Template = Sequence[str | int]
"""LaTeX in pieces. A number stands for that entry of a row."""


class Layout(NamedTuple):
    opening: str
    top: str
    """The start of each `tabular`, down to its header."""
    heading: Template
    """It goes above a row, unless the row before has the same."""
    row: Template
    most: int
    """The rows and headings of one `tabular`, which cannot break across pages."""
    closing: str = ""

    def filled(self, rows: Iterable[Sequence[str]]) -> str:
        """With these rows, whose entries are LaTeX already."""
        bodies: list[list[str]] = [[]]
        above = ""
        for row in rows:
            if len(bodies[-1]) >= self.most:
                bodies.append([])
            heading = _filled(self.heading, row)
            if heading and not (bodies[-1] and heading == above):
                bodies[-1].append(above := heading)
            bodies[-1].append(_filled(self.row, row))
        tables = ["\n".join([self.top, *body, r"\hline", "\\end{tabular}\n"]) for body in bodies]
        return self.opening + "\n".join(tables) + self.closing


def _filled(template: Template, row: Sequence[str] | Mapping[int, str]) -> str:
    return "".join([piece if isinstance(piece, str) else row[piece] for piece in template])


class _Column(NamedTuple):
    place: int
    name: str
    """As LaTeX."""
    numeric: bool
    whole: float
    """Its width in ems, if no line is broken."""
    least: float
    """That of its longest word."""

    @classmethod
    def of(cls, place: int, name: str, entries: Sequence[Entry], spelt: str) -> "_Column":
        # Measuring a few is enough, and a sheet can have thousands.
        texts = [name, *heapq.nlargest(30, {entry.text: 0 for entry in entries}, key=len)]
        weight = _BOLD if any(entry.best for entry in entries) else 1.0
        whole, least = (max(map(_ems, some)) for some in (texts, _words(" ".join(texts))))
        numeric = any(entry.numbers for entry in entries)
        return cls(place, spelt, numeric, weight * whole, weight * least)


def layout_of(sheet: Sheet, notes: Sequence[str] = ()) -> Layout:
    """To keep the table narrow, the setting heads its rows, with the keys that all rows share."""
    entries = list(zip(*sheet.rows))
    columns = [
        _Column.of(place, name, some, escape(name))
        for place, (name, some) in enumerate(zip(sheet.header, entries))
    ]
    counts = [len({entry.text for entry in some}) for some in entries[: sheet.keys]]
    heads = [
        column
        for column, count in zip(columns[:-1], counts)
        if count < len(sheet.rows) and (count == 1 or column.name == "setting")
    ]
    layout = _fitted([column for column in columns if column not in heads], heads)
    comments = "".join(f"% {' '.join(text.split())}\n" for text in (sheet.caption, *notes))
    return layout._replace(opening=comments + layout.opening)


def _fitted(columns: Sequence[_Column], heads: Sequence[_Column] = ()) -> Layout:
    for size in _SIZES:
        apart = size.below and len(columns) > 2 and not columns[-1].numeric
        across = columns[:-1] if apart else columns
        room = (_WIDTH - 2 * size.gap * len(across)) / size.em
        if sum(column.least if size.wraps else column.whole for column in across) <= room:
            break
    widths = _shared_out(room, across)

    def spanning(count: int, ems: float, most: float) -> str:
        kind = "l" if ems <= most else f"p{{{most * size.em:.0f}pt}}"
        return rf"\multicolumn{{{count}}}{{{kind}}}{{"

    kinds, row = "", list[str | int]()
    for column, width in zip(across, widths):
        wraps = width < column.whole
        kinds += f"p{{{width * size.em + 0.5:.0f}pt}}" if wraps else "lr"[column.numeric]
        row += [" & " * bool(row) + r"\raggedright " * wraps, column.place]
    row.append(r" \tabularnewline" if kinds.endswith("}") else r" \\")
    lines = max((_lines(column.whole, width) for column, width in zip(across, widths)), default=1)
    if apart:
        last, rest = columns[-1], room - widths[0]
        row += [f" & {spanning(len(across) - 1, last.whole, rest)}", last.place, r"} \\[2pt]"]
        lines += _lines(last.whole, rest) + 0.3
    heading = list[str | int]()
    for head in heads:
        heading += ["; " * bool(heading) + f"{head.name}: " * (head.name != "setting"), head.place]
    if heads:
        ems = sum(head.whole + _ems(f"; {head.name}: ") for head in heads)
        heading = [rf"\hline {spanning(len(across), ems, room)}\textit{{", *heading, r"}} \\"]
        lines = max(lines, _lines(ems, room))
    names = _filled(row, {column.place: column.name for column in columns})
    top = [
        rf"\begin{{tabular}}{{{kinds or 'l'}}}",
        r"\hline",
        names,
        *([] if heads else [r"\hline"]),
    ]
    layout = Layout("", "\n".join(top), heading, row, max(int(_HEIGHT / size.line / lines), 1))
    if not size.command:
        return layout
    opening = f"{{{size.command}\\setlength{{\\tabcolsep}}{{{size.gap}pt}}\n"
    return layout._replace(opening=opening, closing="\\par}\n")


def _words(text: str) -> list[str]:
    """The pieces within which a line cannot break."""
    return re.split("(?<!±) (?!±)", re.sub(RULES.long_word, r"\1 ", text))


def _ems(text: str) -> float:
    powers = len(re.findall(r"\de[+-]\d", text))  # ×10 is wider than e
    return 0.7 * powers + sum(_EMS.get(c, 0.8 if c < "\u2300" else 4.0) for c in text)


def _lines(ems: float, width: float) -> float:
    """Lines break between words, so some room is lost."""
    return 1 if ems <= width else math.ceil(1.3 * ems / max(width, 1))


def _shared_out(room: float, columns: Sequence[_Column]) -> list[float]:
    """Narrow the widest columns until all fit, but none below its longest word."""
    cap = max((column.whole for column in columns), default=0)
    while True:
        widths = [max(min(column.whole, cap), column.least) for column in columns]
        if sum(widths) <= room or cap <= 0:
            return widths
        cap -= 0.25
