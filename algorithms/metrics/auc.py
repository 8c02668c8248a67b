"""The area under the ROC curve. With more classes, the mean of each one's against the rest."""

from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score


def measure(trial: Any) -> float:
    truth, chances = trial.test_labels, trial.probabilities
    present = np.unique(truth)
    if len(present) < 2:
        raise ValueError("the test set has only one class: try task.table.stratify=true")
    classes = present[1:] if chances.shape[1] == 2 else present
    return float(np.mean([roc_auc_score(truth == one, chances[:, one]) for one in classes]))
