# What a wrong guess of the noise level costs: the flip probability is 0.1, and the learner assumes another.
#   python -m sweep +experiment=misspecified
grid:
  algorithm: pba
  channel: bsc
  p: 0.1
  n: {from: 25, to: 500, step: 25}
algorithm:
  pba: {assumed_p: [0.003, 0.03, 0.1, 0.2, 0.35]}
trials: 4000
