"""The mean recall of the classes that the test set has."""

from typing import Any

import numpy as np
from sklearn.metrics import recall_score


def measure(trial: Any) -> float:
    # `balanced_accuracy_score` is the same, but warns of a predicted class that the test set lacks.
    truth = trial.test_labels
    return float(recall_score(truth, trial.predictions, labels=np.unique(truth), average="macro"))
