"""Does the analysis take time in proportion to the rows, and memory that does not grow with them?

    python benchmarks/analysis_scale.py [--rows 1e8] [--cells 10]

One curve grows to the given rows (16 bytes each, in a temporary folder). At a tenth, at three
tenths and at all of them, a fresh process analyses it. The values are made up, with the spread of
pba's on BSC(0.1), since simulating them would take far longer than analysing them.
"""

import argparse
import subprocess
import sys
import tempfile

import numpy as np

from algorithms.simulation.setting import Setting
from algorithms.simulation.trials import Outcomes
from analysis.store.folder import Folder
from analysis.store.parts import encode
from sweep.plugins import catalog

ROWS_A_PART = 1_000_000
# VmHWM, unlike ru_maxrss, does not start from the parent's peak.
ANALYSE = """
import contextlib, io, re, sys, time
from analysis import analyze
start, used = time.perf_counter(), time.process_time()
with contextlib.redirect_stdout(io.StringIO()):
    analyze(sys.argv[1], figures=0)
print(time.perf_counter() - start, time.process_time() - used)
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def store(folder: Folder, budgets: list[int], trials: range) -> None:
    setting = Setting.of(catalog.learners()["pba"], catalog.channels()["bsc"].using(p=0.1))
    steps = np.random.default_rng(trials.start).normal(-10.6, 4.3, (len(budgets), len(trials)))
    error = np.minimum(np.exp2(steps.cumsum(axis=0) - 3), 1.0)
    outcomes = Outcomes.flagged(setting.learner.floor, error, 0.8 * error, None)
    folder.publish(encode(setting, budgets, trials, outcomes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=float, default=1e8)
    parser.add_argument("--cells", type=int, default=10)
    arguments = parser.parse_args()
    budgets = [20 * (cell + 1) for cell in range(arguments.cells)]
    print(f"{'rows':>13} {'seconds':>8} {'CPU ns a row':>13} {'peak MB':>8}")
    with tempfile.TemporaryDirectory() as out:
        folder, stored = Folder.create(out), 0
        for share in (0.1, 0.3, 1.0):
            wanted = round(share * arguments.rows / len(budgets))
            while stored < wanted:
                trials = range(stored, min(stored + ROWS_A_PART // len(budgets), wanted))
                store(folder, budgets, trials)
                stored = trials.stop
            printed = subprocess.check_output([sys.executable, "-c", ANALYSE, out], text=True)
            seconds, cpu, kilobytes = map(float, printed.split())
            rows = stored * len(budgets)
            print(f"{rows:13,} {seconds:8.1f} {cpu / rows * 1e9:13.0f} {kilobytes / 1e3:8.0f}")


if __name__ == "__main__":
    main()
