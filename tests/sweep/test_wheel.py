"""The installed product, run from a folder with files that are named like its packages."""

import csv
import shutil
import subprocess
import sys

from tests.sweep.harness import ROOT, rows, write


def test_a_wheel_runs_the_main_job_from_any_folder(spawn, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = (tmp_path / "dist").iterdir()
    site, work = tmp_path / "site", tmp_path / "my work [1]"
    shutil.unpack_archive(wheel, site, "zip")
    for name in ("conf.py", "analysis.py", "algorithms/__init__.py", "polars.py"):
        write(work / name, "raise RuntimeError('this is the user\\'s own')")

    command = ("-m", "sweep", "+experiment=spm_d3", "trials=100", "grid.n.to=600")
    environment = {"PYTHONPATH": str(site), "NUMBA_CACHE_DIR": ""}
    output = spawn(*command, "cluster.workers=1", cwd=work, env=environment).ends_with(0)

    out = work / "results/spm_d3"
    assert len(rows(out)) == 4 * 6 * 100
    with (out / "rates.csv").open(encoding="utf-8") as file:
        assert len({row["curve"] for row in csv.DictReader(file)}) == 4
    assert "results/spm_d3/figures" in output
    assert list((site / "algorithms").rglob("*.nbc"))  # the wheel's code ran, not the checkout's
