# How large a pool keeps bisection's exponential rate? Each fit stops where its pool runs short.
#   python -m sweep +experiment=pool_size
grid:
  task: pool
  algorithm: pba
  channel: [noiseless, bsc]
  n: [{from: 1, to: 24, step: 1}, {from: 26, to: 50, step: 2}]
task:
  pool:
    size: [1000, 10000, 100000]
trials: 1000
