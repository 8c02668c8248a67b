"""What a sweep costs beyond its trials. Every time is that of a whole command.

python -m benchmarks.sweep_speed [first_run] [scaling] [overhead] [memory] [planning]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

HYDRA_APP = """
import hydra

@hydra.main(version_base="1.3")
def nothing(config):
    pass

nothing()
"""

DRIVER = """
import resource, sys
import analysis, sweep

def analyze(out, analyze=analysis.analyze):
    print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    analyze(out)
    print("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)

analysis.analyze = analyze
sweep.run(*sys.argv[1:])
"""


class Ran(NamedTuple):
    seconds: float
    output: str


def python(*arguments: str, **environment: str) -> Ran:
    """Run Python in a new, empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "app.py").write_text(HYDRA_APP)
        began = time.perf_counter()
        ended = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        seconds = time.perf_counter() - began
    if ended.returncode:
        sys.exit(ended.stderr)
    return Ran(seconds, ended.stdout)


def sweep(*arguments: str) -> float:
    return python("-m", "sweep", "analysis.figures=0", *arguments).seconds


def first_run(scale: float) -> None:
    """spm_d3 with nothing compiled, and again into a new folder."""
    with tempfile.TemporaryDirectory() as cache:
        stamps = []
        for name in ("first", "second"):
            seconds = python("-m", "sweep", "+experiment=spm_d3", NUMBA_CACHE_DIR=cache).seconds
            stamps.append({(path, path.stat().st_mtime_ns) for path in Path(cache).rglob("*.nbc")})
            print(f"spm_d3, {name} run: {seconds:.1f} s")
        print(f"loops compiled: {len(stamps[0])}, then {len(stamps[1] - stamps[0])}")


def scaling(scale: float) -> None:
    """Two Ray workers against one inline process, on cells a thousand times apart in cost."""
    grid = ("grid.channel=[bsc,bec]", "grid.p=[0.1,0.2]", "algorithm.pba.alpha=[null,n^-0.5]")
    grid += ("grid.n=[10,100,10000]",)
    sweep(*grid, "cluster=inline", "trials=1")
    few, more = (sweep(*grid, "cluster=inline", f"trials={count}") for count in (100, 4100))
    trials = round(120 * scale * 4000 / (more - few))  # about a minute on two workers
    inline = sweep(*grid, "cluster=inline", f"trials={trials}")
    ray = sweep(*grid, "cluster.workers=2", f"trials={trials}")
    with ThreadPoolExecutor(2) as threads:  # what this machine's two cores can do at best
        halves = [
            threads.submit(sweep, *grid, "cluster=inline", f"trials={trials // 2}") for _ in "ab"
        ]
    pair = max(half.result() for half in halves)
    print(f"{trials:,} trials: inline {inline:.1f} s, two workers {ray:.1f} s")
    print(f"two workers do {inline / ray:.2f} times the work (wanted: at least 1.7)")
    print(f"two separate inline processes do {inline / pair:.2f} times the work")


def overhead(scale: float) -> None:
    """2,000 cells of 10 trials, against Hydra multirun jobs that do nothing."""
    one, many = (python("app.py", "-m", f"+job=range({jobs})").seconds for jobs in (1, 101))
    job = (many - one) / 100
    print(f"a Hydra multirun job, without start-up: {job * 1e3:.0f} ms")
    sweep("cluster=inline", "trials=1")
    empty = {
        name: sweep(f"cluster={name}", "trials=10", "grid.n=10") for name in ("local", "inline")
    }
    for curves in (100, 2000):
        levels = ",".join(f"{0.4 * (index + 1) / curves:.4f}" for index in range(curves))
        grid = (f"grid.p=[{levels}]", f"grid.n={{from:10,to:{9 + 2000 // curves},step:1}}")
        for cluster, start_up in empty.items():
            seconds = sweep(*grid, "trials=10", f"cluster={cluster}")
            whole, marginal = seconds / 2000 / job, (seconds - start_up) / 2000 / job
            print(
                f"2,000 cells in {curves:,} curves, {cluster}: {seconds:.1f} s; a cell costs"
                f" {whole:.3f} of a job, or {marginal:.3f} without start-up (wanted: at most 0.05)"
            )


def memory(scale: float) -> None:
    """The driver's peak memory at ten times the trials."""
    unit = 2**20 if sys.platform == "darwin" else 2**10
    peaks = []
    for trials in (round(500_000 * scale), round(5_000_000 * scale)):
        output = python("-c", DRIVER, "analysis.figures=0", f"trials={trials}").output
        lines = [line.split() for line in output.splitlines() if line.startswith("peak ")]
        peaks.append([int(line[1]) / unit for line in lines])
        swept, analysed = peaks[-1]
        print(f"{20 * trials:,} rows: {swept:.0f} MiB, and {analysed:.0f} MiB with the analysis")
    swept, analysed = (large / small for small, large in zip(*peaks))
    print(f"ten times the trials: {swept:.2f} times the memory, {analysed:.2f} with the analysis")


def planning(scale: float) -> None:
    """dry_run on 100,000 cells, as few long curves and as many short ones."""
    sweep("cluster=inline", "trials=1")
    for curves in (100, 10_000):
        levels = f"grid.p=range(0,0.5,{0.5 / curves:.5f})"
        seconds = sweep(levels, f"grid.n={{from:1,to:{100_000 // curves},step:1}}", "dry_run=true")
        print(f"100,000 cells in {curves:,} curves are planned in {seconds:.1f} s")


if __name__ == "__main__":
    benchmarks = {run.__name__: run for run in (first_run, scaling, overhead, memory, planning)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help=f"among {', '.join(benchmarks)}; default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="of scaling's and memory's trials")
    options = parser.parse_args()
    if unknown := set(options.names) - benchmarks.keys():
        parser.error(f"unknown benchmark: {', '.join(sorted(unknown))}")
    for name in options.names or benchmarks:
        benchmarks[name](options.scale)
