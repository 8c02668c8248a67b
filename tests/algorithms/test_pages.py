"""The commands and examples of the pages on plug-ins, stopping and capacity, in miniature."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import analysis
from sweep.commands import cli
from tests.sweep.harness import ROOT, write

SMALL = ("cluster=inline", "trials=64", "analysis.figures=0")


def blocks(page, language):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.fixture
def follow(tmp_path, monkeypatch, capsys):
    """Save a page's files, run its commands and then its scripts. Returns what they printed."""
    monkeypatch.chdir(tmp_path)

    def run(page):
        scripts = []
        for text in (*blocks(page, "python"), *blocks(page, "yaml")):
            if name := re.match(r"# (mine/\S+)\n", text):
                write(Path(name[1]), text)
            else:
                scripts.append(text)
        for line in "".join(blocks(page, "sh")).splitlines():
            words = shlex.split(line.removeprefix("python -m sweep "))
            small = () if words[0] in ("check", "capacity") else SMALL
            assert cli.main([*words, *small]) == 0, line
        for script in scripts:
            exec(script, {})
        return capsys.readouterr().out

    return run


@pytest.mark.slow
@pytest.mark.filterwarnings("error::algorithms.simulation.compiler.InterpretedWarning")
def test_extending(follow):
    assert follow("extending.md").count("halving passes the contract check") == 2
    assert set(analysis.load("results/overshoot", "measures").collect()["metric"]) == {"overshoot"}
    assert analysis.load("results/fading").collect()["curve"].n_unique() == 2


@pytest.mark.slow
def test_tasks(follow):
    follow("tasks.md")
    means = analysis.fit_rates("results/bump").filter(metric="excess_risk", statistic="mean")
    assert means["theory"].to_list() == [1]


@pytest.mark.slow
def test_stopping(follow):
    follow("stopping.md")
    assert pl.read_csv("results/stops/stops.csv")["capped"].to_list() == [0] * 4


def test_capacity(follow):
    for name, text in zip(("swab.csv", "halve.csv"), blocks("capacity.md", "csv")):
        write(Path(name), text)
    assert follow("capacity.md").count("capacity 0.174752 bits") == 2
