about: Flips that fade with the margin, and are rarer above the boundary than below it.
code: lopsided.py
axes: [p]  # the flip probability just below the boundary
parameters:
  share: 0.25  # the flip probability just above it, as a share of p
  reach: 0.1  # the margin over which the noise falls by a factor of e
