about: The harmonic mean of precision and recall, averaged over the classes.
code: algorithms.metrics.macro_f1
version: 1
