"""The CPU time of a row of spm's regret, and its values, beside those of another checkout.

python -m benchmarks.regret_cost --baseline FOLDER
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = [
    "grid.channel=tsybakov grid.kappa=2 grid.n=1000",
    "grid.channel=tsybakov grid.kappa=1.5 grid.n=1000",
    "grid.channel=tsybakov grid.kappa=3 grid.n=1000",
    "grid.channel=tsybakov grid.kappa=1.7 grid.n=1000",
    "grid.channel=tsybakov grid.kappa=2 grid.n=1000 grid.d=16",
    "grid.channel=bsc grid.n=200",
]
TIMER = """
import gc, json, sys, time
import sweep, analysis

analysis.analyze = lambda out: None
def seconds(case, trials, out):
    gc.collect()  # of what compiling left
    began = time.process_time()
    common = "cluster=inline grid.algorithm=spm grid.d=3 metrics=regret"
    sweep.run(*common.split(), *case.split(), f"trials={trials}", f"out={out}")
    return time.process_time() - began

found = {}
for index, case in enumerate(sys.argv[1:]):
    trials = 20 if "1.7" in case else 200
    _, one, more = (seconds(case, t, f"{index}-{i}") for i, t in enumerate((1, 1, 1 + trials)))
    regrets = analysis.load(f"{index}-2").sort("trial").collect()["regret"].to_list()
    found[case] = (more - one) / trials, regrets
print(json.dumps(found))
"""


def measure(root: Path) -> dict[str, tuple[float, list[float]]]:
    """The first case runs twice, since a process's first timing is inflated by its start."""
    with tempfile.TemporaryDirectory() as folder:
        ended = subprocess.run(
            [sys.executable, "-c", TIMER, CASES[0], *CASES],
            cwd=folder,
            env=os.environ | {"PYTHONPATH": str(root.resolve())},
            capture_output=True,
            text=True,
        )
    return sys.exit(ended.stderr) if ended.returncode else json.loads(ended.stdout.split("\n")[-2])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--baseline", type=Path, required=True, help="another checkout")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    roots = options.baseline, Path(__file__).parents[1]
    rounds = [[measure(root) for root in roots] for _ in range(options.rounds)]
    for case in CASES:
        old, new = (statistics.median(pair[side][case][0] for pair in rounds) for side in (0, 1))
        values = zip(*(side[case][1] for side in rounds[0]))
        gap = max(abs(after / before - 1) for before, after in values)
        print(
            f"{case}: {old * 1e3:.1f} ms, now {new * 1e3:.1f} ms ({new / old:.2f});"
            f" values differ by at most {gap:.0e}"
        )
