"""The mean F1 score of the classes that the test set has, or that are predicted."""

from typing import Any

from sklearn.metrics import f1_score


def measure(trial: Any) -> float:
    return float(f1_score(trial.test_labels, trial.predictions, average="macro", zero_division=0))
