about: The pair of thresholds, 0 and t, that proves the minimax lower bound.
code: algorithms.channels.two_point
version: 1
axes: [kappa, mu]
targets: ["0", t]
parameters:
  scale: 0.5  # t = scale * (mu^2 n)^(-1 / (2 kappa - 2))
