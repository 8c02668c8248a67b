# What it costs not to know the noise: adaptive_pba, against a learner that is told p or guesses 0.1.
#   python -m sweep +experiment=unknown_noise
grid:
  algorithm: [adaptive_pba, confirming_pba]
  channel: bsc
  p: [0.02, 0.2, 0.3]
  n: 3000  # the cap
algorithm:
  confirming_pba: {assumed_p: [null, 0.1]}
stop:
  tolerance: [1.0e-3, 1.0e-9]
  delta: 0.05
trials: 4000
