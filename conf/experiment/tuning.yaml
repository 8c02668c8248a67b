# Castro and Nowak's claim that the scaling of alpha with n is critical, and the bin width is not.
# An alpha that falls too fast loses the rate. A fixed one stalls pba, but not their own algorithm.
# The bins make no difference on this noise, but they do in the worst case: see docs/theory.md.
#   python -m sweep +experiment=tuning
grid:
  algorithm: [castro_nowak, pba]
  channel: tsybakov
  kappa: 2
  mu: 0.5
  n: {from: 100, to: 10000, points: 13, spacing: log}
algorithm:
  castro_nowak:
    alpha: [0.1, n^-0.5, 10*n^-1]  # all three are 0.1 at n = 100
    bins: [n^0.5, 10*n^0.5]
  pba:
    alpha: [0.1, n^-0.5]
trials: 2000
