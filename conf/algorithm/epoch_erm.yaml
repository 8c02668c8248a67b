about: Epochs of uniform sampling and ERM in a halving interval; needs neither kappa nor mu.
threshold: algorithms.learners.epoch_erm
version: 1
knows: nothing
floor: 1.0e-300
guarantee: epoch_erm
parameters:
  epochs: null  # rounded, and at most n; null: log2(n), rounded up
  shrink: 0.5  # each epoch multiplies the radius by this
