"""How do the analysis's time and memory grow with the curves, and with the rows?

    python benchmarks/analysis_scale.py [curves] [rows] [--scale 1] [--baseline PYTHON] [--keep DIR]

`curves` is 4,000 curves of 5 cells and 100 trials. `rows` is one curve of 10 cells, with 10⁷ and
then 10⁸ rows (16 bytes each). A sweep of pba makes each folder, and a fresh process analyses it
without figures. `--baseline` names the Python of another installed release, which does the same
with a folder of its own; this release then analyses that folder too.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

SWEEP = """
import analysis, sweep, sys
analysis.analyze = lambda out: None
sweep.run("cluster=inline", *sys.argv[1:])
"""
# VmHWM, unlike ru_maxrss, does not start from the parent's peak.
ANALYSE = """
import contextlib, io, re, sys, time
from analysis import analyze
start = time.process_time()
with contextlib.redirect_stdout(io.StringIO()):
    analyze(sys.argv[1], figures=0)
print(time.process_time() - start)
print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


def jobs(case: str, scale: float) -> dict[str, list[str]]:
    if case == "curves":
        curves = round(4000 * scale)
        levels = ",".join(f"{0.4 * (index + 1) / curves:.4f}" for index in range(curves))
        return {f"{curves}-curves": [f"grid.p=[{levels}]", "grid.n=[10,20,30,40,50]", "trials=100"]}
    trials = [round(count * scale) for count in (1e6, 1e7)]
    return {f"{10 * t}-rows": ["grid.n={from:2,to:20,step:2}", f"trials={t}"] for t in trials}


def python(executable: str, code: str, *arguments: object) -> str:
    """It runs outside the checkout, so that each Python imports its own release."""
    command = [executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, cwd="/", capture_output=True, text=True, check=True).stdout


def measure(executable: str, out: Path, what: str, baseline: float | None = None) -> float:
    seconds, kilobytes = map(float, python(executable, ANALYSE, out).split())
    faster = f", {baseline / seconds:.1f} times faster" if baseline else ""
    print(f"  {what}: {seconds:.1f} CPU s, {kilobytes / 1e3:.0f} MB{faster}", flush=True)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=["curves", "rows"])
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the folders here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (arguments.keep or Path(scratch)).absolute()
        for name, job in (
            job for case in arguments.cases for job in jobs(case, arguments.scale).items()
        ):
            print(name, flush=True)
            ours, theirs, before = root / name, root / f"{name}-baseline", None
            for executable, out in ((sys.executable, ours), (arguments.baseline, theirs)):
                if executable and not out.exists():
                    python(executable, SWEEP, *job, f"out={out}")
            if arguments.baseline:
                before = measure(arguments.baseline, theirs, "the baseline")
            measure(sys.executable, ours, "this release", before)
            if arguments.baseline:
                measure(sys.executable, theirs, "this release, on the baseline's folder", before)


if __name__ == "__main__":
    main()
