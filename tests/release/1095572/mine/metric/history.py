def measure(trial):
    """One number that depends on every field of the trial."""
    n, truth, estimate, queries, labels, margins, error = trial
    return float(queries.sum() + labels @ margins + (truth * estimate + error / n).sum())
