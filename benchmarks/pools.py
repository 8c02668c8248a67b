"""The cost of a label on a pool, beside scikit-activeml and a plain scikit-learn loop.

python -m benchmarks.pools [--sizes] [--assembly]

Every time is CPU time on one core, and includes drawing the pool and its labels.
"""

import argparse
import re
import time
import tracemalloc
import warnings
from collections.abc import Callable

import numba
import numpy as np
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from algorithms.learners.pool.kernels import lanes, screen, tiles
from algorithms.simulation.compiler import InterpretedWarning
from algorithms.simulation.setting import Setting
from algorithms.simulation.trials import simulate
from algorithms.steps import OPTIONS
from sweep.plugins.catalog import Catalog
from sweep.plugins.loading import load

D, SIZE, N, FLIP, INITIAL = 10, 10_000, 200, 0.1, 2
ROUNDS = 5


def product(name: str, size: int = SIZE) -> Callable[[int], object]:
    catalog = Catalog()
    learner, channel, task = (
        load(catalog.plugin(*which))
        for which in (("algorithm", name), ("channel", "bsc"), ("task", "pool"))
    )
    pool = {"size": size, "features": "gaussian", "initial": INITIAL}
    setting = Setting(learner, channel.using(p=FLIP), task.using(**pool), D)
    simulate(setting, [N], range(1))  # compiles
    return lambda trials: simulate(setting, [N], range(trials))


def drawn(trial: int) -> tuple[np.ndarray, np.ndarray, list[int]]:
    """A pool, its labels, and a first point of each class."""
    rng = np.random.default_rng(trial)
    pool = rng.normal(size=(SIZE, D))
    labels = ((pool[:, 0] > 0) ^ (rng.random(SIZE) < FLIP)).astype(int)
    return pool, labels, [int(labels.argmin()), int(labels.argmax())]


def scikit_activeml(trials: int) -> None:
    for trial in range(trials):
        pool, labels, asked = drawn(trial)
        known = np.full(SIZE, np.nan)
        known[asked] = labels[asked]
        model = SklearnClassifier(LogisticRegression(fit_intercept=False), classes=[0, 1])
        strategy = UncertaintySampling(random_state=trial)
        for _ in range(N - INITIAL):
            pick = strategy.query(pool, known, model)
            known[pick] = labels[pick]


def scikit_learn(trials: int) -> None:
    for trial in range(trials):
        pool, labels, asked = drawn(trial)
        model = LogisticRegression(fit_intercept=False)
        for _ in range(N - INITIAL):
            distances = abs(model.fit(pool[asked], labels[asked]).decision_function(pool))
            distances[asked] = np.inf
            asked.append(int(distances.argmin()))


def microseconds(run: Callable[[int], object], trials: int) -> float:
    start = time.process_time()
    run(trials)
    return (time.process_time() - start) / (trials * N) * 1e6


def ratios() -> None:
    runs = {
        "scikit-activeml": (scikit_activeml, 1),
        "scikit-learn loop": (scikit_learn, 1),
        "min_capacity": (product("min_capacity"), 10),
        "margin": (product("margin"), 100),
        "passive": (product("passive"), 300),
    }
    costs = np.array([[microseconds(*run) for run in runs.values()] for _ in range(ROUNDS)])
    print(f"d = {D}, a pool of {SIZE:,}, n = {N}; medians of {ROUNDS} interleaved rounds")
    print(f"{'':<20}{'µs a label':>12}{'times cheaper than scikit-activeml':>37}")
    for name, cost in zip(runs, costs.T):
        print(f"{name:<20}{np.median(cost):>12,.1f}{np.median(costs[:, 0] / cost):>37,.1f}")


def sizes() -> None:
    print(f"{'':<14}{'pool':>10}{'µs a label':>12}{'ns a point':>12}{'MB':>8}{'bytes a point':>15}")
    for name, work in (("margin", 4_000_000), ("min_capacity", 300_000)):
        runs = {size: product(name, size) for size in (10_000, 100_000, 1_000_000)}
        rounds = [
            [microseconds(run, max(work // size, 1)) for size, run in runs.items()]
            for _ in range(3)
        ]
        for (size, run), cost in zip(runs.items(), np.median(rounds, axis=0)):
            tracemalloc.start()
            run(0)  # a step cannot allocate, so trials add nothing
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            times = f"{cost:>12,.1f}{cost / size * 1e3:>12.2f}"
            print(f"{name:<14}{size:>10,}{times}{peak / 1e6:>8.1f}{peak / size:>15.0f}")


def _quadratic(points: np.ndarray, matrix: np.ndarray) -> float:
    return lanes.total(tiles.quadratic(points, 0, matrix))


def assembly() -> None:
    """Count the multiplications in the hot loops, by the registers that they use. For x86."""
    view, points, matrix = screen.allocate(64, D), tiles.allocate(64, D), np.zeros((D, D))
    kernels = {
        "margin's scan": (screen.next_tile, view, view.everything, 64, 0, 0.0),
        "min_capacity's scan": (_quadratic, points, matrix),
        "the Hessian": (
            tiles.add_gram,
            points,
            tiles.allocate(64),
            0,
            tiles.gram_scratch(),
            matrix,
        ),
    }
    for name, (kernel, *arguments) in kernels.items():
        compiled = numba.njit(**OPTIONS)(kernel)
        compiled(*arguments)
        code = compiled.inspect_asm(compiled.signatures[0])
        vector, scalar = (re.findall(rf"mul{kind}[sd]\s.*%([xyz]mm)", code) for kind in "ps")
        print(f"{name}: {len(vector)} vector multiplications {set(vector)}, {len(scalar)} scalar")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", action="store_true", help="pools of 10⁴, 10⁵ and 10⁶ points")
    parser.add_argument("--assembly", action="store_true", help="check for vector instructions")
    options = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("error", InterpretedWarning)
        (sizes if options.sizes else assembly if options.assembly else ratios)()
