about: Noise that nears 1/2 at the boundary, as mu * |margin|^(kappa - 1).
code: algorithms.channels.tsybakov
version: 1
axes: [kappa, mu]
parameters:
  epsilon0: null  # the margin past which the noise stops falling
