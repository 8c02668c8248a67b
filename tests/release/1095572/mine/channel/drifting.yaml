about: Flips that start at 0 and grow towards p as the labels go on.
code: drifting.py
axes: [p]
parameters:
  labels: 100  # after this many, the flip probability has come 63% of the way
