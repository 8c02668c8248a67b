about: Noise that differs from place to place along the boundary, so that averaging stalls; d >= 2.
code: algorithms.channels.uneven
version: 1
axes: [kappa, mu]
