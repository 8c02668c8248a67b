"""Analyse a folder: write its tables, figures and report, and tell the user what was found."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from analysis.errors import AnalysisError
from analysis.report import latex, page, terminal
from analysis.report.charts import FILE_NAME, Chart, charts
from analysis.store.files import Files, Out
from analysis.store.results import Results
from analysis.tables.scaling import scaling_table
from analysis.tables.study import headlines, study
from analysis.tables.summary import rates_table, summary_table, to_csv

if TYPE_CHECKING:
    from analysis.report.drawing import Drawn

_MOST_NAMED = 3


def analyze(out: Out, **options: Any) -> None:
    """Write the CSV files, rates.tex, figures/ and report.html into `out`, and print the verdicts.

    The options are those of `summarize`, and `figures`: the most figures to draw.
    """
    results = Results(out)
    found = study(results, options)
    main, notes, files = headlines(found.findings), found.notes(), results.folder.files
    wanted = charts(main)
    figures = _draw(wanted[: found.options.figures])
    undrawn = []
    if len(figures) < len(wanted) and found.options.figures:
        undrawn.append(
            f"{len(figures)} of {len(wanted)} figures are drawn. For all of them, run"
            f" python -m analysis with --figures {len(wanted)}."
        )
    html = page.render(found, main, scaling_table(main), figures, [*notes, *undrawn])
    contents = {
        "summary.csv": to_csv(summary_table(found.findings)).encode(),
        "rates.csv": to_csv(rates_table(found.findings)).encode(),
        "scaling.csv": to_csv(scaling_table(found.findings)).encode(),
        "rates.tex": latex.rates(main, notes).encode(),
        **{f"figures/{figure.name}.png": figure.png for figure in figures},
        **{f"figures/{figure.name}.pdf": figure.pdf for figure in figures},
        "report.html": html.encode(),
    }
    try:
        _replace_outputs(files, contents)
    finally:  # a read-only folder still gets its verdicts
        terminal.print_rates(main)
        for note in (*notes, *undrawn):
            print(note)
    drawn = wanted[: len(figures)]
    for chart in drawn[: min(sum(chart.asked for chart in drawn) + 1, _MOST_NAMED)]:
        print(f"figure: {files.show(f'figures/{chart.name}.png')}")
    print(f"report: {files.show('report.html')}")


def _draw(wanted: Sequence[Chart]) -> list["Drawn"]:
    if not wanted:
        return []
    from analysis.report.drawing import draw  # matplotlib takes half a second to import

    return [draw(chart) for chart in wanted]


def _replace_outputs(files: Files, contents: dict[str, bytes]) -> None:
    try:
        for name, data in contents.items():
            files.write(name, data)
        for name, info in files.entries("figures").items():
            if name not in contents and FILE_NAME.fullmatch(info.base_name):
                files.delete(name)  # it shows an earlier state of the folder
    except OSError as error:
        raise AnalysisError(f"cannot write the analysis to {files.shown}: {error}") from None
