about: As tsybakov, but steeper above the boundary.
code: algorithms.channels.steep_side
version: 1
axes: [kappa, mu]
parameters:
  epsilon0: null  # the margin past which the floor of the class stops rising
  factor: 4  # how many times steeper
