about: Successive posterior matching, a bisection for each of the normal's d - 1 angles.
halfspace: algorithms.learners.spm
version: 1
knows: level
floor: 1.0e-300
guarantee: spm
parameters:
  stage: plain  # or tempered, as tempered_pba
  alpha: null  # as for pba, with a stage's labels for n
