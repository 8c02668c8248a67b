# The labels to reach a tolerance with a confidence: what confirming saves, against the two limits.
#   python -m sweep +experiment=stopping
grid:
  algorithm: [confirming_pba, pba]
  channel: bsc
  p: 0.1
  n: 2000  # the cap
stop:
  tolerance: [1.0e-3, 1.0e-6, 1.0e-9]
  delta: [0.05, 1.0e-6, 1.0e-12]
trials: 4000
