"""report.html: one file, with its figures inside it, that needs no network and no script."""

import base64
from collections.abc import Sequence
from functools import partial
from importlib import resources
from itertools import groupby
from typing import TYPE_CHECKING

import jinja2
import polars as pl
import yaml

from analysis.report import display
from analysis.store.runs import versions
from analysis.tables.study import Study
from analysis.theory.verdicts import FASTER, Finding

if TYPE_CHECKING:
    from analysis.report.drawing import Drawn

_MOST_OPEN_ROWS = 60


def render(
    study: Study,
    headlines: Sequence[Finding],
    scaling: pl.DataFrame,
    figures: Sequence["Drawn"],
    notes: Sequence[str],
) -> str:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    environment.filters["base64"] = lambda data: base64.b64encode(data).decode()
    environment.filters["yaml"] = partial(
        yaml.safe_dump, default_flow_style=None, sort_keys=False, allow_unicode=True
    )
    template = resources.files("analysis.report").joinpath("page.html.jinja").read_text("utf-8")
    by_setting = groupby(headlines, lambda finding: finding.series.info.name.setting)
    return environment.from_string(template).render(
        name=study.results.folder.files.root.rpartition("/")[2],
        curves=len(study.results.infos),
        notes=notes,
        counts=display.counts(headlines),
        suspects=[finding for finding in headlines if finding.verdict.words == FASTER],
        settings=[(setting, list(group)) for setting, group in by_setting],
        folded=len(headlines) > _MOST_OPEN_ROWS,
        figures=figures,
        scaling=scaling.iter_rows(named=True) if scaling.height else None,
        runs=study.results.runs[::-1],
        versions=versions(),
        options=vars(study.options),
        display=display,
    )
