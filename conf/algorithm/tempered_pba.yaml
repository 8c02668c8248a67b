about: Bisection of the posterior's square root; the best on average.
threshold: algorithms.learners.tempered_pba
version: 1
knows: level
anytime: true
floor: 1.0e-300
guarantee: cutoff
parameters:
  alpha: null  # as for pba
