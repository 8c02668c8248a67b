"""The cost of a label through the product's trial loop, as ratios from interleaved runs.

python -m benchmarks.label_cost [--peer PYTHON] [--learners]
"""

import argparse
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from algorithms.simulation.setting import Setting
from algorithms.simulation.trials import simulate
from benchmarks.baselines import fused_bisection, numpy_bisection
from sweep.plugins import catalog

Timer = Callable[[], float]
NOISES = {"bsc": {"p": 0.1}, "tsybakov": {"kappa": 2, "mu": 0.5}}
ROUNDS, SECONDS = 15, 0.1


def timer(run: Callable[[int], object], n: int) -> Timer:
    """Seconds a label of `run(trials)`, over enough trials to take about `SECONDS`."""

    def seconds(trials: int) -> float:
        start = time.process_time()
        run(trials)
        return time.process_time() - start

    run(1)  # compiles
    trials = 1
    while (taken := seconds(trials)) < SECONDS / 4:
        trials *= 4
    trials = max(1, round(trials * SECONDS / taken))
    return lambda: seconds(trials) / (trials * n)


def product(learner: str, channel: str, n: int, d: int = 1, **parameters: float) -> Timer:
    chosen = catalog.learners()[learner], catalog.channels()[channel]
    setting = Setting(*chosen, parameters, NOISES[channel], d)
    return timer(lambda trials: simulate(setting, [n], range(trials)), n)


def compare(title: str, first: Timer, second: Timer) -> None:
    pairs = np.array([(first(), second()) for _ in range(ROUNDS)])
    ratio, (one, other) = np.median(pairs[:, 0] / pairs[:, 1]), np.median(pairs, axis=0) * 1e9
    print(f"{title:<52}{ratio:>9.2f}   ({one:.1f} ns / {other:.1f} ns)", flush=True)


def ratios(peer: str | None) -> None:
    pba = product("pba", "bsc", 200)
    for baseline in (numpy_bisection, fused_bisection):
        bits = np.log2(baseline(200, 200, 0.1))
        if abs(bits.mean() + 109.3) > 5 * bits.std() / np.sqrt(200):
            raise SystemExit(f"{baseline.__name__} does not have pba's typical error")
    compare("NumPy bisection / pba", timer(lambda k: numpy_bisection(k, 200, 0.1), 200), pba)
    compare("pba / hand-fused", pba, timer(lambda k: fused_bisection(k, 200, 0.1), 200))
    if peer:
        command = [peer, str(Path(__file__).with_name("peer.py"))]
        compare("pba_waeber2013 / pba", lambda: float(subprocess.check_output(command)), pba)
    compare("spm at d = 3 / pba", product("spm", "bsc", 200, d=3), pba)
    for learner in ("bz", "castro_nowak"):
        fine, coarse = (product(learner, "tsybakov", 10_000, bins=bins) for bins in (65_536, 256))
        compare(f"{learner} at n = 10,000, 65,536 bins / 256 bins", fine, coarse)
    long, short = (product("pba", "tsybakov", n) for n in (100_000, 1000))
    compare("pba on tsybakov, n = 100,000 / n = 1,000", long, short)


def learners() -> None:
    print("| learner | d | `bsc`, n = 100 | `tsybakov`, n = 1,000 |\n|---|---|---|---|")
    for name, learner in catalog.learners().items():
        for d in [1] * ("threshold" in learner.code) + [3] * ("halfspace" in learner.code):
            timers = product(name, "bsc", 100, d), product(name, "tsybakov", 1000, d)
            costs = [statistics.median(cost() for _ in range(5)) * 1e9 for cost in timers]
            print(f"| `{name}` | {d} | {costs[0]:,.0f} ns | {costs[1]:,.0f} ns |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", metavar="PYTHON", help="a Python that has pba_waeber2013")
    parser.add_argument("--learners", action="store_true", help="the cost of every learner")
    arguments = parser.parse_args()
    if arguments.learners:
        learners()
    else:
        ratios(arguments.peer)


if __name__ == "__main__":
    main()
