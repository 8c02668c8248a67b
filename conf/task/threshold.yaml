about: A threshold in [0, 1]; the default at d = 1.
code: algorithms.tasks.threshold
version: 1
