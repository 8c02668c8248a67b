"""What release 899f21e gave, every later release gives. `record.py` wrote the folder."""

import json
import shutil
from importlib import import_module
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import analysis
import sweep
from algorithms import HalfspaceSearch, ThresholdSearch
from sweep.replay import replay
from tests.release import record

RELEASE = Path(__file__).parent / "899f21e"


def recorded(name):
    return json.loads((RELEASE / f"{name}.json").read_text())


@pytest.mark.parametrize("released", recorded("rows"), ids=lambda one: one["arguments"][0][:24])
@pytest.mark.filterwarnings("error::algorithms.simulation.compiler.InterpretedWarning")
def test_curves_keep_their_ids_and_rows(released, monkeypatch):
    monkeypatch.setitem(vars(analysis), "analyze", lambda *_, **__: None)
    today = record.rows(released["arguments"])
    assert today.keys() == released["curves"].keys()
    for curve, metrics in released["curves"].items():
        for metric, values in metrics.items():
            found, wanted = (np.array(v, dtype=float) for v in (today[curve][metric], values))
            np.testing.assert_allclose(found, wanted, rtol=1e-9, err_msg=f"{curve} {metric}")


@pytest.mark.parametrize(("path", "released"), recorded("names").items(), ids=record.PATHS)
def test_public_names_remain_with_their_arguments(path, released):
    for name, arguments in released.items():
        value = import_module(path)
        for piece in name.split("."):
            value = getattr(value, piece)
        kept = [argument for argument in record.arguments_of(value) if argument in arguments]
        assert kept == arguments, name


@pytest.mark.parametrize("path", ["learners", "channels"])
def test_the_modules_that_users_yaml_files_name_remain(path):
    learners = record.LEARNERS.partition("[")[2].rstrip("]").split(",")
    names = {
        "learners": [*learners, "passive_halfspace"],
        "channels": ["noiseless", "bsc", "bec", "bac", "tsybakov", "two_point"],
    }
    for name in names[path]:
        module = import_module(f"algorithms.{path}.{name}")
        assert callable(module.allocate if path == "learners" else module.build)


@pytest.mark.parametrize("kind", ["reals", "integers", "halfspace"])
def test_a_saved_search_goes_on_where_it_stopped(kind):
    released = recorded("searches")[kind]
    search = (HalfspaceSearch if kind == "halfspace" else ThresholdSearch).from_json(
        released["saved"]
    )
    assert search.labels == 25
    np.testing.assert_allclose(search.ask(), released["ask"], rtol=1e-9)
    np.testing.assert_allclose(search.estimate, released["estimate"], rtol=1e-9)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(RELEASE / "results", tmp_path / "results")


def plain(folder, table):
    rows = pl.read_parquet(f"{folder}/{table}/**/*.parquet")
    return rows.sort("curve", "n", "trial" if table == "trials" else "population")


def test_the_folder_opens_whole_and_gives_the_same_summary(folder):
    for table in ("trials", "populations"):
        stored = plain(folder, table)
        loaded = analysis.load(folder, table).select(stored.columns).collect()
        assert_frame_equal(loaded, stored, check_row_order=False)
    keys, values = ["curve", "n", "metric", "statistic"], ["value", "ci_low", "ci_high"]
    released = pl.read_csv(folder / "summary.csv").select(*keys, *values).sort(keys)
    today = analysis.summarize(folder).select(*keys, *values).sort(keys)
    assert_frame_equal(today, released, rel_tol=1e-9, abs_tol=0)


def test_a_stored_plug_in_replays_without_its_files(folder):
    curve = plain(folder, "trials").filter(algorithm="second_look", channel="lopsided")["curve"][0]
    assert replay(folder, curve, trial=5).matches


def test_a_sweep_continues_the_folder_and_the_release_can_still_read_it(folder):
    before = plain(folder, "trials")
    arguments = ("--config-dir", RELEASE / "mine", *record.FOLDER, *record.QUIET)
    sweep.run(*arguments, "trials=10", f"out={folder}")
    after = plain(folder, "trials")
    assert after.height == before.height // 8 * 10
    assert_frame_equal(after.filter(pl.col("trial") < 8), before)
    assert json.loads((folder / "format.json").read_text())["format"] == 1
