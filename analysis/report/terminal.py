"""Tables for the terminal."""

from collections.abc import Sequence

import polars as pl
import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from analysis.report.content import Entry, Section, Sheet, between
from analysis.tables.comparison import RATIO
from analysis.theory.verdicts import UNDECIDED

_MOST_ROWS = 35
_STYLES = {"good": "green", "bad": "yellow", "suspect": "bold red"}


def print_sections(sections: Sequence[Section]) -> None:
    """The answers of those that lead, then each one's sheets, and last what to run next."""
    if answers := [sentence for one in sections if one.leads for sentence in one.answer]:
        print(*answers, "", sep="\n")
    for section in sections:
        for sheet in section.sheets:
            if sheet.printed and sheet.rows:
                print_table(sheet)
                print()
        for remark in section.remarks:
            print(remark)
    for why, line in (command for section in sections for command in section.commands):
        print(f"{why}\n  {line}")


def print_table(table: Sheet, most: int | None = _MOST_ROWS) -> None:
    hidden = len(table.rows) - (most or len(table.rows))
    rows = table.failures_first()[:most] if hidden > 0 else table.rows
    # What every row shares is said once, so that the usual table fits 80 columns.
    used = [i for i in range(len(table.header)) if any(row[i].text for row in rows)]
    shared = [i for i in used if i < table.keys and len({row[i].text for row in table.rows}) == 1]
    if shared:
        print("; ".join(f"{table.header[i]}: {rows[0][i].text}" for i in shared))
    kept = [i for i in used if i not in shared]
    grid = rich.table.Table(
        box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for i in kept:  # as Text, so that brackets in a name are not read as markup
        grid.add_column(Text(table.header[i]), overflow="fold")
    for row in rows:
        grid.add_row(*(_styled(row[i]) for i in kept))
    console = Console()
    if not console.is_terminal:  # a log keeps each row on one line
        console.width = 1000
    console.print(grid)
    if hidden > 0:
        print(f"and {hidden:,} more rows in the report.")
    if (tally := table.tally()) and (hidden > 0 or len(tally) > 1):
        print(f"In all, {'; '.join(f'{badge.text}: {n:,}' for badge, n in tally.items())}.")


def _styled(entry: Entry) -> Text:
    """A star marks the best, since a log has no bold."""
    if entry.best:
        return Text(f"{entry.text} *", "bold")
    return Text(entry.text, _STYLES.get(entry.tone or "", ""))


def print_labels(answers: pl.DataFrame) -> None:
    def count(labels: int | None) -> str:
        return "?" if labels is None else f"{labels:,}"

    error, probability = answers.select("error", "probability").row(0)
    print(f"Labels for an error of at most {error:g}, with probability {probability:g}:")
    rows = [
        (
            row["setting"],
            row["learner"],
            count(row["labels"]),
            f"{count(row['ci_low'])} to {count(row['ci_high'])}" if row["labels"] else "",
            row["basis"],
        )
        for row in answers.iter_rows(named=True)
    ]
    header = "setting", "learner", "labels", "95% interval", "basis"
    print_table(Sheet("labels", "", header, rows, keys=0), most=None)


def print_comparison(comparison: pl.DataFrame) -> None:
    """Of the ratios, only the one at the largest n where both learners are reliable."""
    keys = "first_curve", "second_curve", "metric", "statistic", "quantity"
    last = comparison.filter(pl.col("reliable") | pl.col("reason").is_not_null()).unique(
        keys, keep="last", maintain_order=True
    )
    if last.is_empty():
        print(f"There is {UNDECIDED}: at no n are both reliable. Add trials, or lower n.")
        return
    # Where the excess risk is a multiple of the error, its rows would repeat the error's.
    numbers = pl.col("ci_low", "ci_high").round_sig_figs(3)
    same = pl.struct("first_curve", "second_curve", "statistic", "quantity", "n", numbers)
    last = last.with_columns(pl.col("metric").str.join(", ").over(same)).filter(
        same.is_first_distinct()
    )
    rows = [
        (
            row["setting"],
            f"{row['first']} / {row['second']}",
            f"{row['statistic']} {row['metric']}".replace("_", " "),
            f"{RATIO} at n = {row['n']:,}" if row["quantity"] == RATIO else row["quantity"],
            between(row["value"], row["ci_low"], row["ci_high"]),
            row["better"]
            or row["reason"]
            or ("equal" if row["ci_low"] == row["ci_high"] else UNDECIDED),
        )
        for row in last.iter_rows(named=True)
    ]
    header = "setting", "learners", "statistic", "quantity", "value (95% interval)", "better"
    print_table(Sheet("comparison", "", header, rows), most=None)
