about: The share of each class's test points that is predicted rightly, averaged over the classes.
code: algorithms.metrics.balanced_accuracy
version: 1
