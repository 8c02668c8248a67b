def measure(trial):
    """How far the estimate of a threshold lies above the truth; negative if below."""
    return trial.estimate - trial.truth
