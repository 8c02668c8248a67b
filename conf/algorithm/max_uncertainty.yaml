about: Query where the predicted label has most entropy, under the channel's real likelihood.
threshold: algorithms.learners.max_uncertainty
version: 1
knows: shape
anytime: true
floor: 1.0e-300
guarantee: max_uncertainty
parameters:
  cells: 64  # of the posterior's mesh, where the noise depends on the margin
