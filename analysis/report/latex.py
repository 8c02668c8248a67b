"""Tables as LaTeX that needs no package, and fits the page of a default article.

`Layout` holds all that depends on the whole table. So the page's script can write any choice of
its rows, with the same `RULES`.
"""

import heapq
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from analysis.report.content import Sheet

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

# In points. The page is 345 wide, less a paragraph's indent and a little for our estimates.
_WIDTH, _LINES_A_TABLE, _BOLD = 325, 40, 1.16
_SIZES = [("", 10.0, 6), (r"\small", 9.25, 4), (r"\footnotesize", 8.5, 3), (r"\tiny", 6.8, 2)]
"""Each size's command, its em, and the space on each side of a column."""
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
    columns = [[row[place] for row in rows] for place in range(frame.width)]
    numeric = [all(re.match(r"-?\d|$", text) for text in column) for column in columns]
    layout = _fitted(frame.columns, columns, numeric, with_mathematics)
    return layout.filled([[*map(with_mathematics, row)] for row in rows])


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


class Layout(NamedTuple):
    opening: str
    top: str
    """The start of each `tabular`, down to its header."""
    heading: str
    """If not empty, a row's first entry goes above it, in place of this text's @."""
    prefixes: Sequence[str]
    """What each other entry of a row starts with."""
    ending: str
    """What a row ends with."""
    most: int
    """The rows and headings of one `tabular`, which cannot break across pages."""
    closing: str = ""

    def filled(self, rows: Sequence[Sequence[str]]) -> str:
        """With these rows, whose entries are LaTeX already."""
        bodies: list[list[str]] = [[]]
        for index, row in enumerate(rows):
            if len(bodies[-1]) >= self.most:
                bodies.append([])
            if self.heading and not (bodies[-1] and row[0] == rows[index - 1][0]):
                bodies[-1].append(self.heading.replace("@", row[0]))
            entries = map(str.__add__, self.prefixes, row[bool(self.heading) :])
            bodies[-1].append(" & ".join(entries) + self.ending)
        tables = ["\n".join([self.top, *body, r"\hline", "\\end{tabular}\n"]) for body in bodies]
        return self.opening + "\n".join(tables) + self.closing


def layout_of(sheet: Sheet, notes: Sequence[str] = ()) -> Layout:
    """The setting is a heading over its rows, which keeps the table narrow."""
    columns = list(zip(*sheet.rows))
    texts = [[entry.text for entry in column] for column in columns]
    bold = any(entry.best for column in columns for entry in column)
    numeric = [any(entry.numbers for entry in column) for column in columns]
    if sheet.header[:1] == ["setting"] and len(set(texts[0])) < len(texts[0]):
        layout = _fitted(sheet.header[1:], texts[1:], numeric[1:], escape, texts[0], bold)
    else:
        layout = _fitted(sheet.header, texts, numeric, escape, bold=bold)
    comments = "".join(f"% {' '.join(text.split())}\n" for text in (sheet.caption, *notes))
    return layout._replace(opening=comments + layout.opening)


def _fitted(
    header: Sequence[str],
    columns: Sequence[Sequence[str]],
    numeric: Sequence[bool],
    spell: Callable[[str], str],
    headings: Sequence[str] = (),
    bold: bool = False,
) -> Layout:
    """In the largest size at which no line is broken; failing that, the widest columns wrap."""
    texts = [[name, *_longest(column)] for name, column in zip(header, columns)]
    whole = [max(map(_ems, column)) for column in texts]
    least = [max(_ems(word) for text in column for word in _words(text)) for column in texts]
    for (size, em, gap), needs in zip(_SIZES, (whole, whole, least, least)):  # noqa: B007
        em *= _BOLD if bold else 1
        room = (_WIDTH - 2 * gap * len(header)) / em
        if sum(needs) <= room:
            break
    widths = _shared_out(room, least, whole)
    wraps = [width < natural for width, natural in zip(widths, whole)]
    kinds = [
        f"p{{{width * em + 0.5:.0f}pt}}" if wrap else "lr"[right]
        for width, wrap, right in zip(widths, wraps, numeric)
    ]
    lines = [_lines(column[1:], width) for column, width in zip(texts, widths)]
    heading = ""
    if headings:
        lines.append(_lines(_longest(headings), room))
        kind = "l" if lines[-1] == 1 else f"p{{{room * em:.0f}pt}}"
        heading = rf"\hline \multicolumn{{{len(header)}}}{{{kind}}}{{\textit{{@}}}} \\"
    prefixes = [r"\raggedright " * wrap for wrap in wraps]
    ending = r" \tabularnewline" if any(wraps[-1:]) else r" \\"
    names = " & ".join(prefix + spell(name) for prefix, name in zip(prefixes, header)) + ending
    top = [rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\hline", names]
    top += [] if heading else [r"\hline"]
    opening = f"{{{size}\\setlength{{\\tabcolsep}}{{{gap}pt}}\n" * bool(size)
    most = max(_LINES_A_TABLE // max(lines, default=1), 1)
    return Layout(opening, "\n".join(top), heading, prefixes, ending, most, "\\par}\n" * bool(size))


def _longest(texts: Sequence[str]) -> list[str]:
    """Measuring a few is enough, and a sheet can have thousands."""
    return heapq.nlargest(30, dict.fromkeys(texts), key=len)


def _words(text: str) -> list[str]:
    """The pieces within which a line cannot break."""
    return re.split("(?<!±) (?!±)", re.sub(RULES.long_word, r"\1 ", text))


def _ems(text: str) -> float:
    powers = len(re.findall(r"\de[+-]\d", text))  # ×10 is wider than e
    return 0.7 * powers + sum(_EMS.get(c, 0.8 if c < "\u2300" else 4.0) for c in text)


def _lines(texts: Sequence[str], width: float) -> int:
    """The most that one of the texts takes. Lines break between words, so some room is lost."""
    ems = max(map(_ems, texts), default=0)
    return 1 if ems <= width else math.ceil(1.3 * ems / width)


def _shared_out(room: float, least: Sequence[float], whole: Sequence[float]) -> list[float]:
    """Narrow the widest columns until all fit, but none below its least."""
    cap = max(whole, default=0)
    while True:
        widths = [max(min(natural, cap), low) for natural, low in zip(whole, least)]
        if sum(widths) <= room or cap <= 0:
            return widths
        cap -= 0.25
