# Three ways to pick from a pool of Gaussian points, with one logistic model.
# On flipped labels margin has the least error. On logistic noise min_capacity has the least regret.
#   python -m sweep +experiment=pools
grid:
  task: pool
  algorithm: [passive, margin, min_capacity]
  channel: [bsc, logistic]
  d: 10
  n: [10, 15, 20, 30, 45, 65, 100, 150, 200, 300]
task:
  pool: {features: gaussian, initial: 2}
metrics: [error, excess_risk, regret]
trials: 200
