"""The examples, copied out of the checkout and run against an unpacked wheel."""

import os
import runpy
import shutil
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import analysis
from algorithms import ThresholdSearch
from algorithms.simulation import trials
from algorithms.simulation.setting import Setting
from sweep.plugins.catalog import Catalog
from sweep.plugins.loading import load
from tests.sweep.harness import ROOT

EXAMPLES = ROOT / "examples"
SWEEP = ("-m", "sweep", "--config-dir", "examples", "+experiment=guessed_noise", "cluster=inline")
SMALL = ("trials=200", "grid.p=0.1", "analysis.figures=0")
RESULTS = "results/guessed_noise"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A user's folder, where the example experiment has run once."""
    home = tmp_path_factory.mktemp("home")
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", home / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    shutil.unpack_archive(next((home / "dist").iterdir()), home / "site", "zip")
    shutil.copytree(EXAMPLES, home / "examples")
    assert "ordinary Python" not in python(home, *SWEEP, *SMALL)
    return home


def python(home, *arguments):
    environment = {**os.environ, "PYTHONPATH": str(home / "site"), "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(
        [sys.executable, *arguments], cwd=home, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_the_learner_is_short_and_uses_public_names():
    lines = (EXAMPLES / "algorithm/second_look.py").read_text(encoding="utf-8").splitlines()
    assert len(lines) <= 50
    assert not [line for line in lines if line.startswith(("from algorithms.", "import algo"))]


def test_the_experiment_runs_compiled_from_the_wheel(home):
    assert list((home / "site/algorithms").rglob("*.nbc"))
    rates = analysis.fit_rates(home / RESULTS).filter(metric="error", statistic="typical")
    assert set(rates["channel"]) == {"bsc", "lopsided"}
    own = rates.filter(algorithm="second_look", channel="bsc").row(0, named=True)
    # It loses at most the repeated labels, one in eight, and cannot beat the capacity.
    assert own["theory"] == pytest.approx(0.531, abs=1e-3)
    assert 7 / 8 * 0.531 < own["ci_low"] < own["ci_high"] < 0.531
    assert own["verdict"].startswith("slower")


def test_the_analysis_script(home):
    lines = python(home, "examples/bits_per_label.py", RESULTS).splitlines()
    [line] = [line for line in lines if "bsc" in line and "pba" in line]
    assert " 0.53" in line or " 0.52" in line


def test_an_edit_reuses_neither_compiled_code_nor_rows(home):
    shutil.copytree(home / RESULTS, home / "edited")
    shutil.copytree(home / "examples", home / "copy")
    learner = home / "copy/algorithm/second_look.py"
    source, stamp = learner.read_text(encoding="utf-8"), learner.stat()
    # The same size and time of change, which is all that numba's own cache would look at.
    old, new = "return state.posterior.cut\n", "return table[0, line.EDGE]\n"
    learner.write_text(source.replace(old, new), encoding="utf-8")
    assert learner.stat().st_size == stamp.st_size
    os.utime(learner, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    arguments = [*SWEEP, *SMALL, "grid.channel=bsc", "out=edited"]
    arguments[arguments.index("examples")] = "copy"
    python(home, *arguments)

    before, after = (
        analysis.load(home / out).filter(algorithm="second_look", channel="bsc", n=1000).collect()
        for out in (RESULTS, "edited")
    )
    kept = after.filter(pl.col("curve") == before["curve"][0])
    fresh = after.filter(pl.col("curve") != before["curve"][0])
    assert kept.equals(before)
    assert fresh.height == 200
    assert before["error"].max() < 1e-50 < 1e-6 < fresh["error"].min()  # it now answers lo


def test_the_channel_differs_on_the_two_sides_and_fades():
    catalog = Catalog(EXAMPLES)
    learner, channel = catalog.plugin("algorithm", "passive"), catalog.plugin("channel", "lopsided")
    chosen = Setting(load(learner), load(channel), {}, {"p": 0.2})
    noise = chosen.build_channel(10).noise
    assert [noise.probability(m) for m in (-0.1, -1e-12, 1e-12, 0.1)] == pytest.approx(
        [0.2 / np.e, 0.2, 0.95, 1 - 0.05 / np.e]
    )
    outcomes = trials.simulate(chosen, [30], range(20), interpreted=True)
    assert (0.6 * outcomes.error <= outcomes.excess_risk).all()


def test_the_live_search_finds_the_commit_and_continues_from_its_file(
    tmp_path, monkeypatch, capsys
):
    saved = tmp_path / "search.json"
    monkeypatch.setattr(sys, "argv", ["flaky_commit.py", str(saved)])
    monkeypatch.setattr("random.random", np.random.default_rng(0).random)
    labels = []
    for _ in range(2):
        runpy.run_path(str(EXAMPLES / "flaky_commit.py"))
        assert "The first bad commit is commit-317" in capsys.readouterr().out
        labels.append(ThresholdSearch.from_json(saved.read_text()).history)
    assert labels[0] == labels[1]
