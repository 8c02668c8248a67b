about: As tsybakov, but with clean labels near the boundary.
code: algorithms.channels.clean_window
version: 1
axes: [kappa, mu]
parameters:
  epsilon0: null  # the margin past which the floor of the class stops rising
  width: 0.01  # the margin up to which they are clean
