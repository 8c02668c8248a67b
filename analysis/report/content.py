"""What a section of the report says, as plain data.

The page, the terminal, the LaTeX tables and the figures are all made from these classes, so they
cannot disagree. Every string is plain text: whoever writes it out escapes it.
"""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np
import polars as pl

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Tone = Literal["suspect", "bad", "unsure", "fair", "good", "neutral"]
FAILURES: tuple[Tone, ...] = ("suspect", "bad")
"""Rows with these tones come first, in this order."""


class Entry(NamedTuple):
    """A table's cell that is more than text."""

    text: str
    numbers: tuple[float, ...] = ()
    """Its value, and then the ends of its interval if it has one. They sort it and fill the CSV."""
    tone: Tone | None = None
    """Makes it a coloured badge."""
    detail: str = ""
    """Sentences that the page folds under it."""
    chart: str = ""
    """The name of the chart that shows it."""
    best: bool = False
    """Marks it as the best of its row or column."""
    choices: tuple[tuple[str, str], ...] = ()
    """The values by which a reader can choose its row, such as ("p", "0.1")."""


Row = Sequence[Entry | str]


def number(value: float | None, spec: str = ".3g") -> Entry:
    """A value with no interval. None and NaN give an empty cell.

    >>> number(1500, ",").text
    '1,500'
    """
    if value is None or math.isnan(value):
        return Entry("")
    return Entry(format(value, spec), (value,))


def between(value: float | None, low: float | None, high: float | None, spec: str = ".3g") -> Entry:
    """A value with both ends of its interval.

    >>> between(0.01234, 0.0101, 0.0152).text
    '0.0123 (0.0101 to 0.0152)'
    """
    if value is None or low is None or high is None or math.isnan(value + low + high):
        return number(value, spec)
    return Entry(f"{value:{spec}} ({low:{spec}} to {high:{spec}})", (value, low, high))


def plus_minus(value: float, low: float | None, high: float | None) -> Entry:
    """A value in the middle of its interval, to the second digit of the half-width.

    >>> plus_minus(0.53104, 0.52981, 0.53227).text
    '0.5310 ± 0.0012'
    """
    if low is None or high is None or math.isnan(high - low):
        return number(value)
    half = (high - low) / 2
    places = min(max(1 - math.floor(math.log10(half)), 0), 6) if 5e-7 < half < math.inf else 3
    return Entry(f"{value:z.{places}f} ± {half:.{places}f}", (value, low, high))


class Lookup(NamedTuple):
    """Further rows of a sheet, which the page shows once the reader chooses a value of `by`."""

    by: str
    columns: Mapping[str, Sequence[str]]
    """By the sheet's header, the text of each row."""


class Sheet:
    """A table for people to read. A column that is empty in every row is left out.

    Args:
        name: the stem of its files, such as "stops". No two tables have the same.
        caption: a sentence that says what a row is.
        header: the names of the columns.
        rows: in reading order. Where they are many, the failures are moved to the top.
        keys: how many of the first columns name a row. A reader of the page chooses rows by
            them. The terminal gives one that is the same in every row only once, above the table.
        printed: whether the terminal shows it too.
        lookup: further rows, for the page alone.
    """

    def __init__(
        self,
        name: str,
        caption: str,
        header: Sequence[str],
        rows: Sequence[Row],
        *,
        keys: int = 2,
        printed: bool = True,
        lookup: Lookup | None = None,
    ) -> None:
        cells = [[Entry(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
        more = lookup.columns if lookup else {}
        used = [
            i
            for i, heading in enumerate(header)
            if any(row[i].text for row in cells) or any(more.get(heading, ()))
        ]
        self.name, self.caption, self.printed, self.lookup = name, caption, printed, lookup
        self.header = [header[i] for i in used]
        self.rows = [[row[i] for i in used] for row in cells]
        self.keys = sum(i < keys for i in used)

    def failures_first(self) -> list[list[Entry]]:
        def urgency(row: Sequence[Entry]) -> list[bool]:
            tones = [cell.tone for cell in row]
            return [tone not in tones for tone in FAILURES]

        return sorted(self.rows, key=urgency)

    def tally(self) -> dict[Entry, int]:
        """How many rows have each badge, the most pressing first."""
        counts = Counter((c.tone, c.text) for row in self.rows for c in row if c.tone)
        order = sorted(counts, key=lambda badge: get_args(Tone).index(badge[0]))
        return {Entry(text, tone=tone): counts[tone, text] for tone, text in order}


class Points(NamedTuple):
    """A measured curve, with its 95% interval. Every array holds the values themselves."""

    label: str
    look: int
    """Which colour and marker."""
    x: np.ndarray
    y: np.ndarray
    low: np.ndarray
    high: np.ndarray
    reliable: np.ndarray
    """A point that is not reliable is drawn hollow, off the line."""
    note: str = ""
    """Written at its end."""


Style = Literal[
    "lower", "upper", "asymptote", "level", "slope", "passive", "predicted", "predicted passive"
]


class Reference(NamedTuple):
    """A line that is not one of the measured curves."""

    label: str
    style: Style
    """`lower` and `upper` are bounds, an `asymptote` holds only in the limit, and a `level` is for
    comparison. `slope` and `passive` give only a slope, and are drawn as a triangle below or above
    the curves. What is `predicted` is known only at each x, so its points are not joined."""
    x: np.ndarray
    y: np.ndarray
    owner: int | None = None
    """The index of the curve whose colour it takes; None if it is for several."""
    note: str = ""
    """Written beside a triangle: its slope. The label is then the same in every panel."""


@dataclass
class Panel:
    title: str
    x_label: str
    y_label: str
    log_x: bool
    log_y: bool
    curves: list[Points] = field(default_factory=list)
    references: list[Reference] = field(default_factory=list)
    marks: Literal["bands", "bars", "lines"] = "bands"
    """A curve's points are joined within a band, or stand alone with their bars. `lines` is for
    functions that are known exactly: it draws no markers and no intervals."""


class Diagram(NamedTuple):
    """A panel that has no curves, and draws itself."""

    title: str
    draw: Callable[["Axes"], None]
    """It gets bare axes, 3.2 inches wide, and must stay within them."""
    height: float = 2.0
    """In inches."""


class Chart(NamedTuple):
    """A figure of up to six panels, which becomes figures/<name>.png and .pdf."""

    name: str
    title: str
    panels: Sequence[Callable[[], Panel | Diagram]]
    """Each is built only if the chart is drawn."""
    asked: bool = False
    """Whether the user asked for what it shows. The terminal then names its file."""
    caption: str = ""
    """How to read it, beyond what the legend says."""
    continues: str = ""
    """The name of the chart whose further panels it has."""


class Command(NamedTuple):
    """Something to run next. The page gives it a button that copies it."""

    why: str
    """A sentence that says what it is for, ending in a colon."""
    line: str
    """Quoted for a shell, as `commands.changed_sweep` gives it."""


@dataclass(frozen=True)
class Section:
    title: str
    """A word or two, for the page's contents."""
    question: str = ""
    """What it answers, as a reader who did not run the sweep would ask it. It is the heading."""
    answer: Sequence[str] = ()
    """A few sentences with names and numbers. What fails comes first."""
    leads: bool = False
    """Whether the sweep was run to ask this. The answers of the sections that lead open the page,
    beside their first chart, and the terminal."""
    sheets: Sequence[Sheet] = ()
    remarks: Sequence[str] = ()
    """Caveats. They follow the sheets, on the page and in the terminal."""
    commands: Sequence[Command] = ()
    charts: Sequence[Chart] = ()
    """The most telling first, since only so many are drawn."""
    terms: Mapping[str, str] = field(default_factory=dict)
    """What its words mean. The page explains each where it is used, and drops the unused."""
    files: Mapping[str, pl.DataFrame | Sheet] = field(default_factory=dict)
    """By name: a DataFrame is written as CSV, and a Sheet as LaTeX, which notes the commands."""


def listed(items: Sequence[str], most: int) -> str:
    """The items as a sentence has them.

    >>> listed(["a", "b", "c"], 3), listed(["a", "b", "c", "d"], 2)
    ('a, b and c', 'a, b and 2 more')
    """
    if len(items) > most + 1:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
