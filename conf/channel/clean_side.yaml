about: As tsybakov, but with clean labels above the boundary.
code: algorithms.channels.clean_side
version: 1
axes: [kappa, mu]
parameters:
  epsilon0: null  # the margin past which the floor of the class stops rising
