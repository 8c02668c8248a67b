"""What the sections say, and the commands on the page."""

import html
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import analysis
import sweep
from analysis.__main__ import main
from analysis.report.commands import sweep_command
from analysis.report.sections import errors, verdicts
from analysis.store.results import Results
from analysis.store.runs import Run
from analysis.tables.study import study
from sweep.config import compose, overrides
from sweep.config.job import Config
from sweep.plugins.catalog import Catalog
from tests.analysis.folders import invent, renamed, setting
from tests.sweep.harness import write

ROOT = Path(analysis.__file__).parents[1]
BSC = setting("pba", "bsc", p=0.1)
N = np.array([50, 100, 200, 400, 800, 1600])
LUCK = np.random.default_rng(0).uniform(0.1, 0.2, (len(N), 256))
BEST = LUCK * 2 ** (-0.531 * N[:, None])
GUESS = """
    class Learner:
        tasks = ["threshold"]
        def __init__(self, problem, rng): self.rng = rng
        def ask(self): return self.rng.random()
        def tell(self, x, label): self.last = x
        def estimate(self): return self.last
    """


def column(section, name):
    [table] = section.sheets
    return [row[table.header.index(name)] for row in table.rows]


def test_learners_are_ranked_on_paired_trials(tmp_path):
    noise = np.random.default_rng(1).lognormal(0, 1, LUCK.shape)
    for name, values in {
        "best": BEST,
        "rounded": BEST * (1 + 1e-12),
        "close": BEST * 1.001,  # far inside the best's own interval, but behind in every trial
        "noisy": BEST * noise / np.exp(np.log(noise).mean(axis=1, keepdims=True)) * 1.002,
        "floored": BEST * 0,
    }.items():
        invent(tmp_path, renamed(BSC, name), N, values)
    invent(tmp_path, renamed(BSC, "short"), [7], BEST[:1])
    section = errors.section(study(Results(tmp_path), {}))
    places = zip(*(column(section, name) for name in ("learner", "rank", "not ranked")))
    assert [[cell.text for cell in row] for row in places] == [
        ["best", "1", ""],
        ["rounded", "1", ""],
        ["close", "3", ""],
        ["noisy", "3", ""],
        ["floored", "", "floored"],
        ["short", "", "not run at the others' n"],
    ]
    value, low, high = column(section, "value (95% interval)")[0].numbers
    assert low < value < high
    assert value == pytest.approx(np.exp(np.log(BEST[-1]).mean()), rel=1e-9, abs=0)
    assert section.answer[0].startswith(
        f"best and rounded tie for the smallest typical error on bsc, p=0.1: {value:.3g} with 1,600"
    )


def test_a_passive_learner_has_a_badge_of_its_own_and_all_counts_agree(tmp_path, capsys):
    invent(tmp_path, BSC, N, BEST[:, :64])  # too few trials for a mean
    invent(tmp_path, setting("passive", "bsc", p=0.1), N, 10 * LUCK / N[:, None])
    section = verdicts.section(study(Results(tmp_path), {}))
    assert [sentence.partition(":")[0] for sentence in section.answer] == [
        "pba attains the bound on bsc, p=0.1",
        "passive attains the passive bound on this noise (bsc, p=0.1)",
    ]
    badges = {cell.text: cell.tone for cell in column(section, "verdict")}
    assert len(set(badges.values())) == 2
    analysis.analyze(tmp_path, figures=0)
    printed = re.search(r"In all, (.*)\.", capsys.readouterr().out)[1].split("; ")
    shown = re.findall(r">([a-z ]+): <b>(\d+)</b>", (tmp_path / "report.html").read_text("utf-8"))
    assert printed == [": ".join(pair) for pair in shown]
    assert printed == ["attains the passive bound on this noise: 2", "attains the bound: 1"]


def test_an_expected_exponent_takes_the_theorys_place(tmp_path):
    invent(tmp_path, BSC, N, LUCK * 2 ** (-0.25 * N[:, None]))
    for expect, verdict in [("0.25", "attains the bound"), ("0.4", "slower than the bound")]:
        assert main([str(tmp_path), "--expect", expect, "--figures", "0"]) == 0
        rates = pl.read_csv(tmp_path / "rates.csv").filter(metric="error", statistic="typical")
        assert rates.select("theory", "verdict").row(0) == (float(expect), verdict)


def test_a_comparison_prints_no_row_twice(tmp_path, capsys):
    for name, values in {"one": BEST, "twin": BEST * LUCK[:, ::-1] / LUCK}.items():
        invent(tmp_path, renamed(BSC, name), N, values, risk=0.8 * values)
    assert main([str(tmp_path), "--compare", "one", "twin"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("typical error, excess risk") == printed.count("typical") == 2
    assert "not enough data" in printed
    assert "cannot tell" not in printed


def test_rounding_makes_neither_learner_better(tmp_path):
    for name, values in {"one": BEST, "twin": BEST * (1 + 1e-9 * N[:, None])}.items():
        invent(tmp_path, renamed(BSC, name), N, values)
    table = analysis.compare(tmp_path, "one", "twin").filter("reliable")
    assert (set(table["better"]), set(table["value"])) == ({None}, {0, 1})


def record_of(arguments):
    catalog = Catalog()
    [job] = overrides.jobs(arguments, False, catalog)
    config = Config.parse(compose.compose(catalog, job), catalog)
    return Run.from_json(Run(config.record(config.out), {}).to_json())


@pytest.mark.parametrize(
    "arguments",
    [
        *([f"+experiment={path.stem}"] for path in sorted(ROOT.glob("conf/experiment/*.yaml"))),
        ["grid.algorithm=spm", "grid.d=3", "target=[[1,0,0]]", "seed=18446744073709551615"],
    ],
    ids=lambda arguments: arguments[0].partition("=")[2],
)
@pytest.mark.slow
def test_the_command_spells_out_the_whole_config(arguments):
    run = record_of(arguments)
    assert record_of(shlex.split(sweep_command(run, run.config["out"]))[3:]).config == run.config


@pytest.mark.slow
def test_the_pages_command_gives_the_same_rows_in_a_shell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my files").mkdir()
    experiment = Path("my files/mine.yaml")
    experiment.write_text(
        "grid: {algorithm: guess, p: [0.1, 0.2], n: [5, 9]}\ntarget: [0.5*n^-0.5, uniform]\n"
    )
    write(Path("my files/algorithm/guess.py"), GUESS)
    out = Path("it's $HOME; here")
    quiet = "cluster=inline", "analysis.figures=0", "trials=20"
    sweep.run("--config-dir", "my files", "+experiment=mine", *quiet, f"out={out}")
    analysis.analyze(out, to="paper", where={"p": 0.2}, quantiles=0.9)
    page = Path("paper/report.html").read_text("utf-8")
    command = html.unescape(re.findall('"command"><pre>(.*?)</pre>', page, re.DOTALL)[-1])
    out.rename("before")
    Path("paper").rename("paper before")
    experiment.write_text("seed: 1\n")

    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    inline = command.replace("\n", " cluster=inline\n", 1)
    subprocess.run(["sh", "-ec", inline], env=os.environ | {"PATH": path}, check=True)
    rows = [analysis.load(folder).collect() for folder in (out, "before")]
    assert_frame_equal(*rows, check_row_order=False)
    assert Path("paper/summary.csv").read_bytes() == Path("paper before/summary.csv").read_bytes()
