about: The probit response curve of the margin; kappa = 2.
code: algorithms.channels.probit
version: 1
parameters:
  slope: 4.0  # the margin is multiplied by this
  lapse: 0.0  # the chance of a wrong label far from the boundary
