# What it costs to pick many points before hearing any of their labels.
#   python -m sweep +experiment=batches
grid:
  task: pool
  algorithm: [passive, margin, min_capacity]
  d: 10
  n: {from: 10, to: 310, step: 50}
task:
  pool:
    features: gaussian
    initial: 10
    batch: [1, 10, 50]
trials: 200
