"""Tables for the terminal."""

from collections.abc import Iterable, Sequence

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from analysis.report import display
from analysis.stats.series import DOMINATED, FLOORED
from analysis.tables.comparison import EXPONENT_DIFFERENCE, RATIO
from analysis.theory.theorems import ONE_PAIR
from analysis.theory.verdicts import ATTAINS, FASTER, SLOWER, UNDECIDED, Finding, remedy

_MOST_ROWS, _MOST_REASONS = 40, 4
_STYLES = {ATTAINS: "green", SLOWER: "yellow", FASTER: "bold red"}


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:  # as Text, so that brackets in a name are not read as markup
        table.add_row(*(Text(cell, style=_STYLES.get(cell, "")) for cell in row))
    console = Console()
    if not console.is_terminal:  # a log keeps each row on one line
        console.width = 1000
    console.print(table)


def print_rates(findings: Sequence[Finding]) -> None:
    if not findings:
        return
    # A row with no fit says nothing that the remedies below the table do not.
    fitted = {finding.series.info for finding in findings if finding.fit}
    shown = [
        finding
        for finding in findings
        if finding.fit or finding.verdict.words != UNDECIDED or finding.series.info not in fitted
    ]
    if len(shown) > _MOST_ROWS:
        shown.sort(key=lambda finding: finding.verdict.words != FASTER)
    header = "setting", "learner", "statistic", "law", "fit on n", "measured a", "predicted"
    columns = dict(zip((*header, "verdict"), zip(*map(display.row, shown[:_MOST_ROWS]))))
    # What every row shares is said once, so that the usual table fits 80 columns.
    shared = [name for name in header[:4] if len(set(columns[name])) == 1]
    if shared:
        print("; ".join(f"{name}: {columns.pop(name)[0]}" for name in shared))
    _print_table(list(columns), zip(*columns.values()))
    if len(shown) > _MOST_ROWS:
        tally = "; ".join(f"{words}: {count}" for words, count in display.counts(shown).items())
        print(f"and {len(shown) - _MOST_ROWS:,} more rows in the report. In all, {tally}.")
    print()

    doubts = [f for f in findings if f.verdict.words == FASTER or len(f.above_upper)]
    for finding in doubts[:_MOST_REASONS]:
        row = display.row(finding)
        print(f"{row.learner} on {row.setting}, {row.statistic}: {finding.verdict.reason}")
    remedies = {
        f"Some values of the {f.series.title} are left out ({flaw}): {remedy(f.series, flaw)}.": 0
        for f in findings
        for flaw in (DOMINATED, FLOORED)
        if flaw in f.series.flaw
    }
    for sentence in list(remedies)[:_MOST_REASONS]:
        print(sentence)
    if any(f.verdict.words == ATTAINS and ONE_PAIR in f.verdict.reason for f in shown):
        print(ONE_PAIR)
    if any(finding.verdict.words == UNDECIDED for finding in shown):
        print(f'The report says what each "{UNDECIDED}" lacks.')


def print_labels(table: pl.DataFrame) -> None:
    def count(labels: int | None) -> str:
        return "?" if labels is None else f"{labels:,}"

    error, probability = table.select("error", "probability").row(0)
    print(f"Labels for an error of at most {error:g}, with probability {probability:g}:")
    rows = [
        (
            row["setting"],
            row["learner"],
            count(row["labels"]),
            f"{count(row['ci_low'])} to {count(row['ci_high'])}" if row["labels"] else "",
            row["basis"],
        )
        for row in table.iter_rows(named=True)
    ]
    _print_table(("setting", "learner", "labels", "95% interval", "basis"), rows)


def print_comparison(table: pl.DataFrame) -> None:
    """Of the ratios, only the one at the largest n where both learners are reliable."""
    keys = "first_curve", "second_curve", "metric", "statistic", "quantity"
    last = table.filter("reliable").unique(keys, keep="last", maintain_order=True)
    words = {RATIO: "ratio at n = {n:,}", EXPONENT_DIFFERENCE: EXPONENT_DIFFERENCE}
    rows = [
        (
            row["setting"],
            f"{row['first']} / {row['second']}",
            f"{row['statistic']} {row['metric']}",
            words[row["quantity"]].format_map(row),
            "{value:.3g} ({ci_low:.3g} to {ci_high:.3g})".format_map(row),
            row["better"] or "cannot tell",
        )
        for row in last.iter_rows(named=True)
    ]
    _print_table(("setting", "learners", "statistic", "quantity", "95% interval", "better"), rows)
    if last.is_empty():
        print("At no n are both reliable: add trials, or lower n.")
