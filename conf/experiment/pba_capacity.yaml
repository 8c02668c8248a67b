# Shayovitz and Feder's Theorem 4.2: a typical run's error and regret fall at the channel's capacity.
# The means fall more slowly; mean_vs_typical measures them.
#   python -m sweep +experiment=pba_capacity
grid:
  algorithm: pba
  channel: [bsc, bec, bac]
  p: [0.1, 0.2]
  n: {from: 25, to: 500, step: 25}
channel:
  bac: {p0: [0, 0.05], p1: 0.2}
metrics: [error, excess_risk, regret]
trials: 4000
