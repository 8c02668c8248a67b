"""Reproduce the areas of Lu and others' benchmark of pool-based active learning.

python -m benchmarks.published FOLDER [--trials 100] [--forest-trials 30]

FOLDER holds sonar, parkinsons, heart and appendicitis as NAME.libsvm. The published values are
those of ariapoy/active-learning-benchmark, commit 5ef0bdb. Their standard errors are about 0.003.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import analysis
import sweep

PUBLISHED = [
    ("sonar", "svm", "svm", {"passive": 0.7463, "margin": 0.7762}),
    ("parkinsons", "svm", "svm", {"passive": 0.8305, "margin": 0.8531}),
    ("heart", "svm", "svm", {"passive": 0.8051, "margin": 0.8157}),
    ("appendicitis", "svm", "svm", {"passive": 0.8395, "margin": 0.8454}),
    ("sonar", "logistic", "logistic", {"margin": 0.7454}),
    ("sonar", "logistic", "svm", {"margin": 0.7582}),
    ("sonar", "forest", "forest", {"margin": 0.7699}),
]
"""The table, the model that picks, the one that is scored, and each learner's AUBC."""
THEIR_ERROR = 0.003


def areas(path: Path, learner: str, model: str, final: str, trials: int) -> np.ndarray:
    """Each trial's AUBC, which divides the trapezoids by the N points, not the N − 1 gaps."""
    keys = ["cluster=inline", "grid.task=table", "task.table.initial=20", "analysis.figures=0"]
    keys += ["grid.n={from:20,to:all,step:1}", f"grid.model={model}", f"grid.final_model={final}"]
    keys += ["model.svm.gamma=auto"] * (final == "svm")
    with tempfile.TemporaryDirectory() as out:
        table = {"task": {"table": {"path": str(path)}}}
        sweep.run(*keys, table, algorithm=learner, trials=trials, out=out)
        errors = analysis.load(out).sort("trial", "n").collect()["error"].to_numpy()
    accuracy = 1 - errors.reshape(trials, -1)
    return np.trapezoid(accuracy, axis=1) / accuracy.shape[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--forest-trials", type=int, default=30)
    options = parser.parse_args()
    for table, model, final, published in PUBLISHED:
        trials = options.forest_trials if model == "forest" else options.trials
        for learner, theirs in published.items() if trials else ():
            ours = areas(options.folder / f"{table}.libsvm", learner, model, final, trials)
            error = ours.std(ddof=1) / trials**0.5
            apart = (ours.mean() - theirs) / np.hypot(error, THEIR_ERROR)
            found = f"{ours.mean():.4f} ± {error:.4f}, published {theirs:.4f} ({apart:+.1f} errors)"
            print(f"AUBC {table}, {learner}, {model}, scored by {final}: {found}", flush=True)


if __name__ == "__main__":
    main()
