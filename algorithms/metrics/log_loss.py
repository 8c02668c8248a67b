"""The cross-entropy on the test set, in nats. A probability of 0 counts as 2e-16."""

from typing import Any

from sklearn.metrics import log_loss


def measure(trial: Any) -> float:
    chances = trial.probabilities
    return float(log_loss(trial.test_labels, chances, labels=range(chances.shape[1])))
