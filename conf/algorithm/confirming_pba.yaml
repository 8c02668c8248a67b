about: Bisection that stops by itself, in about the fewest labels for a tolerance and a confidence.
threshold: algorithms.learners.confirming_pba
version: 1
knows: level
anytime: true
floor: 1.0e-300
guarantee: capacity
parameters:
  alpha: null  # as for pba
