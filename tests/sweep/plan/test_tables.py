"""A sweep on the user's own table."""

import pickle
import re
import runpy
import shutil
import sys

import numpy as np
import polars as pl
import pytest

import analysis
from sweep.errors import SweepError
from sweep.execution import parcel
from sweep.plan.expansion import expand
from sweep.replay import replay
from tests.sweep.harness import ROOT, config, inline, rows, write

LINES = [f"{x:.3f},{y:.3f},{int(x > y)}" for x, y in np.random.default_rng(0).random((1000, 2))]
SMALL = ("grid.task=table", "grid.algorithm=passive", "grid.n=[5,10]", "analysis.figures=0")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write(tmp_path / "2024 data.csv", "\n".join(["a,b,7", *LINES]))


def planned(*arguments):
    return expand(config(*SMALL, *arguments)).curves


def test_the_data_names_the_curve_and_the_path_does_not(table):
    write(table.with_name("moved.csv"), "\n".join(["x;y;kind", *LINES]).replace(",", ";"))
    write(table.with_name("edited.csv"), "\n".join(["a,b,7", *LINES[1:]]))
    [first] = planned(f"task.table.path='{table}'", "task.table.label=7")
    same, other = planned(f"task.table.path=[moved.csv,'{table.name}',edited.csv]")
    assert first.curve.id == same.curve.id != other.curve.id
    assert (first.curve.d, first.curve.channel.name) == (2, "noiseless")
    with pytest.raises(SweepError, match=r"add task\.table\.path="):
        planned()


def test_a_worker_is_sent_a_table_once(table):
    [one] = planned(f"task.table.path='{table}'")
    sent = set()
    first, second = (parcel.pack(one.setting, sent) for _ in range(2))
    assert len(second) < 5000 < 16_000 < len(first) == len(parcel.pack(one.setting, set()))
    tables = [pickle.loads(batch).task.parameters["data"] for batch in (first, second)]
    assert tables[0] is tables[1]
    assert np.array_equal(tables[0].features, one.setting.task.parameters["data"].features)


def test_a_sweep_resumes_and_replays_while_its_table_is_there(table):
    for trials in (3, 6):
        out = inline(*SMALL, f"task.table.path='{table}'", f"trials={trials}", "out=out")
    assert len(rows(out)) == 12
    assert "table 2024 data.csv" in str(replay(out))
    assert analysis.fit_rates(out)["exponent"].is_null().all()
    assert replay(out, trial=4).matches
    shutil.move(table, "elsewhere.csv")
    with pytest.raises(SweepError, match=r"at 2024 data\.csv"):
        replay(out)


@pytest.mark.slow
def test_the_example(monkeypatch, capsys):
    small = ["grid.algorithm=[passive,margin]", "trials=32", "analysis.figures=0", "cluster=inline"]
    monkeypatch.setattr(sys, "argv", ["breast_cancer.py", *small])
    runpy.run_path(str(ROOT / "examples/breast_cancer.py"))
    assert "margin saves" in capsys.readouterr().out
    gain = analysis.gains("results/breast_cancer").filter(algorithm="margin")
    assert gain["verdict"].item() == "gains"


@pytest.mark.slow
def test_the_manuals_learner_runs_on_both_tasks(table):
    [code] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/pools.md").read_text("utf-8"), re.S)
    write(table.parent / "mine/algorithm/farthest.py", code)
    grid = ("grid.algorithm=farthest", "grid.task=[pool,table]", "grid.d=2", "grid.n=40")
    tasks = ("task.pool.size=60", "task.pool.batch=3", f"task.table.path='{table}'")
    out = inline("--config-dir", "mine", *grid, *tasks, "trials=4", "out=out")
    errors = analysis.load(out).group_by("task").agg(pl.mean("error")).collect()
    assert len(errors) == 2
    assert errors["error"].max() < 0.15
