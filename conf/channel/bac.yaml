about: Asymmetric flips; the Z channel when one of them is 0.
code: algorithms.channels.bac
version: 1
parameters:
  p0: 0.05  # P(label 1 | clean 0)
  p1: 0.2  # P(label 0 | clean 1)
